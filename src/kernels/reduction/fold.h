// A reduction pass for an operation whose terms may be regrouped, over vectors of 4-byte lanes:
//
//   struct Add {
//     static constexpr float kIdentity = 0;
//     static Vec combine(Vec a, Vec b) { return a + b; }
//   };
//
// A long line is cut into segments, whose results are folded in turn. So a sum's rounding error
// grows with the logarithm of its length, and the grouping depends on the shape alone.
#pragma once

#include <algorithm>

#include "core/tensor.h"
#include "kernels/reduction/lines.h"
#include "simd/vec.h"

namespace wasmgrad {

// The only code instantiated per operation. Elements are moved as bits, whatever their dtype.
struct FoldLoops {
  void (*short_rows)(const uint32_t* x, uint32_t* y, int rows, int length);
  void (*long_row)(const uint32_t* x, uint32_t* y, int length);
  void (*columns)(const uint32_t* x, uint32_t* y, int rows, int stride, int width);
};

Tensor fold_lines(const FoldLoops& loops, const Tensor& x, const Lines& lines, const Shape& shape);

template <typename Op>
class Fold {
 public:
  static Tensor pass(const Tensor& x, const Lines& lines, const Shape& shape) {
    static constexpr FoldLoops kLoops = {short_rows, long_row, columns};
    return fold_lines(kLoops, x, lines, shape);
  }

 private:
  using V = decltype(Op::combine({}, {}));
  static constexpr int kWide = 4 * kLanes;

  // Four running values, so that no instruction waits for the one before.
  struct Four {
    V a = Op::kIdentity, b = Op::kIdentity, c = Op::kIdentity, d = Op::kIdentity;

    void take(const uint32_t* x, int step) {
      a = Op::combine(a, load<V>(x));
      b = Op::combine(b, load<V>(x + step));
      c = Op::combine(c, load<V>(x + 2 * step));
      d = Op::combine(d, load<V>(x + 3 * step));
    }
    V total() const { return Op::combine(Op::combine(a, b), Op::combine(c, d)); }
  };

  static V load_masked(const uint32_t* x, IVec mask) {
    return std::bit_cast<V>(select(mask, load<IVec>(x), std::bit_cast<IVec>(V(Op::kIdentity))));
  }

  static void write(uint32_t* y, V value, int count) {
    store_first(y, std::bit_cast<UVec>(value), count);
  }

  // Four rows at a time, so that one transpose serves for four folds across lanes.
  static void short_rows(const uint32_t* x, uint32_t* y, int rows, int length) {
    const int tail = (length - 1) / kLanes * kLanes;
    const IVec mask = IVec{0, 1, 2, 3} < length - tail;
    for (int row = 0; row < rows; row += kLanes) {
      const uint32_t* x0 = x + row * length;
      const uint32_t* x1 = row + 1 < rows ? x0 + length : x0;
      const uint32_t* x2 = row + 2 < rows ? x1 + length : x0;
      const uint32_t* x3 = row + 3 < rows ? x2 + length : x0;
      Four four{load_masked(x0 + tail, mask), load_masked(x1 + tail, mask),
                load_masked(x2 + tail, mask), load_masked(x3 + tail, mask)};
#pragma clang loop unroll(disable)
      for (int i = 0; i < tail; i += kLanes) {
        four = {Op::combine(four.a, load<V>(x0 + i)), Op::combine(four.b, load<V>(x1 + i)),
                Op::combine(four.c, load<V>(x2 + i)), Op::combine(four.d, load<V>(x3 + i))};
      }
      Vec a = std::bit_cast<Vec>(four.a), b = std::bit_cast<Vec>(four.b);
      Vec c = std::bit_cast<Vec>(four.c), d = std::bit_cast<Vec>(four.d);
      transpose(a, b, c, d);
      four = {std::bit_cast<V>(a), std::bit_cast<V>(b), std::bit_cast<V>(c), std::bit_cast<V>(d)};
      write(y + row, four.total(), rows - row);
    }
  }

  static void long_row(const uint32_t* x, uint32_t* y, int length) {
    Four four;
#pragma clang loop unroll(disable)
    for (; length >= kWide; length -= kWide, x += kWide) four.take(x, kLanes);
    V total = four.total();
#pragma clang loop unroll(disable)
    for (; length > 0; length -= kLanes, x += kLanes) {
      total = Op::combine(total, load_masked(x, IVec{0, 1, 2, 3} < length));
    }
    total = Op::combine(total, total.zwxy);
    write(y, Op::combine(total, total.yxwz), 1);
  }

  static void columns(const uint32_t* x, uint32_t* y, int rows, int stride, int width) {
    // With more rows at once, a stride of a power of two would overfill a set of the L1 cache.
    constexpr int kBandRows = 8;
    const int wide = width / kWide * kWide;
    for (int band = 0; band < rows && wide > 0; band += kBandRows) {
      const int band_rows = std::min(rows - band, kBandRows);
      for (int column = 0; column < wide; column += kWide) {
        const uint32_t* from = x + band * stride + column;
        Four four;
#pragma clang loop unroll(disable)
        for (int row = 0; row < band_rows; ++row) four.take(from + row * stride, kLanes);
        if (band > 0) four.take(y + column, kLanes);
        store(y + column, four.a);
        store(y + column + kLanes, four.b);
        store(y + column + 2 * kLanes, four.c);
        store(y + column + 3 * kLanes, four.d);
      }
    }
    for (int column = wide; column < width; column += kLanes) {
      Four four;
      int row = 0;
#pragma clang loop unroll(disable)
      for (; row + 4 <= rows; row += 4) four.take(x + row * stride + column, stride);
#pragma clang loop unroll(disable)
      for (; row < rows; ++row) four.a = Op::combine(four.a, load<V>(x + row * stride + column));
      write(y + column, four.total(), width - column);
    }
  }
};

}  // namespace wasmgrad
