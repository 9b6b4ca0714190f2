// Sums that are built by adding into an array, term by term, as the gradient of a resampling is.
#pragma once

#include <cstdint>
#include <type_traits>

#include "core/tensor.h"
#include "simd/accumulate.h"
#include "simd/wide.h"

namespace wasmgrad {

// A running float32 sum of this many terms has a relative error of a few millionths at most.
inline constexpr int kMaxFloatTerms = 128;

// target += weight * source, in double precision.
template <typename T>
inline void add_scaled(double* target, const T* source, double weight, int count) {
  const auto add_pair = [=](int i) {
    Wide pair = load<Wide>(source + i);
    if constexpr (std::is_same_v<T, float>) pair = widen_low(load(source + i));
    store(target + i, madd(pair, Wide(weight), load<Wide>(target + i)));
  };
  int i = 0;
#pragma clang loop unroll(disable)
  for (; i <= count - 4; i += 4) {
    add_pair(i);
    add_pair(i + 2);
  }
#pragma clang loop unroll(disable) vectorize(disable)
  for (; i < count; ++i) target[i] += weight * source[i];
}

Scratch<double> zeroed_doubles(int count);
Tensor rounded_to_float(const double* values, const Shape& shape);

// Calls add(sums) with zeros of the given shape, and returns what they have become. They are
// doubles if one of them may receive more than kMaxFloatTerms terms, and otherwise floats.
[[gnu::always_inline]] inline Tensor accumulate(const Shape& shape, int64_t max_terms,
                                                const auto& add) {
  if (max_terms > kMaxFloatTerms) {
    const Scratch<double> sums = zeroed_doubles(checked_size(shape));
    add(sums.data());
    return rounded_to_float(sums.data(), shape);
  }
  Tensor sums = Tensor::zeros(DType::kFloat32, shape);
  add(sums.mutable_data());
  return sums;
}

}  // namespace wasmgrad
