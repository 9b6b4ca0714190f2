// On some matrices of low rank, such as a checkerboard of 129 rows, Eigen's divide and conquer
// reports success with vectors that are not orthogonal. Jacobi's slower method then takes over.
#include "eigen/svd.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace wasmgrad::eigen {
namespace {

// Far above the rounding of doubles, and below that of a float32.
constexpr double kTolerance = 1e-9;

// A x, or Aᵀ x.
DoubleMatrix times(const DoubleMatrix& a, bool transpose, const DoubleMatrix& x) {
  DoubleMatrix y(transpose ? a.columns() : a.rows(), 1);
  std::fill_n(y.data(), y.size(), 0.0);
  for (int j = 0; j < a.columns(); ++j) {
    for (int i = 0; i < a.rows(); ++i) y[transpose ? j : i] += a(i, j) * x[transpose ? i : j];
  }
  return y;
}

bool agree(const DoubleMatrix& x, const DoubleMatrix& y, double scale) {
  for (int i = 0; i < x.size(); ++i) {
    if (!(std::abs(x[i] - y[i]) <= kTolerance * scale)) return false;
  }
  return true;
}

// Tries UᵀU = VᵀV = I, A V = U S and Aᵀ U = V S on one irregular vector, which costs far less than
// the decomposition.
bool decomposes(const SingularFactors& factors, const DoubleMatrix& a) {
  const auto& [u, s, v] = factors;
  const DoubleMatrix x(s.size(), 1);
  const DoubleMatrix sx(s.size(), 1);
  for (int i = 0; i < s.size(); ++i) {
    x[i] = 1 + (i * std::numbers::phi - std::floor(i * std::numbers::phi));
    sx[i] = s[i] * x[i];
  }
  const DoubleMatrix ux = times(u, false, x);
  const DoubleMatrix vx = times(v, false, x);
  return agree(times(u, true, ux), x, 1) && agree(times(v, true, vx), x, 1) &&
         agree(times(a, false, vx), times(u, false, sx), s[0]) &&
         agree(times(a, true, ux), times(v, false, sx), s[0]);
}

}  // namespace

std::optional<SingularFactors> svd(const DoubleMatrix& a) {
  const int inner = std::min(a.rows(), a.columns());
  SingularFactors factors{{a.rows(), inner}, {inner, 1}, {a.columns(), inner}};
  for (const SvdMethod method : {SvdMethod::kDivideAndConquer, SvdMethod::kJacobi}) {
    if (unchecked_svd(a, method, factors) && decomposes(factors, a)) return factors;
  }
  return std::nullopt;
}

}  // namespace wasmgrad::eigen
