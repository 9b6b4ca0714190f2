// The only file that includes xsimd, which is slow to compile.
#include <numbers>
#include <xsimd/xsimd.hpp>

#include "simd/math.h"
#include "simd/trigonometry.h"

namespace wasmgrad {
namespace {

using Batch = xsimd::batch<float, xsimd::wasm>;

Batch to_batch(Vec x) { return std::bit_cast<v128_t>(x); }
Vec from_batch(Batch x) { return std::bit_cast<Vec>(x.data); }

}  // namespace

[[gnu::flatten]] Vec asin(Vec x) { return from_batch(xsimd::asin(to_batch(x))); }
[[gnu::flatten]] Vec acos(Vec x) { return from_batch(xsimd::acos(to_batch(x))); }
[[gnu::flatten]] Vec atan(Vec x) { return from_batch(xsimd::atan(to_batch(x))); }

Vec atan2(Vec y, Vec x) {
  const Vec rise = abs(y);
  const Vec run = abs(x);
  // Equal sides are a special case, because 0/0 and inf/inf are NaN.
  const Vec angle = atan(select(rise == run, keep(rise != 0, 1), rise / run));
  return times_sign(select(bits_of(x) < 0, std::numbers::pi_v<float> - angle, angle), y);
}

}  // namespace wasmgrad
