#pragma once

#include <bit>
#include <cstdint>

#include "simd/vec.h"

namespace wasmgrad {

// Bit i is set if byte i is not zero.
inline uint32_t nonzero_bits(ByteVec bytes) {
  using SignedBytes = signed char __attribute__((vector_size(sizeof(ByteVec))));
  return __builtin_wasm_bitmask_i8x16(std::bit_cast<SignedBytes>(bytes != 0));
}

}  // namespace wasmgrad
