// Products of matrices, alone or with a bias and an activation.
#include "core/kernel.h"
#include "kernels/bias_activation.h"
#include "ops/matmul.h"

namespace wasmgrad {
namespace {

Tensor batch_matmul(const Call& call) {
  return matmul(call.input(0), call.input(1), call.attribute("transposeA").flag(),
                call.attribute("transposeB").flag());
}

Tensor fused_matmul(const Call& call) {
  const Tensor& a = call.input(0);
  const Tensor& b = call.input(1);
  const bool transpose_a = call.attribute("transposeA").flag();
  const bool transpose_b = call.attribute("transposeB").flag();
  const BiasActivation activation(call, matmul_shape(a, b, transpose_a, transpose_b), false,
                                  a.compact() == nullptr);
  return activation.finish(matmul(a, b, transpose_a, transpose_b, activation.epilogue()));
}

constexpr Input kA{"a", kRealOrBool, Arity::kOne, kReadsCompact};
constexpr Input kB{"b", kRealOrBool, Arity::kOne, kReadsCompact};

constexpr Kernel kKernels[] = {
    {"BatchMatMul", {kA, kB}, {"transposeA", "transposeB"}, batch_matmul},
    {"_FusedMatMul",
     {kA,
      kB,
      {"bias", kRealOrBool, Arity::kOptional},
      {"preluActivationWeights", kRealOrBool, Arity::kOptional},
      {"addend", kRealOrBool, Arity::kOptional}},
     {"transposeA", "transposeB", "activation", "leakyreluAlpha"},
     fused_matmul},
};
const Registration registration(kKernels);

}  // namespace
}  // namespace wasmgrad
