#include "core/expand.h"

#include <algorithm>
#include <array>
#include <cstdint>

#include "core/byte_runs.h"
#include "simd/vec.h"

namespace wasmgrad {
namespace {

// Each row of the target repeats one element. The elements lie `step` bytes apart.
template <typename Element>
void repeat_elements(std::byte* target, const std::byte* source, int step, int row_bytes,
                     int rows) {
  for (; rows > 0; --rows, target += row_bytes, source += step) {
    const ByteVec pattern = splat<Element>(source);
    store(target, pattern);
#pragma clang loop unroll(disable)
    for (int i = sizeof(ByteVec); i < row_bytes; i += sizeof(ByteVec)) store(target + i, pattern);
  }
}

void copy_rows(std::byte* target, const std::byte* source, int step, int row_bytes, int rows) {
  for (; rows > 0; --rows, target += row_bytes, source += step) {
    store(target, load<ByteVec>(source));
#pragma clang loop unroll(disable)
    for (int i = sizeof(ByteVec); i < row_bytes; i += sizeof(ByteVec)) {
      store(target + i, load<ByteVec>(source + i));
    }
  }
}

auto* row_writer(const Broadcast& source) {
  if (source.strides.back() != 0) return copy_rows;
  if (source.element_bytes == 4) return repeat_elements<uint32_t>;
  return source.element_bytes == 1 ? repeat_elements<uint8_t> : repeat_elements<uint64_t>;
}

}  // namespace

void expand(std::byte* target, const Broadcast& source, int position, int count) {
  const auto& [data, bytes, extents, strides] = source;
  const int last = extents.size() - 1;
  std::array<int, kMaxRank> index;
  int offset = 0;
  for (int axis = last; axis >= 0; --axis) {
    index[axis] = position % extents[axis];
    position /= extents[axis];
    offset += index[axis] * strides[axis];
  }
  auto* const write_rows = row_writer(source);
  while (count > 0) {
    // One turn writes whole rows up to the end of their plane, or else a part of one row.
    const bool has_rows = last > 0 && index[last] == 0 && count >= extents[last];
    const int width = std::min(count, extents[last] - index[last]);
    int axis = has_rows ? last - 1 : last;
    const int rows = has_rows ? std::min(count / width, extents[axis] - index[axis]) : 1;
    write_rows(target, data + static_cast<size_t>(offset) * bytes, strides[axis] * bytes,
               width * bytes, rows);
    target += rows * width * bytes;
    count -= rows * width;
    for (int steps = has_rows ? rows : width; axis >= 0; --axis, steps = 1) {
      index[axis] += steps;
      offset += steps * strides[axis];
      if (index[axis] < extents[axis]) break;
      offset -= index[axis] * strides[axis];
      index[axis] = 0;
    }
  }
}

}  // namespace wasmgrad
