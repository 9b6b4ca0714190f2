// Applies a function to each row of one or two tensors, where the function both folds its row and
// writes a new one. It is written once, over `row.sum`, `row.max` and `row.write`:
//
//   struct Center {
//     static void apply(const auto& row, const float* x, const float*, float* y) {
//       const Vec largest = row.max([&](int i, int) { return load(x + i); });
//       row.write(y, [&](int i) { return load(x + i) - largest; });
//     }
//   };
//
// A fold's term gets the offset of a vector, and how many of its lanes lie in the row.
#pragma once

#include "core/tensor.h"
#include "simd/fold_row.h"
#include "simd/vec.h"

namespace wasmgrad {

// One row, along the lanes.
class LongRow {
 public:
  explicit LongRow(int length) : length_(length) {}

  [[gnu::always_inline]] Vec sum(const auto& term) const {
    return fold_row<2>(length_, Vec(0), [](Vec a, Vec b) { return a + b; }, term);
  }
  // Skips NaN.
  [[gnu::always_inline]] Vec max(const auto& term) const {
    return fold_row<2>(length_, Vec(-kInfinity), [](Vec a, Vec b) { return at_least(a, b); }, term);
  }

  [[gnu::always_inline]] void write(float* y, const auto& value) const {
    int i = 0;
#pragma clang loop unroll_count(2)
    for (; i + kLanes <= length_; i += kLanes) store(y + i, value(i));
    if (i < length_) store_first(y + i, value(i), length_ - i);
  }

 private:
  int length_;
};

// Four rows, transposed so that each has a lane. No lane is idle, and no fold crosses lanes.
class ShortRows {
 public:
  static constexpr int kMaxLength = 31;

  explicit ShortRows(int length) : end_(length * kLanes) {}

  [[gnu::always_inline]] Vec sum(const auto& term) const {
    Vec total = 0;
#pragma clang loop unroll(disable)
    for (int i = 0; i < end_; i += kLanes) [[clang::always_inline]]
      total += term(i, kLanes);
    return total;
  }
  [[gnu::always_inline]] Vec max(const auto& term) const {
    Vec largest = -kInfinity;
#pragma clang loop unroll(disable)
    for (int i = 0; i < end_; i += kLanes) largest = at_least(largest, term(i, kLanes));
    return largest;
  }

  [[gnu::always_inline]] void write(float* y, const auto& value) const {
#pragma clang loop unroll(disable)
    for (int i = 0; i < end_; i += kLanes) store(y + i, value(i));
  }

 private:
  int end_;
};

// Each loop takes `count` rows of its kind, one after another.
struct RowFunction {
  using Loop = void (*)(const float* a, const float* b, float* y, int count, int length);
  Loop long_rows;
  Loop short_rows;
};

// Rows run along `axis`. The inputs are float32 of one shape, and `b` may be absent.
Tensor map_rows(const RowFunction& function, const Tensor& a, const Tensor& b, int axis);

template <typename Op, typename Row, int kRows>
void apply_to_rows(const float* a, const float* b, float* y, int count, int length) {
  const Row row(length);
#pragma clang loop unroll(disable)
  for (int i = 0; i < count * kRows * length; i += kRows * length) {
    [[clang::always_inline]] Op::apply(row, a + i, b + i, y + i);
  }
}

template <typename Op>
inline constexpr RowFunction kOverRows = {apply_to_rows<Op, LongRow, 1>,
                                          apply_to_rows<Op, ShortRows, kLanes>};

}  // namespace wasmgrad
