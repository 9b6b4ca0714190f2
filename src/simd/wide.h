// Pairs of doubles, for the few steps in which float32 has too few digits or too little range.
#pragma once

#include "simd/vec.h"

namespace wasmgrad {

using Wide = double __attribute__((ext_vector_type(2)));

// The first two lanes, exactly.
template <typename V>
inline Wide widen_low(V x) {
  return __builtin_convertvector(__builtin_shufflevector(x, x, 0, 1), Wide);
}

// The last two lanes, exactly.
template <typename V>
inline Wide widen_high(V x) {
  return __builtin_convertvector(__builtin_shufflevector(x, x, 2, 3), Wide);
}

// Rounds into the first two lanes. This spelling compiles to one instruction.
inline Vec narrow(Wide x) {
  return __builtin_convertvector(__builtin_shufflevector(x, Wide(0), 0, 1, 2, 3), Vec);
}

// Rounds two pairs into the four lanes.
inline Vec narrow(Wide low, Wide high) {
  Vec first = narrow(low);
  Vec second = narrow(high);
  asm("" : "+r"(first), "+r"(second));  // Or the compiler converts lane by lane.
  return __builtin_shufflevector(first, second, 0, 1, 4, 5);
}

// Applies a function of Wides to each half of the vectors, and rounds the results to float32.
template <typename Function, typename... Vectors>
[[gnu::always_inline]] inline Vec in_double(Function function, Vectors... vectors) {
  const Vec low = narrow(function(widen_low(vectors)...));
  const Vec high = narrow(function(widen_high(vectors)...));
  return __builtin_shufflevector(low, high, 0, 1, 4, 5);
}

inline Wide madd(Wide a, Wide b, Wide c) {
#ifdef __wasm_relaxed_simd__
  return __builtin_wasm_relaxed_madd_f64x2(a, b, c);
#else
  return a * b + c;
#endif
}

// Adding this rounds a double below 2^51 to an integer, which it leaves in the low bits of the sum.
inline constexpr double kWideRounder = 0x1.8p52;

// The low 32 bits of each of four doubles.
inline IVec low_words(Wide low, Wide high) {
  return __builtin_shufflevector(std::bit_cast<IVec>(low), std::bit_cast<IVec>(high), 0, 2, 4, 6);
}

inline Wide floor(Wide x) { return __builtin_wasm_floor_f64x2(x); }
inline Wide sqrt(Wide x) { return __builtin_wasm_sqrt_f64x2(x); }

}  // namespace wasmgrad
