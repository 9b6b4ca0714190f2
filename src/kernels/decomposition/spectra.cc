// Eigenvalues and singular values with their vectors, and the check that those have a gradient.
#include <algorithm>
#include <cmath>

#include "core/kernel.h"
#include "eigen/factorizations.h"
#include "eigen/svd.h"
#include "kernels/decomposition/matrices.h"

namespace wasmgrad {
namespace {

// Two values count as equal if they differ by at most this share of the largest one, which is a
// few roundings of a float32.
constexpr float kTieTolerance = 0x1p-21F;

// A vector's sign is arbitrary. We choose the one that makes its largest element positive.
bool has_wrong_sign(const DoubleMatrix& vectors, int column) {
  const double* first = &vectors(0, column);
  const auto is_smaller = [](double a, double b) { return std::abs(a) < std::abs(b); };
  return *std::max_element(first, first + vectors.rows(), is_smaller) < 0;
}

void negate(const DoubleMatrix& vectors, int column) {
  // Unlike a minus sign, the subtraction makes no -0.
  for (int row = 0; row < vectors.rows(); ++row) vectors(row, column) = 0 - vectors(row, column);
}

Tensors eigh(const Call& call) {
  const Tensor& a = call.input("a");
  const Shape batch = batch_of_squares(a);
  const int size = a.dim(-1);
  const Tensor all_values = all_nan(batch + Shape{size});
  const Tensor all_vectors = all_nan(a.shape());
  for (int i = 0, count = matrices_to_compute(batch, all_values); i < count; ++i) {
    const DoubleMatrix vectors = read_matrix(a, i);
    if (!is_finite(vectors, Part::kLower)) continue;
    const DoubleMatrix values(size, 1);
    if (!eigen::eigh(vectors, values)) refuse_matrix(batch, i, kNoConvergence);
    for (int j = 0; j < size; ++j) {
      if (has_wrong_sign(vectors, j)) negate(vectors, j);
    }
    write_matrix(values, all_values, i);
    write_matrix(vectors, all_vectors, i);
  }
  return {all_values, all_vectors};
}

Tensors svd(const Call& call) {
  const Tensor& a = call.input("a");
  const Shape batch = batch_of(a, "a");
  const int rows = a.dim(-2);
  const int columns = a.dim(-1);
  const int inner = std::min(rows, columns);
  const Tensor all_u = all_nan(batch + Shape{rows, inner});
  const Tensor all_s = all_nan(batch + Shape{inner});
  const Tensor all_vt = all_nan(batch + Shape{inner, columns});
  for (int i = 0, count = matrices_to_compute(batch, all_s); i < count; ++i) {
    const DoubleMatrix matrix = read_matrix(a, i);
    if (!is_finite(matrix)) continue;
    const auto factors = eigen::svd(matrix);
    if (!factors) refuse_matrix(batch, i, kNoConvergence);
    const auto& [u, s, v] = *factors;
    for (int j = 0; j < inner; ++j) {
      if (!has_wrong_sign(u, j)) continue;
      negate(u, j);
      negate(v, j);
    }
    write_matrix(u, all_u, i);
    write_matrix(s, all_s, i);
    write_matrix(v, all_vt, i, true);
  }
  return {all_u, all_s, all_vt};
}

bool is_zero_column(const float* column, int rows, int stride) {
  for (int row = 0; row < rows; ++row) {
    if (column[row * stride] != 0) return false;
  }
  return true;
}

// Returns dy, the gradient of some vectors, whose columns belong to the sorted `values`. A vector
// has no derivative if its value is repeated, or is a singular value of zero. So unless its column
// of dy is zero, the call is refused.
Tensor check_vector_gradient(const Call& call) {
  const Tensor& dy = call.input("dy");
  const Shape batch = batch_of(dy, "dy");
  const int rows = dy.dim(-2);
  const int size = dy.dim(-1);
  require_shape(call.input("values"), batch + Shape{size}, "values");
  const bool are_singular = call.attribute("singular").flag();
  for (int i = 0, count = matrices_to_compute(batch, dy); i < count; ++i) {
    const float* values = call.input("values").data() + i * size;
    const float gap = kTieTolerance * std::max(std::abs(values[0]), std::abs(values[size - 1]));
    for (int j = 0; j < size; ++j) {
      const auto equals = [&](float other) { return std::abs(values[j] - other) <= gap; };
      const bool is_tied = (j > 0 && equals(values[j - 1])) ||
                           (j + 1 < size && equals(values[j + 1])) || (are_singular && equals(0));
      if (!is_tied || is_zero_column(dy.data() + i * rows * size + j, rows, size)) continue;
      refuse_matrix(batch, i,
                    are_singular
                        ? "has equal or zero singular values, whose vectors have no gradient"
                        : "has equal eigenvalues, whose vectors have no gradient");
    }
  }
  return dy;
}

constexpr Kernel kKernels[] = {
    {"Eigh", {{"a", kFloat}}, {}, eigh},
    {"Svd", {{"a", kFloat}}, {}, svd},
    {"CheckVectorGradient",
     {{"dy", kFloat}, {"values", kFloat}},
     {"singular"},
     check_vector_gradient,
     kChecksValues},
};
const Registration registration(kKernels);

}  // namespace
}  // namespace wasmgrad
