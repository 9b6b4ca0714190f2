// Vector constants for long formulas. V8 rebuilds a literal vector with three instructions in every
// round of a loop, while a constant in memory takes one load.
#pragma once

#include <type_traits>

#include "simd/vec.h"
#include "simd/wide.h"

namespace wasmgrad {
namespace constant_detail {

// It is never written. If it were const, the compiler would turn it back into a literal.
template <auto kValue>
inline auto stored = kValue;

}  // namespace constant_detail

template <auto kValue, typename V = Vec>
[[gnu::always_inline]] inline V constant() {
  static_assert(std::is_floating_point_v<decltype(kValue)>);
  return constant_detail::stored<kValue>;
}

// kLowest + kHigher[0] x + kHigher[1] x^2 + ...
template <auto kLowest, auto... kHigher, typename V>
[[gnu::always_inline]] inline V polynomial(V x) {
  if constexpr (sizeof...(kHigher) == 0) {
    return constant<kLowest, V>();
  } else {
    return madd(polynomial<kHigher...>(x), x, constant<kLowest, V>());
  }
}

}  // namespace wasmgrad
