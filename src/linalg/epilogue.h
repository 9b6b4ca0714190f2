#pragma once

#include "simd/rectifiers.h"
#include "simd/vec.h"

namespace wasmgrad {

enum class Rectifier : unsigned char { kNone, kRelu, kRelu6, kPrelu };

// What a product or a convolution does to a sum before it stores it: it adds the bias and the
// addend, and applies the rectifier.
struct Epilogue {
  const float* bias = nullptr;    // One per column, or null.
  const float* addend = nullptr;  // Laid out like the result, or null.
  Rectifier rectifier = Rectifier::kNone;
  const float* slope = nullptr;  // For kPrelu, one per column.

  bool does_nothing() const {
    return bias == nullptr && addend == nullptr && rectifier == Rectifier::kNone;
  }

  // For the part of the result that starts `offset` elements in, at the given column.
  Epilogue from(int offset, int column) const {
    const auto moved = [](const float* data, int by) { return data != nullptr ? data + by : data; };
    return {moved(bias, column), moved(addend, offset), rectifier, moved(slope, column)};
  }

  // The start of a sum over the four columns from `column`.
  Vec start(int column) const { return bias != nullptr ? load(bias + column) : Vec(0); }

  // Adds the addend to a tile of sums and rectifies it. The tile starts at `column`, and its rows
  // at the given offsets in the result.
  template <int kRows, int kVectors>
  [[gnu::always_inline]] void finish(Vec (&sums)[kRows][kVectors], int column,
                                     const auto& offset_of_row) const {
    const auto update = [&](const auto& function) __attribute__((always_inline)) {
#pragma unroll
      for (int r = 0; r < kRows; ++r) {
#pragma unroll
        for (int v = 0; v < kVectors; ++v) sums[r][v] = function(sums[r][v], r, v * kLanes);
      }
    };
    if (addend != nullptr) {
      update([&](Vec sum, int r, int j) { return sum + load(addend + offset_of_row(r) + j); });
    }
    if (rectifier == Rectifier::kNone) return;
    if (rectifier == Rectifier::kRelu) {
      update([](Vec sum, int, int) { return relu(sum); });
    } else if (rectifier == Rectifier::kRelu6) {
      update([](Vec sum, int, int) { return relu6(sum); });
    } else {
      update([&](Vec sum, int, int j) { return prelu(sum, load(slope + column + j)); });
    }
  }
};

// Stores a tile of sums at the given offsets. A tile of one vector may have fewer lanes.
template <int kRows, int kVectors>
[[gnu::always_inline]] inline void store_tile(const Vec (&sums)[kRows][kVectors], float* result,
                                              const auto& offset_of_row, int lanes) {
  if (kVectors == 1 && lanes < kLanes) {
#pragma unroll
    for (int r = 0; r < kRows; ++r) store_first(result + offset_of_row(r), sums[r][0], lanes);
    return;
  }
#pragma unroll
  for (int r = 0; r < kRows; ++r) {
    float* row = result + offset_of_row(r);
#pragma unroll
    for (int v = 0; v < kVectors; ++v) store(row + v * kLanes, sums[r][v]);
  }
}

}  // namespace wasmgrad
