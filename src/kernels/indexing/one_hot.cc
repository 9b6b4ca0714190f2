#include <cstring>

#include "core/copy.h"
#include "core/kernel.h"
#include "kernels/creation/fill.h"
#include "kernels/indexing/rows.h"

namespace wasmgrad {
namespace {

// An index outside [0, depth) leaves its whole row off.
Tensor one_hot(const Call& call) {
  const Tensor& indices = call.input(0);
  const int depth = call.attribute("depth").integer();
  require(depth >= 0, "depth must not be negative, but is {}", depth);
  const DType dtype = call.attribute("dtype").dtype_or(DType::kInt32);
  require(dtype != DType::kString, "dtype cannot be string");
  const Tensor on = scalar_of(dtype, call.attribute("onValue").number_or(1));
  const Tensor off = scalar_of(dtype, call.attribute("offValue").number_or(0));
  Tensor y = writable_copy(off, indices.shape() + Dims{depth});

  const size_t bytes = y.element_bytes();
  const int* hot = indices.data<int>();
  const auto* value = on.data<std::byte>();
  auto* row = y.mutable_data<std::byte>();
  for (int i = 0, count = indices.size(); i < count; ++i, row += depth * bytes) {
    if (hot[i] < 0 || hot[i] >= depth) continue;
    if (bytes == 4) {
      std::memcpy(row + hot[i] * bytes, value, 4);
    } else {
      copy_bytes(row + hot[i] * bytes, value, bytes);
    }
  }
  return y;
}

constexpr Kernel kKernels[] = {
    {"OneHot", {{"indices", kInt}}, {"depth", "onValue", "offValue", "dtype"}, one_hot},
};
const Registration registration(kKernels);

}  // namespace
}  // namespace wasmgrad
