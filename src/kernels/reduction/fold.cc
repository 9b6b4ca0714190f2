#include "kernels/reduction/fold.h"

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
    return parallel_for(lines.outer, length / 4 + 2, [&](int begin, int end) {
      loops.short_rows(x + begin * length, y + begin, end - begin, length);
    });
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
  for_each_strip(lines.outer * segments, lines.inner, cycles, [&](const Strip& strip) {
    const int plane = segments == 1 ? strip.plane : strip.plane / segments;
    const int row = (strip.plane - plane * segments) * kColumnSegment;
    loops.columns(x + (plane * lines.length + row) * lines.inner + strip.column,
                  y + strip.plane * lines.inner + strip.column,
                  std::min(lines.length - row, kColumnSegment), lines.inner, strip.width);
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
