#include "core/copy_tile.h"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "core/byte_runs.h"
#include "simd/vec.h"

namespace wasmgrad {
namespace {

constexpr int kWord = sizeof(float);
// An inner loop shorter than this does not pay for its set-up.
constexpr int kShortLoop = 8;

// Transposes 4x4 tiles along all the columns, and keeps the first kRows rows of each. A ragged last
// tile steps back to overlap its neighbour.
template <int kRows>
void transpose_strip(std::byte* target, ptrdiff_t target_step, const std::byte* source,
                     ptrdiff_t source_step, int columns) {
  const auto move_tile = [&](int column) {
    const std::byte* from = source + column * source_step;
    std::byte* to = target + column * kWord;
    Vec a = load(from);
    Vec b = load(from + source_step);
    Vec c = load(from + 2 * source_step);
    Vec d = load(from + 3 * source_step);
    transpose(a, b, c, d);
    store(to, a);
    store(to + target_step, b);
    if constexpr (kRows > 2) store(to + 2 * target_step, c);
    if constexpr (kRows > 3) store(to + 3 * target_step, d);
  };
  const int last = columns - kLanes;
  for (int column = 0; column < last; column += kLanes) move_tile(column);
  move_tile(last);
}

// Needs at least 2 rows that are adjacent in the source, and at least 4 columns that are adjacent
// in the target.
void transpose_plane(std::byte* target, const std::byte* source, TileAxis rows, TileAxis columns) {
  const int height = std::min(rows.extent, kLanes);
  auto* strip = transpose_strip<4>;
  if (height < kLanes) strip = height == 2 ? transpose_strip<2> : transpose_strip<3>;
  for (int next = 0; next < rows.extent; next += height) {
    const int row = std::min(next, rows.extent - height);
    strip(target + row * rows.target_step, rows.target_step, source + row * kWord,
          columns.source_step, columns.extent);
  }
}

// Interleaves 2 or 3 lines of at least 4 words, as when colour planes become pixels.
template <int kLines>
void interleave(std::byte* target, const std::byte* source, TileAxis rows, TileAxis columns) {
  const int length = rows.extent;
  const ptrdiff_t line_step = columns.source_step;
  for (int next = 0; next < length; next += kLanes) {
    const int at = std::min(next, length - kLanes);
    const std::byte* from = source + at * kWord;
    std::byte* to = target + at * kLines * kWord;
    Vec a = load(from);
    Vec b = load(from + line_step);
    if constexpr (kLines == 2) {
      store(to, __builtin_shufflevector(a, b, 0, 4, 1, 5));
      store(to + sizeof(Vec), __builtin_shufflevector(a, b, 2, 6, 3, 7));
    } else {
      Vec c = load(from + 2 * line_step);
      Vec d = c;
      transpose(a, b, c, d);
      // Each store covers the spare lane of the one before. The last ends with its own pixel.
      store(to, a);
      store(to + 3 * kWord, b);
      store(to + 6 * kWord, c);
      store(to + 8 * kWord, __builtin_shufflevector(d, d, 0, 0, 1, 2));
      store(to + 8 * kWord, c[2]);
    }
  }
}

// Source lines at a multiple of this many bytes share a few sets of the cache, and evict each other
// before all the rows have read them. So they are first gathered, each in one go.
constexpr ptrdiff_t kAliasingStep = 1024;
// A tile with fewer rows or columns than this is not worth gathering.
constexpr int kMinGatheredExtent = 16;

[[gnu::noinline]] void transpose_gathered(std::byte* target, const std::byte* source, TileAxis rows,
                                          TileAxis columns) {
  alignas(Vec) std::array<std::byte, kBlockBytes> lines;
  const int line_bytes = rows.extent * kWord;
  copy_runs(lines.data(), source,
            {static_cast<size_t>(line_bytes), columns.extent, line_bytes, columns.source_step});
  transpose_plane(target, lines.data(), rows, {columns.extent, kWord, line_bytes});
}

// Reads at least 4 words, downwards from `source`.
void reverse_words(std::byte* target, const std::byte* source, int count) {
  const auto move = [&](int at) {
    store(target + at * kWord, load(source - (at + kLanes - 1) * kWord).wzyx);
  };
  for (int at = 0; at < count - kLanes; at += kLanes) move(at);
  move(count - kLanes);
}

// Calls body(target, source) at each position along the axis.
[[gnu::always_inline]] inline void along(TileAxis axis, std::byte* target, const std::byte* source,
                                         const auto& body) {
  for (int left = axis.extent; body(target, source), left > 1; --left) {
    target += axis.target_step;
    source += axis.source_step;
  }
}

// The routine for a layer that is a transposition of words, or else null.
using Transposer = void (*)(std::byte*, const std::byte*, TileAxis, TileAxis);

Transposer transposer_for(const CopyTile& tile) {
  const auto& [layers, rows, columns, cell_bytes] = tile;
  if (cell_bytes != kWord || rows.source_step != kWord || columns.target_step != kWord ||
      rows.extent < 2 || columns.extent < 2) {
    return nullptr;
  }
  // A long row of one repeated word is quicker to fill.
  if (columns.source_step == 0 && columns.extent >= kShortLoop) return nullptr;
  if (columns.extent >= kLanes) {
    const bool aliases =
        columns.source_step % kAliasingStep == 0 && rows.extent >= kMinGatheredExtent &&
        columns.extent >= kMinGatheredExtent && rows.extent * columns.extent <= kBlockBytes / kWord;
    return aliases ? transpose_gathered : transpose_plane;
  }
  if (rows.extent < kLanes || rows.target_step != columns.extent * kWord) return nullptr;
  return columns.extent == 2 ? interleave<2> : interleave<3>;
}

// Whether each row is one cell, repeated to make a run.
bool repeats_cell(const CopyTile& tile) {
  return tile.columns.source_step == 0 && tile.cell_bytes <= 8 &&
         std::has_single_bit(tile.cell_bytes) &&
         tile.columns.target_step == static_cast<ptrdiff_t>(tile.cell_bytes);
}

}  // namespace

void copy_tile(std::byte* target, const std::byte* source, CopyTile tile) {
  auto& [layers, rows, columns, cell_bytes] = tile;
  if (const Transposer transposer = transposer_for(tile)) {
    return along(layers, target, source,
                 [&](auto* to, auto* from) { transposer(to, from, rows, columns); });
  }
  if (repeats_cell(tile) && rows.source_step == 0) {
    const ByteRuns runs{columns.extent * cell_bytes, rows.extent, rows.target_step};
    return along(layers, target, source,
                 [&](auto* to, auto* from) { fill_runs(to, pattern_of(from, cell_bytes), runs); });
  }

  // A tile fits the cache in any order, so a long axis can go innermost.
  for (TileAxis* outer : {&rows, &layers}) {
    if (columns.extent < kShortLoop && outer->extent > columns.extent) std::swap(*outer, columns);
  }
  const bool fills = repeats_cell(tile);
  const bool reverses = cell_bytes == kWord && columns.target_step == kWord &&
                        columns.source_step == -kWord && columns.extent >= kLanes;
  const ByteRuns cells{cell_bytes, columns.extent, columns.target_step, columns.source_step};
  const auto copy_row = [&](std::byte* to, const std::byte* from) {
    if (fills) return fill_runs(to, pattern_of(from, cell_bytes), {columns.extent * cell_bytes});
    if (reverses) return reverse_words(to, from, columns.extent);
    copy_runs(to, from, cells);
  };
  along(layers, target, source, [&](auto* to, auto* from) { along(rows, to, from, copy_row); });
}

}  // namespace wasmgrad
