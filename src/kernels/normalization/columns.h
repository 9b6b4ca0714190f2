// The loops of the norms that sum down the columns of a tensor with its channels last. All of them
// read it row by row, since memory is several times slower to read down a column.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "core/function_ref.h"
#include "core/tensor.h"
#include "kernels/normalization/row_loops.h"
#include "ops/accumulator.h"

namespace wasmgrad {

// One number for each column of a strip, which is two vectors wide.
using VectorPair = std::array<Vec, 2>;

// A column's number, in the strip that holds the column.
inline float& lane(VectorPair& strip, unsigned column) {
  return reinterpret_cast<float*>(strip.data())[column % kVectorPair];
}

// Sees x as [samples, rows, width]. Where the channels are few, a row holds several pixels, so that
// no lane is idle. Column j then belongs to the channel j % channels.
class Columns {
 public:
  // Before it is clipped, y = (x - center) * factor + shift.
  // dx = dy * factor + (x - center) * slope + bias.
  struct Coefficients {
    VectorPair center, factor, shift, slope, bias;
  };

  // Of some values a, and of their products with x - pivot.
  struct StripSums {
    VectorPair plain, products, pivot;
  };

  struct Total {
    double plain = 0;
    double products = 0;
  };

  // A rectangle of one sample.
  struct Block {
    int element;  // The index in x of its first element.
    int rows;
    int columns;
    int stride;
    const Coefficients* coefficients;

    // The loops take one row from each half of the block. The two share their coefficients, and
    // keep more loads from memory in flight.

    // Adds term(index in x, strip, half of the strip) to the sums. A last strip may overhang.
    [[gnu::always_inline]] void add(StripSums* sums, const auto& term) const {
      const int strips = ceil_div(columns, kVectorPair), step = stride, apart = rows / 2 * step;
      const auto add_rows = [=](int row, auto... offsets) {
#pragma clang loop unroll(disable)
        for (int s = 0, at = row; s < strips; ++s, at += kVectorPair) [[clang::always_inline]] {
          Sums low = {sums[s].plain[0], sums[s].products[0]};
          Sums high = {sums[s].plain[1], sums[s].products[1]};
          ((low.add(term(at + offsets, s, 0)), high.add(term(at + offsets, s, 1))), ...);
          sums[s].plain = {low.plain, high.plain};
          sums[s].products = {low.products, high.products};
        }
      };
      const int first = element;
      for (int row = first; row < first + apart; row += step) add_rows(row, 0, apart);
      if (rows % 2 != 0) add_rows(first + 2 * apart, 0);
    }

    // Writes value(index in x, coefficients, half of the strip) to each vector of the block in y.
    // An odd number of rows has its middle one written twice.
    [[gnu::always_inline]] void write(float* y, const auto& value) const {
      const int whole = columns / kVectorPair, rest = columns % kVectorPair;
      const int step = stride, apart = rows / 2 * step;
      const Coefficients* const first = coefficients;
      for (int left = ceil_div(rows, 2), row = element; left > 0; --left, row += step) {
        const Coefficients* strip = first;
        int at = row;
#pragma clang loop unroll(disable)
        for (; strip != first + whole; ++strip, at += kVectorPair) [[clang::always_inline]] {
          const VectorPair upper = {value(at, *strip, 0), value(at, *strip, 1)};
          const VectorPair lower = {value(at + apart, *strip, 0), value(at + apart, *strip, 1)};
          store(y + at, upper[0]);
          store(y + at + kLanes, upper[1]);
          store(y + at + apart, lower[0]);
          store(y + at + apart + kLanes, lower[1]);
        }
#pragma clang loop unroll(disable)
        for (int i = 0; i / 2 * kLanes < rest; ++i) [[clang::always_inline]] {
          const int v = i / 2, from = at + i % 2 * apart;
          store_first(y + from + v * kLanes, value(from, *strip, v), rest - v * kLanes);
        }
      }
    }
  };

  // x must not be empty.
  Columns(const Tensor& x, int samples);

  // How many values a channel has in one sample.
  int pixels() const { return rows_ * (width_ / channels_); }

  // Calls `add` with blocks that cover x, each with sums of its own that start at zero. The blocks
  // depend on the shape alone.
  void sum_blocks(FunctionRef<void(const Block&, StripSums*)> add);

  // Adds up the sums of one channel. For sums of a = x - pivot, it moves them to a common pivot.
  [[gnu::always_inline]] Total total(int sample, int channel, double pivot = 0) const {
    Total total;
    for (int column = channel; column < width_; column += channels_) {
      StripSums* sums = &sums_[sample * chunks_ * strips_ + strip_of(column)];
      for (int rest = rows_; rest > 0; rest -= kChunkRows, sums += strips_) {
        const double rows = std::min(rest, kChunkRows);
        const double plain = lane(sums->plain, column);
        const double moved = lane(sums->pivot, column) - pivot;
        total.plain += plain + rows * moved;
        total.products +=
            lane(sums->products, column) + (moved == 0 ? 0 : (2 * plain + rows * moved) * moved);
      }
    }
    return total;
  }

  // Calls set(coefficients of the strip, column) for all the columns of a channel.
  [[gnu::always_inline]] void set_columns(int sample, int channel, const auto& set) const {
    for (int column = channel; column < width_; column += channels_) {
      set(coefficients_[sample * strips_ + strip_of(column)], column);
    }
  }

  // Calls `write` with blocks of whole rows that cover x.
  void for_each_block(FunctionRef<void(const Block&)> write) const;

 private:
  // A chunk of rows is summed in float32, and the chunks in double precision.
  static constexpr int kChunkRows = kMaxFloatTerms;

  static unsigned strip_of(unsigned column) { return column / kVectorPair; }

  int samples_;
  int channels_;
  int rows_;
  int width_;
  int chunks_;
  int strips_;
  Scratch<Coefficients> coefficients_;  // [samples, strips]
  Scratch<StripSums> sums_;             // [samples, chunks, strips]
};

}  // namespace wasmgrad
