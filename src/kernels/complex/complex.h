// complex64 in elementwise loops.
#pragma once

#include "core/map.h"

namespace wasmgrad {

// Four complex numbers as they lie in memory: each vector is (real, imaginary, real, imaginary).
struct Complexes {
  Vec low;
  Vec high;

  static Complexes from_parts(Vec real, Vec imag) {
    return {__builtin_shufflevector(real, imag, 0, 4, 1, 5),
            __builtin_shufflevector(real, imag, 2, 6, 3, 7)};
  }
  Vec real() const { return __builtin_shufflevector(low, high, 0, 2, 4, 6); }
  Vec imag() const { return __builtin_shufflevector(low, high, 1, 3, 5, 7); }
};

// kMapped, for a function that returns Complexes.
template <auto kFunction, int kCycles = 16>
inline constexpr MapFunction kMappedComplex = {kMapped<kFunction>.loop, DType::kComplex64, kCycles};

// Converts among all numeric dtypes. From complex64 it takes the real part.
Tensor cast(const Tensor& x, DType dtype);

}  // namespace wasmgrad
