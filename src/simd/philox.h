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
  // LLVM would widen a constant b outside the loop. That leaves a 64-bit multiplication, for which
  // x86 needs three of its own.
  asm volatile("" : "+r"(b));
  const auto x = std::bit_cast<v128_t>(a);
  const auto y = std::bit_cast<v128_t>(b);
  const auto first = std::bit_cast<UVec>(wasm_u64x2_extmul_low_u32x4(x, y));
  const auto second = std::bit_cast<UVec>(wasm_u64x2_extmul_high_u32x4(x, y));
  return {__builtin_shufflevector(first, second, 1, 3, 5, 7), a * b};
}

// Turns counters into random blocks, under the key. Each round waits for the one before, so two
// sets of blocks run side by side.
inline void philox(std::array<PhiloxBlocks, 2>& sets, std::array<uint32_t, 2> key) {
  constexpr int kRounds = 10;
  // They are read from memory, because V8 would rebuild a literal vector in every round.
  static const volatile uint32_t words[] = {0xd2511f53, 0xcd9e8d57};
  const UVec multipliers[] = {uint32_t{words[0]}, uint32_t{words[1]}};
#pragma clang loop unroll(disable)
  for (int round = 0; round < kRounds; ++round) {
#pragma clang loop unroll(full)
    for (PhiloxBlocks& block : sets) {
      const auto [high0, low0] = multiply_wide(block[0], multipliers[0]);
      const auto [high1, low1] = multiply_wide(block[2], multipliers[1]);
      block = {high1 ^ block[1] ^ key[0], low1, high0 ^ block[3] ^ key[1], low0};
    }
    key[0] += 0x9e3779b9;
    key[1] += 0xbb67ae85;
  }
}

}  // namespace wasmgrad
