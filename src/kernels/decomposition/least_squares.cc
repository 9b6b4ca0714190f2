// The pseudo-inverse, and the least-squares solution of least norm. Singular values of at most
// `rcond` times the largest count as zero.
#include <algorithm>
#include <limits>

#include "core/kernel.h"
#include "eigen/factorizations.h"
#include "eigen/svd.h"
#include "kernels/decomposition/matrices.h"
#include "kernels/decomposition/systems.h"

namespace wasmgrad {
namespace {

DoubleMatrix times_transpose(const DoubleMatrix& a, const DoubleMatrix& b) {
  DoubleMatrix c(a.rows(), b.rows());
  eigen::multiply_by_transpose(a, b, c);
  return c;
}

class PseudoInverter {
 public:
  explicit PseudoInverter(const Call& call)
      : a_(call.input("a")),
        batch_(batch_of(a_, "a")),
        noise_(std::min(a_.dim(-2), a_.dim(-1)) * double{std::numeric_limits<float>::epsilon()}),
        rcond_(call.attribute("rcond").number_or(noise_)),
        is_for_gradient_(call.attribute("forGradient").flag()) {
    require(rcond_ >= 0, "rcond must be 0 or more, but is {}", rcond_);
  }

  const Shape& batch() const { return batch_; }
  const DoubleMatrix& inverse() const { return inverse_; }

  // Returns false if the matrix is not finite.
  bool invert(int index) {
    const DoubleMatrix matrix = read_matrix(a_, index);
    if (!is_finite(matrix)) return false;
    const auto factors = eigen::svd(matrix);
    if (!factors) refuse_matrix(batch_, index, kNoConvergence);
    const auto& [u, s, v] = *factors;
    for (int j = 0; j < s.size(); ++j) {
      const bool is_kept = s[j] > rcond_ * s[0];
      // The gradient's formula holds only if what is dropped is zero.
      if (is_for_gradient_ && !is_kept && s[j] > noise_ * s[0]) {
        refuse_matrix(batch_, index, "loses a singular value to rcond, so it gets no gradient");
      }
      const double scale = is_kept ? 1 / s[j] : 0;
      for (int row = 0; row < v.rows(); ++row) v(row, j) *= scale;
    }
    inverse_ = times_transpose(v, u);
    return true;
  }

 private:
  const Tensor& a_;
  Shape batch_;
  // Rounding to float32 cannot move a singular value by more than this share of the largest.
  double noise_;
  double rcond_;
  bool is_for_gradient_;
  DoubleMatrix inverse_;
};

Tensor pinv(const Call& call) {
  PseudoInverter inverter(call);
  const Tensor& a = call.input("a");
  Tensor y = all_nan(inverter.batch() + Shape{a.dim(-1), a.dim(-2)});
  for (int i = 0, count = matrices_to_compute(inverter.batch(), y); i < count; ++i) {
    if (inverter.invert(i)) write_matrix(inverter.inverse(), y, i);
  }
  return y;
}

Tensor lstsq(const Call& call) {
  PseudoInverter inverter(call);
  const Tensor& b = call.input("b");
  return solve_systems(
      call.input("a"), b, [&](int index) { return inverter.invert(index); },
      [&](int index) { return times_transpose(inverter.inverse(), read_matrix(b, index, true)); });
}

constexpr Kernel kKernels[] = {
    {"Pinv", {{"a", kFloat}}, {"rcond", "forGradient"}, pinv, kChecksValues},
    {"Lstsq", {{"a", kFloat}, {"b", kFloat}}, {"rcond"}, lstsq},
};
const Registration registration(kKernels);

}  // namespace
}  // namespace wasmgrad
