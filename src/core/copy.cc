#include "core/copy.h"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <cstring>

#include "core/error.h"
#include "core/iteration.h"
#include "core/parallel.h"
#include "core/plane.h"
#include "core/runs.h"
#include "simd/vec.h"

namespace wasmgrad {
namespace {

constexpr int kSource = 0;
constexpr int kTarget = 1;
constexpr size_t kCacheLine = 64;
// The source lines that a transposition keeps in the cache from one row to the next.
constexpr int kTransposedColumns = 64;

// The axis that steps through the source more finely than the columns do, or -1. Pairing the two
// uses each cache line whole.
int finer_axis(const Dims& strides, int column_stride) {
  int finest = -1;
  int least = std::abs(column_stride);
  for (int axis = 0; axis < strides.size(); ++axis) {
    const int stride = std::abs(strides[axis]);
    if (stride == 0 || stride >= least) continue;
    finest = axis;
    least = stride;
  }
  return finest;
}

// A box as planes, and each plane as tiles that fit the cache. Threads share out the tiles.
struct Tiling {
  Plane plane;
  int tile_rows;
  int tile_columns;
};

// Takes the plane's axes out of the collapsed iteration.
Tiling take_plane(Iteration& axes, int element_bytes) {
  const auto in_bytes = [&](const Iteration::Axis& axis) {
    return PlaneAxis{axis.extent,
                     static_cast<ptrdiff_t>(int64_t{axis.strides[kTarget]} * element_bytes),
                     static_cast<ptrdiff_t>(int64_t{axis.strides[kSource]} * element_bytes)};
  };
  size_t cell_bytes = element_bytes;
  Iteration::Axis columns = axes.remove_last();
  if (columns.strides[kSource] == 1 && columns.strides[kTarget] == 1) {
    cell_bytes *= columns.extent;
    columns = axes.remove_last();
  }
  const int finer =
      cell_bytes < kCacheLine ? finer_axis(axes.strides[kSource], columns.strides[kSource]) : -1;
  const Iteration::Axis rows = finer >= 0 ? axes.remove(finer) : axes.remove_last();

  const int cells = std::max(static_cast<int>(kBlockBytes / cell_bytes), 1);
  const int widest =
      finer >= 0 ? std::max(kTransposedColumns, cells / rows.extent / kLanes * kLanes) : cells;
  const int tile_columns = std::min(columns.extent, widest);
  const int tile_rows = std::clamp(cells / tile_columns, 1, rows.extent);
  return {{in_bytes(rows), in_bytes(columns), cell_bytes}, tile_rows, tile_columns};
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

  const size_t bytes = source.element_bytes();
  const auto [plane, tile_rows, tile_columns] = take_plane(planes, source.element_bytes());
  const int across = ceil_div(plane.columns.extent, tile_columns);
  const int tiles = ceil_div(plane.rows.extent, tile_rows) * across;
  const int64_t tile_cycles = int64_t{tile_rows} * tile_columns * (plane.cell_bytes / 8 + 1) + 30;
  parallel_for(planes.size() * tiles, tile_cycles, [&](int begin, int end) {
    Cursor cursor(planes, begin / tiles);
    Plane tile = plane;
    for (int left = end - begin, index = begin % tiles; left > 0; --left) {
      const int row = index / across * tile_rows;
      const int column = index % across * tile_columns;
      tile.rows.extent = std::min(tile_rows, plane.rows.extent - row);
      tile.columns.extent = std::min(tile_columns, plane.columns.extent - column);
      // Unsigned, since a tensor may pass 2 GiB.
      const size_t read = (from.offset + cursor.offset(kSource)) * bytes +
                          static_cast<size_t>(row) * plane.rows.source_step +
                          static_cast<size_t>(column) * plane.columns.source_step;
      const size_t write = (to.offset + cursor.offset(kTarget)) * bytes +
                           static_cast<size_t>(row) * plane.rows.target_step +
                           static_cast<size_t>(column) * plane.columns.target_step;
      copy_plane(target.mutable_data<std::byte>() + write, source.data<std::byte>() + read, tile);
      if (++index < tiles) continue;
      index = 0;
      cursor.next();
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
