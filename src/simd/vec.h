// Four-lane vectors. They are the compiler's own, so operators work lane by lane, a scalar is
// splatted where a vector is expected, and a comparison gives an IVec of all-ones or zero lanes.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <limits>

namespace wasmgrad {

inline constexpr int kLanes = 4;

inline constexpr float kInfinity = std::numeric_limits<float>::infinity();
inline constexpr float kNaN = std::numeric_limits<float>::quiet_NaN();

using Vec = float __attribute__((ext_vector_type(kLanes)));
using IVec = int32_t __attribute__((ext_vector_type(kLanes)));
using UVec = uint32_t __attribute__((ext_vector_type(kLanes)));
using ByteVec = uint8_t __attribute__((ext_vector_type(16)));

// Loads and stores need no alignment.
template <typename V = Vec>
inline V load(const void* source) {
  V value;
  std::memcpy(&value, source, sizeof(V));
  return value;
}

template <typename V>
inline void store(void* target, V value) {
  std::memcpy(target, &value, sizeof(V));
}

// Stores the first min(count, kLanes) lanes, for count > 0. A load needs no such care: see
// kOverreadBytes.
template <typename T, typename V>
inline void store_first(T* target, V value, int count) {
  if (count >= kLanes) return store(target, value);
  target[0] = value[0];
  if (count > 1) target[1] = value[1];
  if (count > 2) target[2] = value[2];
}

// The mask of the first `count` lanes, for the tail of a loop.
inline IVec first_lanes(int count) { return IVec{0, 1, 2, 3} < count; }

inline IVec bits_of(Vec x) { return std::bit_cast<IVec>(x); }
inline Vec from_bits(IVec x) { return std::bit_cast<Vec>(x); }
inline Vec to_float(IVec x) { return __builtin_convertvector(x, Vec); }
// These round towards zero and saturate. NaN gives 0.
inline IVec to_int(Vec x) { return __builtin_wasm_trunc_saturate_s_i32x4_f32x4(x); }
inline int saturate_to_int(double x) { return __builtin_wasm_trunc_saturate_s_i32_f64(x); }

// a * b + c, rounded once where the engine can. This is all that we take from relaxed SIMD.
inline Vec madd(Vec a, Vec b, Vec c) {
#ifdef __wasm_relaxed_simd__
  return __builtin_wasm_relaxed_madd_f32x4(a, b, c);
#else
  return a * b + c;
#endif
}

inline IVec select(IVec mask, IVec yes, IVec no) { return __builtin_wasm_bitselect(yes, no, mask); }
inline Vec select(IVec mask, Vec yes, Vec no) {
  return from_bits(select(mask, bits_of(yes), bits_of(no)));
}
// x where the mask is set, and zero elsewhere.
inline Vec keep(IVec mask, Vec x) { return from_bits(mask & bits_of(x)); }
inline bool any(IVec mask) { return __builtin_wasm_bitmask_i32x4(mask) != 0; }

// One bit for each lane of two masks, with the first lane of `low` in the lowest bit.
inline unsigned mask_bits(IVec low, IVec high) {
  return __builtin_wasm_bitmask_i16x8(__builtin_wasm_narrow_s_i16x8_i32x4(low, high));
}

// One byte for each lane of four masks: 1 where the lane is set, and 0 elsewhere.
inline ByteVec mask_bytes(IVec a, IVec b, IVec c, IVec d) {
  const auto low = __builtin_wasm_narrow_s_i16x8_i32x4(a, b);
  const auto high = __builtin_wasm_narrow_s_i16x8_i32x4(c, d);
  return -std::bit_cast<ByteVec>(__builtin_wasm_narrow_s_i8x16_i16x8(low, high));
}

// Each is one instruction. If either lane is NaN they return x, so a NaN in x propagates, and a NaN
// in the bound is skipped.
inline Vec at_least(Vec x, Vec bound) { return __builtin_wasm_pmax_f32x4(x, bound); }
inline Vec at_most(Vec x, Vec bound) { return __builtin_wasm_pmin_f32x4(x, bound); }

inline Vec abs(Vec x) { return __builtin_elementwise_abs(x); }
inline IVec abs(IVec x) { return __builtin_wasm_abs_i32x4(x); }
inline Vec floor(Vec x) { return __builtin_wasm_floor_f32x4(x); }
inline Vec ceil(Vec x) { return __builtin_wasm_ceil_f32x4(x); }
inline Vec round_half_to_even(Vec x) { return __builtin_wasm_nearest_f32x4(x); }
inline Vec sqrt(Vec x) { return __builtin_wasm_sqrt_f32x4(x); }
inline IVec is_nan(Vec x) { return x != x; }  // NOLINT(misc-redundant-expression)

inline float sum_lanes(Vec x) { return (x[0] + x[1]) + (x[2] + x[3]); }

// Transposes the 4x4 matrix whose rows are a, b, c and d.
inline void transpose(Vec& a, Vec& b, Vec& c, Vec& d) {
  const Vec ab_low = __builtin_shufflevector(a, b, 0, 4, 1, 5);
  const Vec ab_high = __builtin_shufflevector(a, b, 2, 6, 3, 7);
  const Vec cd_low = __builtin_shufflevector(c, d, 0, 4, 1, 5);
  const Vec cd_high = __builtin_shufflevector(c, d, 2, 6, 3, 7);
  a = __builtin_shufflevector(ab_low, cd_low, 0, 1, 4, 5);
  b = __builtin_shufflevector(ab_low, cd_low, 2, 3, 6, 7);
  c = __builtin_shufflevector(ab_high, cd_high, 0, 1, 4, 5);
  d = __builtin_shufflevector(ab_high, cd_high, 2, 3, 6, 7);
}

}  // namespace wasmgrad
