// Finds equal slices: Unique, and the sums of the rows that have equal indices.
#include <algorithm>
#include <bit>
#include <cstdint>

#include "core/copy.h"
#include "core/kernel.h"
#include "ops/cast.h"
#include "ops/gather_scatter.h"
#include "simd/vec.h"

namespace wasmgrad {
namespace {

// Lays the slices along the axis end to end, in a form that can be compared bit by bit: -0 becomes
// 0, and all NaNs become the same one.
Tensor comparable_slices(const Tensor& x, int axis) {
  const Shape split{x.shape().product(0, axis), x.dim(axis), x.shape().product(axis + 1)};
  Tensor slices = split[0] == 1 ? x : transposed(x.reshaped(split), {1, 0, 2});
  if (x.dtype() == DType::kBool) return cast(slices, DType::kInt32);
  if (x.dtype() == DType::kInt32 || x.dtype() == DType::kString) return slices;
  Tensor words = Tensor::uninitialized(x.dtype(), slices.shape());
  const int count = x.size() * (x.element_bytes() / 4);
  for (int i = 0; i < count; i += kLanes) {
    const Vec value = load(slices.data() + i);
    store_first(words.mutable_data<int>() + i, bits_of(keep(value != 0, value)) | is_nan(value),
                count - i);
  }
  return words;
}

// Only the high bits of the hash are well mixed.
uint64_t hash_of(const uint32_t* words, int count) {
  constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
  uint64_t hash = 0;
  for (int i = 0; i < count; ++i) {
    hash = (hash ^ words[i]) * kGoldenRatio;
    hash ^= hash >> 32;
  }
  return hash * kGoldenRatio;
}

// Returns the distinct slices in the order of their first appearance, and each slice's place there.
Tensors distinct_slices(const Tensor& x, int axis) {
  const int count = x.dim(axis);
  Shape shape = x.shape();
  if (x.size() == 0) {
    shape[axis] = std::min(count, 1);
    return {x.reshaped(shape), Tensor::zeros(DType::kInt32, {count})};
  }
  const Tensor slices = comparable_slices(x, axis);
  const int width = x.size() / count * (slices.element_bytes() / 4);
  const Tensor places = Tensor::uninitialized(DType::kInt32, {count});
  const Scratch<int> firsts(count);

  // Open addressing, at most half full. A slot holds the first of a set of equal slices, or -1.
  const int bits = std::bit_width(static_cast<unsigned>(count)) + 1;
  const Scratch<int> slots(int64_t{1} << bits);
  const size_t mask = (size_t{1} << bits) - 1;
  std::fill_n(slots.data(), mask + 1, -1);
  const auto* words = slices.data<uint32_t>();
  int* place = places.mutable_data<int>();
  int distinct = 0;
  for (int i = 0; i < count; ++i) {
    const uint32_t* slice = words + i * width;
    const auto holds_other = [&](int first) {
      return first >= 0 &&
             std::mismatch(slice, slice + width, words + first * width).first != slice + width;
    };
    size_t slot = hash_of(slice, width) >> (64 - bits);
    while (holds_other(slots[slot])) slot = (slot + 1) & mask;
    if (slots[slot] < 0) {
      slots[slot] = firsts[distinct] = i;
      place[i] = distinct++;
    } else {
      place[i] = place[slots[slot]];
    }
  }

  shape[axis] = distinct;
  const RowSelection selection{.indices = firsts.data(),
                               .count = distinct,
                               .rows = count,
                               .inner = shape.product(axis + 1),
                               .outer = shape.product(0, axis)};
  return {gather_rows(x, selection, shape), places};
}

Tensors unique(const Call& call) {
  const Tensor& x = call.input(0);
  return distinct_slices(x, normalize_axis(call.attribute("axis").integer_or(0), x.rank()));
}

// Each row of x becomes the sum of all the rows that have its index. The sums have the bits of
// ScatterAdd's, but cost nothing for the indices that do not occur.
Tensor row_totals(const Call& call) {
  const Tensor& x = call.input(0);
  const Tensor& indices = call.input(1);
  require(indices.rank() <= x.rank() && indices.shape() == x.shape().slice(0, indices.rank()),
          "the shape of x, {}, must start with that of indices, {}", x.shape(), indices.shape());
  if (x.size() == 0) return x;
  const Tensors found = distinct_slices(indices.reshaped({indices.size()}), 0);
  const Shape totals{found[0].size(), x.size() / indices.size()};
  const RowSelection selection = leading_rows(found[1], totals);
  return gather_rows(sum_rows(x, selection, totals), selection, x.shape());
}

constexpr Kernel kKernels[] = {
    {"RowTotals", {{"x", kFloat}, {"indices", kInt}}, {}, row_totals},
    {"Unique", {{"x", kAny}}, {"axis"}, unique, kDataDependentShape},
};
const Registration registration(kKernels);

}  // namespace
}  // namespace wasmgrad
