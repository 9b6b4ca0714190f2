// Two vectors that lie side by side. V8's revectorizer runs a loop on these with 256-bit
// instructions, if no store comes between the two loads of a pair: see docs/performance.md.
#pragma once

#include "linalg/scheduling.h"
#include "simd/vec.h"

namespace wasmgrad::attention {

inline constexpr int kPairLanes = 2 * kLanes;

struct VecPair {
  Vec low;
  Vec high;
};

[[gnu::always_inline]] inline VecPair load_pair(const float* source) {
  VecPair x{load(source), load(source + kLanes)};
  pin(x.low);
  pin(x.high);
  return x;
}

[[gnu::always_inline]] inline void store_pair(float* target, const VecPair& x) {
  store(target, x.low);
  store(target + kLanes, x.high);
}

// Calls a function of vectors on each half.
[[gnu::always_inline]] inline VecPair each(const auto& function, const auto&... pairs) {
  return {function(pairs.low...), function(pairs.high...)};
}

[[gnu::always_inline]] inline VecPair operator+(const VecPair& a, const VecPair& b) {
  return {a.low + b.low, a.high + b.high};
}
[[gnu::always_inline]] inline VecPair operator-(const VecPair& a, const VecPair& b) {
  return {a.low - b.low, a.high - b.high};
}
[[gnu::always_inline]] inline VecPair operator*(const VecPair& a, const VecPair& b) {
  return {a.low * b.low, a.high * b.high};
}

}  // namespace wasmgrad::attention
