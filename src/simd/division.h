// Division that rounds down, and its remainder, which has the sign of the divisor.
#pragma once

#include <cmath>

#include "simd/vec.h"
#include "simd/wide.h"

namespace wasmgrad {
namespace division_detail {

// In double precision, a quotient just below an integer does not round up to it.
inline Wide floored_quotient(Wide a, Wide b) { return floor(a / b); }

// Computes the chosen lanes of `result` again, one at a time and exactly.
[[gnu::noinline]] inline Vec redo_modulo(Vec result, IVec lanes, Vec a, Vec b) {
  for (int lane = 0; lane < kLanes; ++lane) {
    if (lanes[lane] == 0) continue;
    const float rest = std::fmod(a[lane], b[lane]);
    result[lane] = rest != 0 && (rest < 0) != (b[lane] < 0) ? rest + b[lane] : rest;
  }
  return result;
}

}  // namespace division_detail

[[gnu::always_inline]] inline Vec floor_divide(Vec a, Vec b) {
  return in_double(division_detail::floored_quotient, a, b);
}

// Dividing by zero gives 0, and -2^31 / -1 wraps.
[[gnu::always_inline]] inline IVec floor_divide(IVec a, IVec b) {
  const Wide low = division_detail::floored_quotient(widen_low(a), widen_low(b));
  const Wide high = division_detail::floored_quotient(widen_high(a), widen_high(b));
  return low_words(low + kWideRounder, high + kWideRounder) & (b != 0);
}

[[gnu::always_inline]] inline Vec modulo(Vec a, Vec b) {
  using namespace division_detail;
  // Below this quotient, both it and its product with b are exact in double precision.
  constexpr float kLargestExactQuotient = 0x1p27F;
  const Vec result = in_double([](Wide x, Wide y) { return x - floored_quotient(x, y) * y; }, a, b);
  const IVec inexact = (abs(a) > abs(b) * kLargestExactQuotient) | (abs(b) == kInfinity);
  return any(inexact) ? redo_modulo(result, inexact, a, b) : result;
}

// A divisor of zero gives 0.
[[gnu::always_inline]] inline IVec modulo(IVec a, IVec b) {
  const UVec multiple = std::bit_cast<UVec>(floor_divide(a, b)) * std::bit_cast<UVec>(b);
  return std::bit_cast<IVec>(std::bit_cast<UVec>(a) - multiple) & (b != 0);
}

}  // namespace wasmgrad
