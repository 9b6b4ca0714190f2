// The exponential of softmax and of cross-entropy.
#pragma once

#include <cstdint>

#include "simd/scaled_exp.h"

namespace wasmgrad {

// Of a LongRow or of ShortRows.
[[gnu::always_inline]] inline Vec largest_of(const auto& row, const float* x) {
  return row.max([=](int i, int) { return load(x + i); });
}

// kScale * e^(x - largest), where `largest` is the row's.
class ShiftedExp {
 public:
  // Exponentials are scaled up by 2 to this power, so that those of the smallest probabilities are
  // normal numbers. The division by their sum takes the factor out again.
  static constexpr int kScaleExponent = 32;
  static constexpr float kScale = uint64_t{1} << kScaleExponent;

  [[gnu::always_inline]] explicit ShiftedExp(Vec largest) : largest_(largest) {}

  Vec shifted(Vec x) const { return x - largest_; }

  [[gnu::always_inline]] Vec operator()(Vec x) const { return exp_(shifted(x)); }

 private:
  Vec largest_;
  ScaledExp<kScaleExponent> exp_;
};

}  // namespace wasmgrad
