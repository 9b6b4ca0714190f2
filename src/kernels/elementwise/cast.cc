#include "ops/cast.h"

#include "core/kernel.h"

namespace wasmgrad {
namespace {

Tensor cast_kernel(const Call& call) {
  const Attribute& dtype = call.attribute("dtype");
  require(dtype.present(), "the attribute dtype is missing");
  return cast(call.input(0), dtype.dtype_or(DType::kFloat32));
}

constexpr Kernel kKernels[] = {{"Cast", {{"x", kNumeric}}, {"dtype"}, cast_kernel, kElementwise}};
const Registration registration(kKernels);

}  // namespace
}  // namespace wasmgrad
