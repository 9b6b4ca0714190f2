// Reduces a row of values to one, such as their sum or their maximum.
#pragma once

#include <algorithm>
#include <array>
#include <bit>

#include "simd/vec.h"

namespace wasmgrad {

// The first `count` lanes of x, and `filler` in the others.
template <typename V>
inline V first_or(int count, V x, V filler) {
  return std::bit_cast<V>(
      select(first_lanes(count), std::bit_cast<IVec>(x), std::bit_cast<IVec>(filler)));
}

// Combines the four lanes, and gives the result in each of them.
template <typename V>
[[gnu::always_inline]] inline V fold_lanes(V x, auto combine) {
  x = combine(x, x.zwxy);
  return combine(x, x.yxwz);
}

// Combines term(i, lanes) for i = 0, 4, 8 and so on, and gives the result in every lane. A term is
// the vector that starts at element i, of which at most `lanes` lanes lie in the row.
//
// There are kChains running values, 2 or 4, so that an instruction need not wait for the one
// before.
template <int kChains, typename V>
[[gnu::always_inline]] inline V fold_row(int length, V identity, auto combine, const auto& term) {
  static_assert(kChains == 2 || kChains == 4);
  constexpr int kStep = 4 * kLanes;
  // Each stretch of this length is folded on its own, so that a long sum keeps its digits.
  constexpr int kStretch = 2048;
  const int whole = length / kStep * kStep;
  V total = identity;
  for (int i = 0; i < whole;) {
    std::array<V, 4> chains = {identity, identity, identity, identity};
#pragma clang loop unroll(disable)
    for (const int end = std::min(whole, i + kStretch); i < end; i += kStep) {
#pragma clang loop unroll(full)
      for (int v = 0; v < 4; ++v) {
        V& chain = chains[v % kChains];
        [[clang::always_inline]] chain = combine(chain, term(i + v * kLanes, kLanes));
      }
    }
    const V pair = combine(chains[0], chains[1]);
    total = combine(total, kChains == 2 ? pair : combine(pair, combine(chains[2], chains[3])));
  }
#pragma clang loop unroll(disable)
  for (int i = whole; i < length; i += kLanes) {
    [[clang::always_inline]] total =
        combine(total, first_or(length - i, term(i, length - i), identity));
  }
  return fold_lanes(total, combine);
}

}  // namespace wasmgrad
