#include "core/convert.h"
#include "core/kernel.h"

namespace wasmgrad {
namespace {

Tensor cast(const Call& call) {
  const Attribute& dtype = call.attribute("dtype");
  require(dtype.present(), "the attribute dtype is missing");
  return converted(call.input(0), dtype.dtype_or(DType::kFloat32));
}

constexpr Kernel kKernels[] = {{"Cast", {{"x", kReal}}, {"dtype"}, cast}};
const Registration registration(kKernels);

}  // namespace
}  // namespace wasmgrad
