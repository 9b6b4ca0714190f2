#include "core/kernel.h"
#include "kernels/complex/complex.h"

namespace wasmgrad {
namespace {

Tensor cast_kernel(const Call& call) {
  const Attribute& dtype = call.attribute("dtype");
  require(dtype.present(), "the attribute dtype is missing");
  return cast(call.input(0), dtype.dtype_or(DType::kFloat32));
}

constexpr Kernel kKernels[] = {{"Cast", {{"x", kNumeric}}, {"dtype"}, cast_kernel}};
const Registration registration(kKernels, Reading::kThroughMap);

}  // namespace
}  // namespace wasmgrad
