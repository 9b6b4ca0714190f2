#pragma once

#include "simd/vec.h"

namespace wasmgrad {

// What a product or a convolution does to a sum before it stores it: add the bias, scale a negative
// value by the slope, and clamp. NaN propagates.
struct Epilogue {
  const float* bias = nullptr;   // One per column, or null.
  const float* slope = nullptr;  // One per column, or null.
  float low = -kInfinity;
  float high = kInfinity;

  bool clamps() const { return low != -kInfinity || high != kInfinity; }
  bool does_nothing() const { return bias == nullptr && slope == nullptr && !clamps(); }

  // For the columns from `column` on.
  Epilogue from(int column) const {
    return {bias != nullptr ? bias + column : nullptr, slope != nullptr ? slope + column : nullptr,
            low, high};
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
