// The discrete Fourier transform, for lengths with no prime factor above 5.
#pragma once

#include <cstdint>

#include "core/buffer.h"
#include "simd/complex.h"

namespace wasmgrad {

// exp(-2 pi i k / n) for k in [0, n), rounded from double precision.
Scratch<Complex> roots_of_unity(int n);

// Runs four transforms at once, one in each lane. They are four rows, or, where the length allows,
// the four interleaved quarters of one row.
class SmoothFft {
 public:
  static bool supports(int length);
  // The least supported length, from `least` on, that is transformed one row at a time.
  static int fast_length(int64_t least);

  explicit SmoothFft(int length);

  int rows_at_once() const { return length_ == lane_length_ ? kLanes : 1; }
  int64_t work_size() const { return 2 * int64_t{lane_length_}; }

  // Transforms up to rows_at_once() consecutive rows, in place if need be. The inverse transform
  // divides by the length.
  void run(Complex* target, const Complex* source, int rows, bool inverse, ComplexVec* work) const;

 private:
  // Transforms the first half of `work`, and returns the half that holds the result.
  const ComplexVec* transform_lanes(ComplexVec* work) const;
  void run_rows(Complex* target, const Complex* source, int rows, bool inverse,
                ComplexVec* work) const;
  void run_quarters(Complex* target, const Complex* source, bool inverse, ComplexVec* work) const;

  int length_;
  int lane_length_;
  Scratch<Complex> roots_;
  Scratch<ComplexVec> quarter_twiddles_;  // Lane l of element k is root l * k.
};

}  // namespace wasmgrad
