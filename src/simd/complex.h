// Complex numbers, one at a time and four at a time.
#pragma once

#include "simd/vec.h"

namespace wasmgrad {

// An element of a complex64 tensor.
struct Complex {
  float re;
  float im;
};

// Four complex numbers, with the real parts in one vector and the imaginary parts in another.
struct ComplexVec {
  Vec re;
  Vec im;

  static ComplexVec splat(Complex z) { return {Vec(z.re), Vec(z.im)}; }

  Complex lane(int index) const { return {re[index], im[index]}; }

  ComplexVec operator+(ComplexVec z) const { return {re + z.re, im + z.im}; }
  ComplexVec operator-(ComplexVec z) const { return {re - z.re, im - z.im}; }
  ComplexVec operator*(float scale) const { return {re * scale, im * scale}; }
  ComplexVec operator*(ComplexVec z) const {
    return {re * z.re - im * z.im, madd(re, z.im, im * z.re)};
  }
  ComplexVec plus_i_times(ComplexVec z) const { return {re - z.im, im + z.re}; }
  ComplexVec minus_i_times(ComplexVec z) const { return {re + z.im, im - z.re}; }
};

// Four complex numbers as they lie in memory, where the real and imaginary parts alternate. It
// spares the shuffles of a function that treats both parts alike.
using InterleavedComplex = float __attribute__((ext_vector_type(2 * kLanes)));

// These move four consecutive elements.
template <>
inline ComplexVec load<ComplexVec>(const void* source) {
  const Vec low = load(source);
  const Vec high = load(static_cast<const Complex*>(source) + 2);
  return {__builtin_shufflevector(low, high, 0, 2, 4, 6),
          __builtin_shufflevector(low, high, 1, 3, 5, 7)};
}

inline void store(void* target, ComplexVec z) {
  store(target, __builtin_shufflevector(z.re, z.im, 0, 4, 1, 5));
  store(static_cast<Complex*>(target) + 2, __builtin_shufflevector(z.re, z.im, 2, 6, 3, 7));
}

}  // namespace wasmgrad
