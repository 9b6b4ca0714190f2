// The Stockham algorithm: each pass goes from one array to another, so no reordering is needed.
// Exchanging the real and imaginary parts before and after a transform gives the inverse one.
#include "kernels/spectral/smooth_fft.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <utility>

#include "core/shape.h"

namespace wasmgrad {
namespace {

// From this length on, one row can fill the lanes with its four interleaved quarters.
constexpr int kShortestQuartered = kLanes * kLanes;

// Each butterfly is the transform of its own length, in place.
[[gnu::always_inline]] inline void butterfly(std::array<ComplexVec, 2>& z) {
  z = {z[0] + z[1], z[0] - z[1]};
}

[[gnu::always_inline]] inline void butterfly(std::array<ComplexVec, 3>& z) {
  const ComplexVec sum = z[1] + z[2];
  const ComplexVec even = z[0] - sum * 0.5F;
  const ComplexVec odd = (z[1] - z[2]) * (std::numbers::sqrt3_v<float> / 2);
  z = {z[0] + sum, even.minus_i_times(odd), even.plus_i_times(odd)};
}

[[gnu::always_inline]] inline void butterfly(std::array<ComplexVec, 4>& z) {
  const ComplexVec even_sum = z[0] + z[2];
  const ComplexVec even_difference = z[0] - z[2];
  const ComplexVec odd_sum = z[1] + z[3];
  const ComplexVec odd_difference = z[1] - z[3];
  z = {even_sum + odd_sum, even_difference.minus_i_times(odd_difference), even_sum - odd_sum,
       even_difference.plus_i_times(odd_difference)};
}

[[gnu::always_inline]] inline void butterfly(std::array<ComplexVec, 5>& z) {
  // The cosines and sines of one fifth and two fifths of a turn.
  constexpr float kCos1 = 0.30901699437494742F;
  constexpr float kCos2 = -0.80901699437494742F;
  constexpr float kSin1 = 0.95105651629515357F;
  constexpr float kSin2 = 0.58778525229247313F;
  const ComplexVec sum1 = z[1] + z[4];
  const ComplexVec sum2 = z[2] + z[3];
  const ComplexVec difference1 = z[1] - z[4];
  const ComplexVec difference2 = z[2] - z[3];
  const ComplexVec even1 = z[0] + sum1 * kCos1 + sum2 * kCos2;
  const ComplexVec even2 = z[0] + sum1 * kCos2 + sum2 * kCos1;
  const ComplexVec odd1 = difference1 * kSin1 + difference2 * kSin2;
  const ComplexVec odd2 = difference1 * kSin2 - difference2 * kSin1;
  z = {z[0] + sum1 + sum2, even1.minus_i_times(odd1), even2.minus_i_times(odd2),
       even2.plus_i_times(odd2), even1.plus_i_times(odd1)};
}

// Splits each of `count` interleaved transforms of length kRadix * `rest` into kRadix of length
// `rest`. roots[root_step] is the first root of unity of the longer length.
template <int kRadix>
void run_pass(ComplexVec* target, const ComplexVec* source, int count, int rest,
              const Complex* roots, int root_step) {
  const int distance = count * rest;
  for (int position = 0; position < rest; ++position, target += (kRadix - 1) * count) {
    std::array<ComplexVec, kRadix> twiddles;
#pragma unroll
    for (int k = 1; k < kRadix; ++k)
      twiddles[k] = ComplexVec::splat(roots[position * k * root_step]);
    for (const ComplexVec* end = source + count; source < end; ++source, ++target) {
      std::array<ComplexVec, kRadix> z;
#pragma unroll
      for (int k = 0; k < kRadix; ++k) z[k] = source[k * distance];
      butterfly(z);
      if (position > 0) {
#pragma unroll
        for (int k = 1; k < kRadix; ++k) z[k] = z[k] * twiddles[k];
      }
#pragma unroll
      for (int k = 0; k < kRadix; ++k) target[k * count] = z[k];
    }
  }
}

ComplexVec on_entry(ComplexVec z, bool inverse) { return inverse ? ComplexVec{z.im, z.re} : z; }

ComplexVec on_exit(ComplexVec z, bool inverse, float length) {
  return inverse ? ComplexVec{z.im / length, z.re / length} : z;
}

}  // namespace

Scratch<Complex> roots_of_unity(int n) {
  // Each root is a coarse root times a fine one. Both come from repeated multiplication in double
  // precision, whose error stays far below that of a float.
  constexpr int kFine = 64;
  struct Root {
    double re;
    double im;
    Root operator*(Root z) const { return {re * z.re - im * z.im, re * z.im + im * z.re}; }
  };
  const auto root = [&](int k) {
    const double angle = -2 * std::numbers::pi * (k % n) / n;
    return Root{std::cos(angle), std::sin(angle)};
  };
  const Root fine_step = root(1);
  const Root coarse_step = root(kFine);
  std::array<Root, kFine> fine;
  fine[0] = {1, 0};
  for (int k = 1; k < std::min(n, kFine); ++k) fine[k] = fine[k - 1] * fine_step;

  Scratch<Complex> roots(n);
  Root coarse{1, 0};
  for (int k = 0; k < n; ++k) {
    if (k > 0 && k % kFine == 0) coarse = coarse * coarse_step;
    const Root value = coarse * fine[k % kFine];
    roots[k] = {static_cast<float>(value.re), static_cast<float>(value.im)};
  }
  return roots;
}

bool SmoothFft::supports(int length) {
  for (const int prime : {2, 3, 5}) {
    while (length % prime == 0) length /= prime;
  }
  return length == 1;
}

int SmoothFft::fast_length(int64_t least) {
  int64_t best = INT64_MAX;
  // Each of these is a multiple of 4 with no prime factor above 5, and stays so when it is doubled.
  for (int64_t length : {16, 20, 24, 36, 60, 100}) {
    while (length < least) length *= 2;
    best = std::min(best, length);
  }
  return checked_dimension(best);
}

SmoothFft::SmoothFft(int length)
    : length_(length),
      lane_length_(length % kLanes == 0 && length >= kShortestQuartered ? length / kLanes : length),
      roots_(roots_of_unity(length)) {
  if (lane_length_ == length_) return;
  quarter_twiddles_ = Scratch<ComplexVec>(lane_length_);
  for (int k = 0; k < lane_length_; ++k) {
    const std::array roots{roots_[0], roots_[k], roots_[2 * k], roots_[3 * k]};
    quarter_twiddles_[k] = load<ComplexVec>(roots.data());
  }
}

const ComplexVec* SmoothFft::transform_lanes(ComplexVec* work) const {
  ComplexVec* source = work;
  ComplexVec* target = work + lane_length_;
  for (int rest = lane_length_, count = 1; rest > 1; std::swap(source, target)) {
    const int root_step = length_ / rest;
    const auto split = [&](int radix, auto* pass) {
      if (rest % radix != 0) return false;
      rest /= radix;
      pass(target, source, count, rest, roots_.data(), root_step);
      count *= radix;
      return true;
    };
    if (!split(4, run_pass<4>) && !split(2, run_pass<2>) && !split(3, run_pass<3>)) {
      split(5, run_pass<5>);
    }
  }
  return source;
}

void SmoothFft::run(Complex* target, const Complex* source, int rows, bool inverse,
                    ComplexVec* work) const {
  if (lane_length_ == length_) return run_rows(target, source, rows, inverse, work);
  run_quarters(target, source, inverse, work);
}

void SmoothFft::run_rows(Complex* target, const Complex* source, int rows, bool inverse,
                         ComplexVec* work) const {
  // Spare lanes repeat the last row.
  std::array<int, kLanes> starts;
  for (int lane = 0; lane < kLanes; ++lane) starts[lane] = std::min(lane, rows - 1) * length_;
  for (int k = 0; k < length_; ++k) {
    ComplexVec column;
#pragma unroll
    for (int lane = 0; lane < kLanes; ++lane) {
      column.re[lane] = source[starts[lane] + k].re;
      column.im[lane] = source[starts[lane] + k].im;
    }
    work[k] = on_entry(column, inverse);
  }
  const ComplexVec* result = transform_lanes(work);
  for (int k = 0; k < length_; ++k) {
    const ComplexVec column = on_exit(result[k], inverse, static_cast<float>(length_));
#pragma unroll
    for (int lane = 0; lane < kLanes; ++lane) target[starts[lane] + k] = column.lane(lane);
  }
}

// Lane l transforms the elements l, l + 4, ... of the row. One more butterfly, across the lanes,
// then gives the elements k, k + length / 4, ... of the result.
void SmoothFft::run_quarters(Complex* target, const Complex* source, bool inverse,
                             ComplexVec* work) const {
  for (int k = 0; k < lane_length_; ++k) {
    work[k] = on_entry(load<ComplexVec>(source + kLanes * k), inverse);
  }
  const ComplexVec* quarters = transform_lanes(work);
  for (int next = 0; next < lane_length_; next += kLanes) {
    const int k = std::min(next, lane_length_ - kLanes);
    std::array<ComplexVec, kLanes> z;
#pragma unroll
    for (int i = 0; i < kLanes; ++i) z[i] = quarters[k + i] * quarter_twiddles_[k + i];
    transpose(z[0].re, z[1].re, z[2].re, z[3].re);
    transpose(z[0].im, z[1].im, z[2].im, z[3].im);
    butterfly(z);
#pragma unroll
    for (int i = 0; i < kLanes; ++i) {
      store(target + i * lane_length_ + k, on_exit(z[i], inverse, static_cast<float>(length_)));
    }
  }
}

}  // namespace wasmgrad
