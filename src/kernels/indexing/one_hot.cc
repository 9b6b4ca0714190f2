#include <cstdint>
#include <span>

#include "core/kernel.h"
#include "ops/fill.h"

namespace wasmgrad {
namespace {

// An index outside [0, depth) leaves its whole row off.
template <typename T>
void mark(const Tensor& y, const Tensor& indices, const Tensor& on) {
  const unsigned depth = y.dim(-1);
  const T value = *on.data<T>();
  T* row = y.mutable_data<T>();
  for (const unsigned index : std::span(indices.data<unsigned>(), indices.size())) {
    if (index < depth) row[index] = value;
    row += depth;
  }
}

Tensor one_hot(const Call& call) {
  const Tensor& indices = call.input(0);
  const int depth = call.attribute("depth").integer();
  require(depth >= 0, "depth must not be negative, but is {}", depth);
  const DType dtype = call.attribute("dtype").dtype_or(DType::kInt32);
  require(dtype != DType::kString, "dtype cannot be string");
  const Tensor on = scalar_of(dtype, call.attribute("onValue").number_or(1));
  const Tensor off = scalar_of(dtype, call.attribute("offValue").number_or(0));
  Tensor y = writable_copy(off, indices.shape() + Dims{depth});
  const int bytes = y.element_bytes();
  (bytes == 4 ? mark<uint32_t> : bytes == 1 ? mark<uint8_t> : mark<uint64_t>)(y, indices, on);
  return y;
}

constexpr Kernel kKernels[] = {
    {"OneHot", {{"indices", kInt}}, {"depth", "onValue", "offValue", "dtype"}, one_hot},
};
const Registration registration(kKernels);

}  // namespace
}  // namespace wasmgrad
