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
#include "ops/lines.h"
#include "simd/fold_row.h"
#include "simd/vec.h"

namespace wasmgrad {

// The only code instantiated per operation. Elements are moved as bits, whatever their dtype.
struct FoldLoops {
  static constexpr int kWide = 4 * kLanes;

  // Takes `groups` times four rows, which start `stride` apart.
  void (*short_rows)(const uint32_t* x, uint32_t* y, int groups, int length, int stride);
  void (*long_row)(const uint32_t* x, uint32_t* y, int length);
  // The first `width` columns of one plane, a multiple of kWide.
  void (*wide_columns)(const uint32_t* x, uint32_t* y, int rows, int stride, int width);
  // The first `width` columns of each plane, fewer than kWide.
  void (*narrow_columns)(const uint32_t* x, uint32_t* y, const Lines& planes, int width);
};

Tensor fold_lines(const FoldLoops& loops, const Tensor& x, const Lines& lines, const Shape& shape);

template <typename Op>
class Fold {
 public:
  static Tensor pass(const Tensor& x, const Lines& lines, const Shape& shape) {
    static constexpr FoldLoops kLoops = {short_rows, long_row, wide_columns, narrow_columns};
    return fold_lines(kLoops, x, lines, shape);
  }

 private:
  using V = decltype(Op::combine({}, {}));
  static constexpr int kWide = FoldLoops::kWide;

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

  static V load_first(const uint32_t* x, int count) {
    return first_or(count, load<V>(x), V(Op::kIdentity));
  }

  static void write(uint32_t* y, V value, int count) {
    store_first(y, std::bit_cast<UVec>(value), count);
  }

  // Folds four rows at once. A transpose then takes the place of four folds across lanes.
  static void short_rows(const uint32_t* x, uint32_t* y, int groups, int length, int stride) {
    const uint32_t* const end = y + groups * kLanes;
    if (length == 2 && stride == 2) {
#pragma clang loop unroll(disable)
      for (; y < end; x += 2 * kLanes, y += kLanes) {
        const V low = load<V>(x), high = load<V>(x + kLanes);
        store(y, Op::combine(__builtin_shufflevector(low, high, 0, 2, 4, 6),
                             __builtin_shufflevector(low, high, 1, 3, 5, 7)));
      }
    }
    const int tail = (length - 1) / kLanes * kLanes;
    const int rest = length - tail;
    for (; y < end; x += kLanes * stride, y += kLanes) {
      const uint32_t* last = x + tail;
      Four four{load_first(last, rest), load_first(last + stride, rest),
                load_first(last + 2 * stride, rest), load_first(last + 3 * stride, rest)};
#pragma clang loop unroll(disable)
      for (const uint32_t* at = x; at != last; at += kLanes) four.take(at, stride);
      Vec a = std::bit_cast<Vec>(four.a), b = std::bit_cast<Vec>(four.b);
      Vec c = std::bit_cast<Vec>(four.c), d = std::bit_cast<Vec>(four.d);
      transpose(a, b, c, d);
      four = {std::bit_cast<V>(a), std::bit_cast<V>(b), std::bit_cast<V>(c), std::bit_cast<V>(d)};
      store(y, four.total());
    }
  }

  static void long_row(const uint32_t* x, uint32_t* y, int length) {
    const auto combine = [](V a, V b) { return Op::combine(a, b); };
    const auto term = [=](int i, int) { return load<V>(x + i); };
    write(y, fold_row<4>(length, V(Op::kIdentity), combine, term), 1);
  }

  static void wide_columns(const uint32_t* x, uint32_t* y, int rows, int stride, int width) {
    // With more rows at once, a stride of a power of two would overfill a set of the L1 cache.
    constexpr int kBandRows = 8;
    for (int band = 0; band < rows; band += kBandRows) {
      const int band_rows = std::min(rows - band, kBandRows);
      for (int column = 0; column < width; column += kWide) {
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
  }

  static void narrow_columns(const uint32_t* x, uint32_t* y, const Lines& planes, int width) {
    const auto [count, rows, stride] = planes;
    for (int plane = 0; plane < count; ++plane, x += rows * stride, y += stride) {
      for (int column = 0; column < width; column += kLanes) {
        Four four;
        int row = 0;
#pragma clang loop unroll(disable)
        for (; row + 4 <= rows; row += 4) four.take(x + row * stride + column, stride);
#pragma clang loop unroll(disable)
        for (; row < rows; ++row) four.a = Op::combine(four.a, load<V>(x + row * stride + column));
        write(y + column, four.total(), width - column);
      }
    }
  }
};

}  // namespace wasmgrad
