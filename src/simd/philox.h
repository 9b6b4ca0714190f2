// The counter-based generator Philox4x32-10, on four counters at once. See Salmon, Moraes, Dror and
// Shaw, "Parallel random numbers: as easy as 1, 2, 3" (SC 2011).
#pragma once

#include <wasm_simd128.h>

#include <array>

#include "simd/vec.h"

namespace wasmgrad {

// Lane i of the four vectors is one 128-bit block.
using PhiloxBlocks = std::array<UVec, 4>;

// The high and the low words of the lanes' 64-bit products.
inline std::array<UVec, 2> multiply_wide(UVec a, UVec b) {
  const auto x = std::bit_cast<v128_t>(a);
  const auto y = std::bit_cast<v128_t>(b);
  const auto first = std::bit_cast<UVec>(wasm_u64x2_extmul_low_u32x4(x, y));
  const auto second = std::bit_cast<UVec>(wasm_u64x2_extmul_high_u32x4(x, y));
  return {__builtin_shufflevector(first, second, 1, 3, 5, 7), a * b};
}

// The random blocks for these counters, under the key.
inline PhiloxBlocks philox(PhiloxBlocks block, std::array<uint32_t, 2> key) {
  constexpr int kRounds = 10;
  const UVec multipliers[] = {0xd2511f53, 0xcd9e8d57};
  const UVec key_steps[] = {0x9e3779b9, 0xbb67ae85};
  UVec keys[] = {key[0], key[1]};
#pragma clang loop unroll(disable)
  for (int round = 0; round < kRounds; ++round) {
    const auto [high0, low0] = multiply_wide(block[0], multipliers[0]);
    const auto [high1, low1] = multiply_wide(block[2], multipliers[1]);
    block = {high1 ^ block[1] ^ keys[0], low1, high0 ^ block[3] ^ keys[1], low0};
    keys[0] += key_steps[0];
    keys[1] += key_steps[1];
  }
  return block;
}

}  // namespace wasmgrad
