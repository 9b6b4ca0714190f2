#include "core/plane.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "core/runs.h"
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

// For at least 2 rows, adjacent in the source, and at least 4 columns, adjacent in the target.
void transpose_plane(std::byte* target, const std::byte* source, PlaneAxis rows,
                     PlaneAxis columns) {
  const int height = std::min(rows.extent, kLanes);
  auto* strip = transpose_strip<4>;
  if (height < kLanes) strip = height == 2 ? transpose_strip<2> : transpose_strip<3>;
  for (int next = 0; next < rows.extent; next += height) {
    const int row = std::min(next, rows.extent - height);
    strip(target + row * rows.target_step, rows.target_step, source + row * kWord,
          columns.source_step, columns.extent);
  }
}

// Weaves 2 or 3 lines of at least 4 words into one, as from colour planes to pixels.
template <int kLines>
void interleave(std::byte* target, const std::byte* source, ptrdiff_t line_step, int length) {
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

// Reads at least 4 words, downwards from `source`.
void reverse_words(std::byte* target, const std::byte* source, int count) {
  for (int next = 0; next < count; next += kLanes) {
    const int at = std::min(next, count - kLanes);
    const Vec words = load(source - (at + kLanes - 1) * kWord);
    store(target + at * kWord, words.wzyx);
  }
}

// Returns false, having done nothing, unless the plane is a transposition of words.
bool try_transpose(std::byte* target, const std::byte* source, const Plane& plane) {
  const auto& [rows, columns, cell_bytes] = plane;
  if (cell_bytes != kWord || rows.source_step != kWord || columns.target_step != kWord ||
      columns.source_step == 0 || rows.extent < 2 || columns.extent < 2) {
    return false;
  }
  if (columns.extent >= kLanes) {
    transpose_plane(target, source, rows, columns);
    return true;
  }
  if (rows.extent < kLanes || rows.target_step != columns.extent * kWord) return false;
  (columns.extent == 2 ? interleave<2> : interleave<3>)(target, source, columns.source_step,
                                                        rows.extent);
  return true;
}

}  // namespace

void copy_plane(std::byte* target, const std::byte* source, const Plane& plane) {
  if (try_transpose(target, source, plane)) return;
  auto [rows, columns, cell_bytes] = plane;
  const auto is_dense = [&] { return columns.target_step == static_cast<ptrdiff_t>(cell_bytes); };
  const auto repeats_cell = [&] {
    return columns.source_step == 0 && is_dense() && cell_bytes <= 8 &&
           std::has_single_bit(cell_bytes);
  };
  if (repeats_cell() && rows.source_step == 0) {
    return fill_runs(target, pattern_of(source, cell_bytes),
                     {columns.extent * cell_bytes, rows.extent, rows.target_step});
  }

  if (columns.extent < kShortLoop && rows.extent > columns.extent) std::swap(rows, columns);
  const bool fills = repeats_cell();
  const bool reverses = cell_bytes == kWord && is_dense() && columns.source_step == -kWord &&
                        columns.extent >= kLanes;
  const Runs cells{cell_bytes, columns.extent, columns.target_step, columns.source_step};
  for (int left = rows.extent;; target += rows.target_step, source += rows.source_step) {
    if (fills) {
      fill_runs(target, pattern_of(source, cell_bytes), {columns.extent * cell_bytes});
    } else if (reverses) {
      reverse_words(target, source, columns.extent);
    } else {
      copy_runs(target, source, cells);
    }
    if (--left == 0) return;
  }
}

}  // namespace wasmgrad
