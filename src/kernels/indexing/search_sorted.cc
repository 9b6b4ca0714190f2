#include <algorithm>
#include <array>
#include <bit>

#include "core/kernel.h"
#include "core/parallel.h"
#include "ops/cast.h"
#include "simd/vec.h"

namespace wasmgrad {
namespace {

// This many binary searches advance together, so that their loads overlap.
constexpr int kGroup = kLanes;
using Targets = std::array<double, kGroup>;  // A double holds every float32 and int32 exactly.
using Positions = std::array<int, kGroup>;

// For each target, how many elements are below it, or with kRight not above it. Needs length > 0.
template <typename T, bool kRight>
Positions search(const void* sorted, int length, const Targets& targets) {
  const T* elements = static_cast<const T*>(sorted);
  Positions low{};
  const auto advance = [&](int probe, int step) {
#pragma clang loop unroll(full)
    for (int i = 0; i < kGroup; ++i) {
      const double element = elements[low[i] + probe];
      low[i] += step & -static_cast<int>(kRight ? element <= targets[i] : element < targets[i]);
    }
  };
  // Each answer lies in [low, low + length].
  for (; length > 1; length -= length / 2) advance(length / 2 - 1, length / 2);
  advance(0, 1);
  return low;
}

Tensor widened(const Tensor& x) { return cast(x, promote(x.dtype(), DType::kInt32)); }

Tensor search_sorted(const Call& call) {
  const Tensor sorted = widened(call.input(0));
  const Tensor values = widened(call.input(1));
  require_rank(sorted, 2, "sortedSequence");
  require_rank(values, 2, "values");
  require(sorted.dim(0) == values.dim(0), "sortedSequence has {} rows, but values has {}",
          sorted.dim(0), values.dim(0));
  const bool right = call.attribute("side").choice({"left", "right"}) == 1;
  if (sorted.size() == 0 || values.size() == 0) return Tensor::zeros(DType::kInt32, values.shape());

  Tensor y = Tensor::uninitialized(DType::kInt32, values.shape());
  const auto find = sorted.dtype() == DType::kInt32
                        ? (right ? search<int, true> : search<int, false>)
                        : (right ? search<float, true> : search<float, false>);
  const bool integers = values.dtype() == DType::kInt32;
  const int length = sorted.dim(1);
  const int per_row = values.dim(1);
  const int cycles = 4 * std::bit_width(static_cast<unsigned>(length));
  parallel_for(y.size(), cycles, [&](int begin, int end) {
    while (begin < end) {
      const int row = begin / per_row;
      const int count = std::min({kGroup, end - begin, (row + 1) * per_row - begin});
      Targets targets;
      for (int i = 0; i < kGroup; ++i) {
        targets[i] = integers ? static_cast<double>(values.data<int>()[begin + i])
                              : static_cast<double>(values.data()[begin + i]);
      }
      const Positions found = find(sorted.data() + row * length, length, targets);
      store_first(y.mutable_data<int>() + begin, load<IVec>(found.data()), count);
      begin += count;
    }
  });
  return y;
}

constexpr Kernel kKernels[] = {
    {"SearchSorted",
     {{"sortedSequence", kRealOrBool}, {"values", kRealOrBool}},
     {"side"},
     search_sorted},
};
const Registration registration(kKernels);

}  // namespace
}  // namespace wasmgrad
