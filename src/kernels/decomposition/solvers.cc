// Solves square systems A X = B, or with `transpose`, Aᵀ X = B.
#include <algorithm>
#include <optional>

#include "core/kernel.h"
#include "eigen/factorizations.h"
#include "kernels/decomposition/lu.h"
#include "kernels/decomposition/matrices.h"
#include "kernels/decomposition/systems.h"

namespace wasmgrad {
namespace {

Tensor solve(const Call& call) {
  const Tensor& a = call.input("a");
  const Tensor& b = call.input("b");
  const Shape batch = batch_of_squares(a);
  const bool transpose = call.attribute("transpose").flag();
  std::optional<Lu> lu;
  const auto prepare = [&](int index) {
    const DoubleMatrix matrix = read_matrix(a, index, transpose);
    if (!is_finite(matrix)) return false;
    if (lu.emplace(matrix).is_singular()) refuse_matrix(batch, index, "is singular");
    return true;
  };
  return solve_systems(a, b, prepare, [&](int index) { return lu->solve(read_matrix(b, index)); });
}

// Reverses the order of the rows and of the columns, which makes a lower triangle an upper one.
void rotate(const DoubleMatrix& a) { std::reverse(a.data(), a.data() + a.size()); }

// Copies the top left corner of `source`, from one of its columns on, into all of `target`.
void copy_corner(const DoubleMatrix& source, int first, const DoubleMatrix& target) {
  for (int j = 0; j < target.columns(); ++j) {
    std::copy_n(&source(0, first + j), target.rows(), &target(0, j));
  }
}

// Zeros at the bottom of a column stay zero, so each strip of columns is solved only above them.
// That saves up to two thirds of the work for an inverse, which Cholesky's gradient needs.
void solve_upper_in_strips(const DoubleMatrix& upper, const DoubleMatrix& x) {
  constexpr int kStripWidth = 40;
  for (int first = 0, width = 0; first < x.columns(); first += width) {
    width = std::min(kStripWidth, x.columns() - first);
    int height = 1;
    for (int j = first; j < first + width; ++j) {
      for (int i = x.rows(); i > height; --i) height = x(i - 1, j) != 0 ? i : height;
    }
    const bool is_full = height == x.rows();
    if (is_full && first == 0) return eigen::solve_upper(upper, x);
    if (is_full) width = x.columns() - first;

    const DoubleMatrix corner = is_full ? upper : DoubleMatrix(height, height);
    if (!is_full) copy_corner(upper, 0, corner);
    const DoubleMatrix strip(height, width);
    copy_corner(x, first, strip);
    eigen::solve_upper(corner, strip);
    for (int j = 0; j < width; ++j) std::copy_n(&strip(0, j), height, &x(0, first + j));
  }
}

// Reads only the lower triangle of a, or only the upper one.
Tensor triangular_solve(const Call& call) {
  const Tensor& a = call.input("a");
  const Tensor& b = call.input("b");
  const Shape batch = batch_of_squares(a);
  const bool transpose = call.attribute("transpose").flag();
  const bool is_lower = call.attribute("lower").flag() != transpose;
  DoubleMatrix upper;
  const auto prepare = [&](int index) {
    upper = read_matrix(a, index, transpose);
    if (is_lower) rotate(upper);
    if (!is_finite(upper, Part::kUpper)) return false;
    for (int k = 0; k < upper.rows(); ++k) {
      if (upper(k, k) == 0) refuse_matrix(batch, index, "is singular: its diagonal has a zero");
    }
    return true;
  };
  return solve_systems(a, b, prepare, [&](int index) {
    DoubleMatrix x = read_matrix(b, index);
    if (is_lower) rotate(x);
    solve_upper_in_strips(upper, x);
    if (is_lower) rotate(x);
    return x;
  });
}

constexpr Kernel kKernels[] = {
    {"Solve", {{"a", kFloat}, {"b", kFloat}}, {"transpose"}, solve, kChecksValues},
    {"TriangularSolve",
     {{"a", kFloat}, {"b", kFloat}},
     {"lower", "transpose"},
     triangular_solve,
     kChecksValues},
};
const Registration registration(kKernels);

}  // namespace
}  // namespace wasmgrad
