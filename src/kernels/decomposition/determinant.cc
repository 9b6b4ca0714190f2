// Determinants, and their signs and logarithms.
#include <cmath>
#include <numbers>

#include "core/kernel.h"
#include "kernels/decomposition/lu.h"
#include "kernels/decomposition/matrices.h"
#include "simd/math.h"

namespace wasmgrad {
namespace {

Determinant determinant_of(const Tensor& a, int index) {
  if (a.size() == 0) return {1, 0};
  const DoubleMatrix matrix = read_matrix(a, index);
  if (!is_finite(matrix)) return {kNaN, 0};
  const Lu lu(matrix);
  return lu.is_singular() ? Determinant{0, 0} : lu.determinant();
}

// The C library's logarithm of a double would add a table of 4 KB to the binary.
double log_of_magnitude(Determinant x) {
  // A fraction on either side of 1 keeps the digits of a logarithm that is near zero.
  if (std::abs(x.fraction) < std::numbers::sqrt2 / 2) x = {2 * x.fraction, x.exponent - 1};
  const Vec excess = static_cast<float>(std::abs(x.fraction) - 1);
  return log1p(excess)[0] + x.exponent * std::numbers::ln2;
}

Tensor det(const Call& call) {
  const Tensor& a = call.input("a");
  const Shape batch = batch_of_squares(a);
  Tensor y = all_nan(batch);
  for (int i = 0, count = matrices_to_compute(batch, y); i < count; ++i) {
    const auto [fraction, exponent] = determinant_of(a, i);
    y.mutable_data()[i] = static_cast<float>(std::ldexp(fraction, exponent));
  }
  return y;
}

Tensors slogdet(const Call& call) {
  const Tensor& a = call.input("a");
  const Shape batch = batch_of_squares(a);
  const Tensor signs = all_nan(batch);
  const Tensor logarithms = all_nan(batch);
  for (int i = 0, count = matrices_to_compute(batch, signs); i < count; ++i) {
    const Determinant x = determinant_of(a, i);
    // A fraction of 0 or NaN is its own sign.
    signs.mutable_data()[i] =
        static_cast<float>(x.fraction / (x.fraction == 0 ? 1 : std::abs(x.fraction)));
    logarithms.mutable_data()[i] = static_cast<float>(log_of_magnitude(x));
  }
  return {signs, logarithms};
}

constexpr Kernel kKernels[] = {
    {"Det", {{"a", kFloat}}, {}, det},
    {"Slogdet", {{"a", kFloat}}, {}, slogdet},
};
const Registration registration(kKernels);

}  // namespace
}  // namespace wasmgrad
