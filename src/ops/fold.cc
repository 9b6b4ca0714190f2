#include "ops/fold.h"

#include <array>

namespace wasmgrad {
namespace {

constexpr int kMaxShortRow = 64;
// In a segment, no running value takes in many more than 64 terms.
constexpr int kRowSegment = 1024;
constexpr int kColumnSegment = 256;

void fold_rows(const FoldLoops& loops, const uint32_t* x, uint32_t* y, const Lines& lines,
               int segments) {
  const int length = lines.length;
  if (length <= kMaxShortRow) {
    const int groups = lines.outer / kLanes;
    parallel_for(groups, length + 4, [&](int begin, int end) {
      loops.short_rows(x + begin * kLanes * length, y + begin * kLanes, end - begin, length,
                       length);
    });
    // Each row left over stands for all four of a group, so that equal rows give equal results.
    for (int row = groups * kLanes; row < lines.outer; ++row) {
      std::array<uint32_t, kLanes> results;
      loops.short_rows(x + row * length, results.data(), 1, length, 0);
      y[row] = results[0];
    }
    return;
  }
  parallel_for(lines.outer * segments, std::min(length, kRowSegment) / 4, [&](int begin, int end) {
    int done = begin % segments * kRowSegment;
    const uint32_t* from = x + begin / segments * length + done;
    for (int i = begin; i < end; ++i) {
      const int count = std::min(length - done, kRowSegment);
      loops.long_row(from, y + i, count);
      from += count;
      done = done + count == length ? 0 : done + count;
    }
  });
}

void fold_columns(const FoldLoops& loops, const uint32_t* x, uint32_t* y, const Lines& lines,
                  int segments) {
  const int cycles = std::min(lines.length, kColumnSegment) / 4 + 1;
  const int inner = lines.inner;
  if (segments == 1 && inner < FoldLoops::kWide) {
    return parallel_for(lines.outer, cycles * inner + 8, [&](int begin, int end) {
      loops.narrow_columns(x + begin * lines.length * inner, y + begin * inner,
                           {end - begin, lines.length, inner}, inner);
    });
  }
  for_each_strip(lines.outer * segments, inner, cycles, [&](const Strip& strip) {
    const int plane = segments == 1 ? strip.plane : strip.plane / segments;
    const int row = (strip.plane - plane * segments) * kColumnSegment;
    const int rows = std::min(lines.length - row, kColumnSegment);
    const uint32_t* from = x + (plane * lines.length + row) * inner + strip.column;
    uint32_t* to = y + strip.plane * inner + strip.column;
    const int narrow = strip.width % FoldLoops::kWide;
    const int wide = strip.width - narrow;
    if (wide > 0) loops.wide_columns(from, to, rows, inner, wide);
    if (narrow > 0) loops.narrow_columns(from + wide, to + wide, {1, rows, inner}, narrow);
  });
}

}  // namespace

Tensor fold_lines(const FoldLoops& loops, const Tensor& x, const Lines& lines, const Shape& shape) {
  const bool rows = lines.inner == 1;
  const int segments = ceil_div(lines.length, rows ? kRowSegment : kColumnSegment);
  Tensor y =
      Tensor::uninitialized(x.dtype(), segments == 1 ? shape : Shape{lines.count() * segments});
  (rows ? fold_rows : fold_columns)(loops, x.data<uint32_t>(), y.mutable_data<uint32_t>(), lines,
                                    segments);
  if (segments == 1) return y;
  return fold_lines(loops, y, {lines.outer, segments, lines.inner}, shape);
}

}  // namespace wasmgrad
