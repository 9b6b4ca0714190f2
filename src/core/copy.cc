#include "core/copy.h"

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "core/copy_tile.h"
#include "core/error.h"
#include "core/iteration.h"
#include "core/parallel.h"
#include "simd/vec.h"

namespace wasmgrad {
namespace {

constexpr int kSource = 0;
constexpr int kTarget = 1;
constexpr size_t kCacheLine = 64;
// Rough costs, for parallel_for.
constexpr size_t kBytesPerCycle = 8;
constexpr int kTileSetupCycles = 50;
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

// The innermost axes of a box, and the extents of the tiles that they are cut into.
struct Tiling {
  CopyTile whole;
  int layers;
  int rows;
  int columns;
};

// Takes the tiled axes out of the collapsed iteration.
Tiling take_tiling(Iteration& axes, int element_bytes) {
  const auto in_bytes = [&](const Iteration::Axis& axis) {
    return TileAxis{axis.extent,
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
  const Iteration::Axis layers = axes.remove_last();
  const int tile_layers = std::clamp(cells / (tile_rows * tile_columns), 1, layers.extent);
  return {{in_bytes(layers), in_bytes(rows), in_bytes(columns), cell_bytes},
          tile_layers,
          tile_rows,
          tile_columns};
}

}  // namespace

void copy_box(const Shape& extents, const Tensor& source, const Placement& from,
              const Tensor& target, const Placement& to) {
  if (extents.product() == 0) return;
  Iteration outer{.extents = extents};
  outer.add_operand(from.strides);
  outer.add_operand(to.strides);
  outer.collapse();

  const size_t bytes = source.element_bytes();
  const Tiling tiling = take_tiling(outer, source.element_bytes());
  const CopyTile& whole = tiling.whole;
  const int across = ceil_div(whole.columns.extent, tiling.columns);
  const int down = ceil_div(whole.rows.extent, tiling.rows);
  const int tiles = ceil_div(whole.layers.extent, tiling.layers) * down * across;
  const int cells = tiling.layers * tiling.rows * tiling.columns;
  const int64_t tile_cycles =
      int64_t{cells} * (whole.cell_bytes / kBytesPerCycle + 1) + kTileSetupCycles;
  parallel_for(outer.size() * tiles, tile_cycles, [&](int begin, int end) {
    Cursor cursor(outer, begin / tiles);
    for (int left = end - begin, index = begin % tiles; left > 0; --left) {
      // The offsets are unsigned, since a tensor may be larger than 2 GiB.
      size_t read = (from.offset + cursor.offset(kSource)) * bytes;
      size_t write = (to.offset + cursor.offset(kTarget)) * bytes;
      const auto piece = [&](const TileAxis& axis, int number, int extent) {
        const int first = number * extent;
        read += static_cast<size_t>(first) * axis.source_step;
        write += static_cast<size_t>(first) * axis.target_step;
        return TileAxis{std::min(extent, axis.extent - first), axis.target_step, axis.source_step};
      };
      const CopyTile tile{piece(whole.layers, index / across / down, tiling.layers),
                          piece(whole.rows, index / across % down, tiling.rows),
                          piece(whole.columns, index % across, tiling.columns), whole.cell_bytes};
      copy_tile(target.mutable_data<std::byte>() + write, source.data<std::byte>() + read, tile);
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
