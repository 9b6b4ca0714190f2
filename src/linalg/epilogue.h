#pragma once

#include "simd/vec.h"

namespace wasmgrad {

// What a product or a convolution does to a sum before it stores it: add the bias and the addend,
// scale a negative value by the slope, and clamp. NaN propagates.
struct Epilogue {
  const float* bias = nullptr;   // One per column, or null.
  const float* slope = nullptr;  // One per column, or null.
  float low = -kInfinity;
  float high = kInfinity;
  const float* addend = nullptr;  // Laid out like the result, or null.

  bool clamps() const { return low != -kInfinity || high != kInfinity; }
  bool activates() const { return slope != nullptr || clamps(); }
  bool does_nothing() const { return bias == nullptr && addend == nullptr && !activates(); }

  // For the part of the result that starts `offset` elements in, at the given column.
  Epilogue from(int offset, int column) const {
    const auto moved = [](const float* data, int by) { return data != nullptr ? data + by : data; };
    return {.bias = moved(bias, column),
            .slope = moved(slope, column),
            .low = low,
            .high = high,
            .addend = moved(addend, offset)};
  }

  // The start of a sum over the four columns from `column`.
  Vec start(int column) const { return bias != nullptr ? load(bias + column) : Vec(0); }

  // Activates sums of the four columns from `column`.
  template <int kCount>
  [[gnu::always_inline]] void activate(Vec (&sums)[kCount], int column) const {
    if (slope != nullptr) {
      const Vec factor = load(slope + column);
#pragma unroll
      for (Vec& sum : sums) sum = select(sum < 0, sum * factor, sum);
    }
    if (low != -kInfinity) {
#pragma unroll
      for (Vec& sum : sums) sum = at_least(sum, low);
    }
    if (high != kInfinity) {
#pragma unroll
      for (Vec& sum : sums) sum = at_most(sum, high);
    }
  }
};

// Keeps a multiply-add, and the loads before it, where the source has them. LLVM sees unlimited
// registers in wasm, and would otherwise reorder an unrolled loop until the engine has to spill.
[[gnu::always_inline]] inline void pin(Vec& sum) { asm volatile("" : "+r"(sum) : : "memory"); }

}  // namespace wasmgrad
