#pragma once

#include "simd/vec.h"

namespace wasmgrad {

// An element of a complex64 tensor.
struct Complex {
  float re;
  float im;
};

// Four complex numbers, with the real parts in one vector and the imaginary parts in another.
struct Complex4 {
  Vec re;
  Vec im;

  static Complex4 splat(Complex z) { return {Vec(z.re), Vec(z.im)}; }

  // These move four consecutive elements.
  static Complex4 read(const Complex* source) {
    const Vec low = load(source);
    const Vec high = load(source + 2);
    return {__builtin_shufflevector(low, high, 0, 2, 4, 6),
            __builtin_shufflevector(low, high, 1, 3, 5, 7)};
  }
  void write(Complex* target) const {
    store(target, __builtin_shufflevector(re, im, 0, 4, 1, 5));
    store(target + 2, __builtin_shufflevector(re, im, 2, 6, 3, 7));
  }

  Complex lane(int index) const { return {re[index], im[index]}; }

  Complex4 operator+(Complex4 z) const { return {re + z.re, im + z.im}; }
  Complex4 operator-(Complex4 z) const { return {re - z.re, im - z.im}; }
  Complex4 operator*(float scale) const { return {re * scale, im * scale}; }
  Complex4 operator*(Complex4 z) const {
    return {re * z.re - im * z.im, madd(re, z.im, im * z.re)};
  }
  Complex4 plus_i_times(Complex4 z) const { return {re - z.im, im + z.re}; }
  Complex4 minus_i_times(Complex4 z) const { return {re + z.im, im - z.re}; }
};

}  // namespace wasmgrad
