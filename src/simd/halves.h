// Vectors of eight 16-bit lanes, and their ways into and out of 32-bit lanes.
#pragma once

#include <wasm_simd128.h>

#include "simd/vec.h"

namespace wasmgrad {

inline constexpr int kHalfLanes = 2 * kLanes;

using HalfVec = int16_t __attribute__((ext_vector_type(kHalfLanes)));

// Eight signed bytes.
inline HalfVec load_bytes(const void* source) {
  return std::bit_cast<HalfVec>(wasm_i16x8_load8x8(source));
}

// The first or the last four lanes, each as the upper half of a 32-bit lane whose lower half is
// zero. That is one instruction, where a sign extension of the last four takes two on x86.
inline IVec first_as_upper(HalfVec x) {
  return wasm_i16x8_shuffle(IVec(0), std::bit_cast<v128_t>(x), 0, 8, 1, 9, 2, 10, 3, 11);
}
inline IVec last_as_upper(HalfVec x) {
  return wasm_i16x8_shuffle(IVec(0), std::bit_cast<v128_t>(x), 4, 12, 5, 13, 6, 14, 7, 15);
}

// Stores the first min(count, kLanes) lanes, each narrowed to a T that can hold it.
template <typename T>
inline void store_narrowed(T* target, IVec x, int count) {
  using Narrow = T __attribute__((ext_vector_type(kLanes)));
  store_first(target, __builtin_convertvector(x, Narrow), count);
}

}  // namespace wasmgrad
