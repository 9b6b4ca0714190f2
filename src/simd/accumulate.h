// Loops that add into an array. Their tails are scalar, so that sums into neighbouring short pixels
// never load a vector across two recent stores, which stalls.
#pragma once

#include <concepts>

#include "simd/vec.h"

namespace wasmgrad {

// Adds term(i) to the four values from target[i] on. The term is a vector, and may read past the
// end.
template <typename T>
[[gnu::always_inline]] inline void add_to(T* target, int count,
                                          const std::invocable<int> auto& term) {
  using V = decltype(term(0));
  int i = 0;
#pragma clang loop unroll(disable)
  for (; i + kLanes <= count; i += kLanes) store(target + i, load<V>(target + i) + term(i));
  if (i >= count) return;
  const V last = term(i);
  target[i] += last[0];
  if (count - i > 1) target[i + 1] += last[1];
  if (count - i > 2) target[i + 2] += last[2];
}

// target += source. It works from the front, so `source` may lie later in `target`.
[[gnu::always_inline]] inline void add_to(float* target, int count, const float* source) {
  add_to(target, count, [=](int i) { return load(source + i); });
}

// target += weight * source, with a multiply-add.
inline void add_scaled(float* target, const float* source, float weight, int count) {
  int i = 0;
#pragma clang loop unroll(disable)
  for (; i <= count - kLanes; i += kLanes) {
    store(target + i, madd(load(source + i), weight, load(target + i)));
  }
#pragma clang loop unroll(disable) vectorize(disable)
  for (; i < count; ++i) target[i] += weight * source[i];
}

}  // namespace wasmgrad
