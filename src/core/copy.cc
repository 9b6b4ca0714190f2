#include "core/copy.h"

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "core/error.h"
#include "core/iteration.h"
#include "core/parallel.h"
#include "simd/vec.h"

namespace wasmgrad {
namespace {

constexpr int kSource = 0;
constexpr int kTarget = 1;
using Axis = Iteration::Axis;

// Copies the two innermost axes of a box.
using PlaneCopy = void (*)(std::byte* target, const std::byte* source, const Axis& rows,
                           const Axis& columns);

template <typename T>
void copy_plane(std::byte* target, const std::byte* source, const Axis& rows, const Axis& columns) {
  const int from_step = columns.strides[kSource];
  const int to_step = columns.strides[kTarget];
  for (int row = 0; row < rows.extent; ++row) {
    const T* from = reinterpret_cast<const T*>(source) + row * rows.strides[kSource];
    T* to = reinterpret_cast<T*>(target) + row * rows.strides[kTarget];
    if (from_step == 1 && to_step == 1) {
      copy_bytes(reinterpret_cast<std::byte*>(to), reinterpret_cast<const std::byte*>(from),
                 columns.extent * sizeof(T));
    } else if (from_step == 0 && to_step == 1) {
      std::fill_n(to, columns.extent, *from);
    } else {
      for (int i = 0; i < columns.extent; ++i) to[i * to_step] = from[i * from_step];
    }
  }
}

// For 4-byte elements, where rows are adjacent in the source and columns in the target.
void transpose_plane(std::byte* target, const std::byte* source, const Axis& rows,
                     const Axis& columns) {
  constexpr int kBlock = 64;  // Columns whose source lines stay in L1 from one row to the next.
  const int from_step = columns.strides[kSource];
  const int to_step = rows.strides[kTarget];
  for (int block = 0; block < columns.extent; block += kBlock) {
    const int block_end = std::min(block + kBlock, columns.extent);
    for (int row = 0; row < rows.extent; row += kLanes) {
      const int row_count = rows.extent - row;
      for (int column = block; column < block_end; column += kLanes) {
        // A ragged last tile steps back to overlap its neighbour.
        const int first = std::min(column, columns.extent - kLanes);
        const float* from = reinterpret_cast<const float*>(source) + first * from_step + row;
        float* to = reinterpret_cast<float*>(target) + row * to_step + first;
        Vec a = load(from);
        Vec b = load(from + from_step);
        Vec c = load(from + 2 * from_step);
        Vec d = load(from + 3 * from_step);
        transpose(a, b, c, d);
        store(to, a);
        if (row_count > 1) store(to + to_step, b);
        if (row_count > 2) store(to + 2 * to_step, c);
        if (row_count > 3) store(to + 3 * to_step, d);
      }
    }
  }
}

int find_unit_stride(const Dims& strides) {
  const int* found = std::find(strides.begin(), strides.end(), 1);
  return found == strides.end() ? -1 : static_cast<int>(found - strides.begin());
}

}  // namespace

void copy_bytes(std::byte* target, const std::byte* source, size_t bytes) {
  constexpr size_t kVector = sizeof(ByteVec);
  constexpr size_t kBulk = 512;
  if (bytes >= kBulk) {
    std::memcpy(target, source, bytes);
  } else if (bytes >= kVector) {
#pragma clang loop unroll(disable)
    for (size_t i = 0; i + kVector < bytes; i += kVector) {
      store(target + i, load<ByteVec>(source + i));
      asm volatile("");  // Or the compiler turns this loop back into a bulk copy.
    }
    store(target + bytes - kVector, load<ByteVec>(source + bytes - kVector));
  } else if (bytes >= 8) {
    store(target, load<uint64_t>(source));
    store(target + bytes - 8, load<uint64_t>(source + bytes - 8));
  } else if (bytes >= 4) {
    store(target, load<uint32_t>(source));
    store(target + bytes - 4, load<uint32_t>(source + bytes - 4));
  } else if (bytes > 0) {
    target[0] = source[0];
    target[bytes / 2] = source[bytes / 2];
    target[bytes - 1] = source[bytes - 1];
  }
}

void copy_box(const Shape& extents, const Tensor& source, const Placement& from,
              const Tensor& target, const Placement& to) {
  if (extents.product() == 0) return;
  Iteration planes{.extents = extents};
  planes.add_operand(from.strides);
  planes.add_operand(to.strides);
  planes.collapse();

  const int bytes = source.element_bytes();
  const Axis columns = planes.remove_last();
  const int adjacent = find_unit_stride(planes.strides[kSource]);
  const bool transposes = bytes == 4 && adjacent >= 0 && columns.extent >= kLanes &&
                          columns.strides[kTarget] == 1 && columns.strides[kSource] > 1;
  const Axis rows = transposes ? planes.remove(adjacent) : planes.remove_last();
  PlaneCopy copy = transposes ? transpose_plane : copy_plane<uint32_t>;
  if (bytes != 4) copy = bytes == 1 ? copy_plane<uint8_t> : copy_plane<uint64_t>;

  // Threads share out bands of rows.
  constexpr int kBandRows = 32;
  const int bands = ceil_div(rows.extent, kBandRows);
  const int64_t band_cycles = int64_t{std::min(kBandRows, rows.extent)} * (columns.extent / 2 + 8);
  parallel_for(planes.size() * bands, band_cycles, [&](int begin, int end) {
    Cursor plane(planes, begin / bands);
    for (int band = begin; band < end; plane.next()) {
      const int band_count = std::min(end - band, bands - band % bands);
      const int first = band % bands * kBandRows;
      const auto last = std::min<int64_t>(first + int64_t{band_count} * kBandRows, rows.extent);
      const size_t read = from.offset + plane.offset(kSource) + first * rows.strides[kSource];
      const size_t write = to.offset + plane.offset(kTarget) + first * rows.strides[kTarget];
      copy(target.mutable_data<std::byte>() + write * bytes,
           source.data<std::byte>() + read * bytes, {static_cast<int>(last - first), rows.strides},
           columns);
      band += band_count;
    }
  });
}

Tensor extract_box(const Tensor& source, const Shape& extents, const Placement& from) {
  if (checked_size(extents) == source.size() && from.offset == 0) {
    const Dims contiguous = contiguous_strides(extents);
    bool in_order = true;
    for (int axis = 0; axis < extents.size(); ++axis) {
      in_order &= extents[axis] == 1 || from.strides[axis] == contiguous[axis];
    }
    if (in_order) return source.reshaped(extents);
  }
  Tensor box = Tensor::uninitialized(source.dtype(), extents);
  copy_box(extents, source, from, box, {0, contiguous_strides(extents)});
  return box;
}

Tensor transposed(const Tensor& x, const Dims& permutation) {
  const Dims strides = contiguous_strides(x.shape());
  Shape shape;
  Placement from{};
  unsigned seen = 0;
  for (const int axis : permutation) {
    if (axis < 0 || axis >= x.rank()) break;
    seen |= 1U << axis;
    shape.push_back(x.dim(axis));
    from.strides.push_back(strides[axis]);
  }
  require(permutation.size() == x.rank() && seen + 1 == 1U << x.rank(),
          "perm {} is not a permutation of the axes of shape {}", permutation, x.shape());
  return extract_box(x, shape, from);
}

Tensor broadcast_to(const Tensor& x, const Shape& shape) {
  return extract_box(x, shape, {0, broadcast_strides(x.shape(), shape)});
}

}  // namespace wasmgrad
