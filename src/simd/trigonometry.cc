// xsimd's sin, cos and tan choose a method by looking at all lanes, so an element's last bit would
// depend on its neighbours. These do not.
#include "simd/trigonometry.h"

#include <cmath>
#include <numbers>

#include "simd/math.h"
#include "simd/wide.h"

namespace wasmgrad {
namespace {

// Up to here, the count of quarter turns times kQuarterTurnHigh is exact.
constexpr float kMaxReducible = 0x1p27F;
constexpr double kQuarterTurnHigh = 0x1.921fb5p0;
constexpr double kQuarterTurnLow = 1.5893254773528197e-8;  // pi/2 - kQuarterTurnHigh

// x = quarters * pi/2 + r, with |r| <= pi/4.
struct Reduced {
  UVec quarters;
  Vec sin_r;
  Vec cos_r;

  IVec is_odd() const { return std::bit_cast<IVec>(quarters << 31) >> 31; }
};

[[gnu::always_inline]] inline Reduced reduce(Vec x) {
  const auto rounded = [](Wide angle) { return madd(angle, 2 / std::numbers::pi, kWideRounder); };
  const Vec r = in_double(
      [&](Wide angle) {
        const Wide n = rounded(angle) - kWideRounder;
        return madd(n, -kQuarterTurnLow, madd(n, -kQuarterTurnHigh, angle));
      },
      x);
  const Vec z = r * r;
  return {std::bit_cast<UVec>(low_words(rounded(widen_low(x)), rounded(widen_high(x)))),
          madd(r * z, polynomial<-0.166666552F, 0.00833215564F, -0.00019514632F>(z), r),
          polynomial<1.0F, -0.5F, 0.0416666195F, -0.00138866727F, 2.43827217e-05F>(z)};
}

// The C library reduces the rare huge angles, one lane at a time.
[[gnu::noinline]] Vec recompute_huge_angles(Vec y, Vec x, double (*function)(double)) {
  for (int lane = 0; lane < kLanes; ++lane) {
    if (std::abs(x[lane]) > kMaxReducible) y[lane] = static_cast<float>(function(x[lane]));
  }
  return y;
}

Vec with_huge_angles(Vec y, Vec x, double (*function)(double)) {
  return any(abs(x) > kMaxReducible) ? recompute_huge_angles(y, x, function) : y;
}

}  // namespace

Vec sin(Vec x) {
  const Reduced angle = reduce(abs(x));
  const Vec y = select(angle.is_odd(), angle.cos_r, angle.sin_r);
  return with_huge_angles(times_sign(times_sign(y, std::bit_cast<Vec>(angle.quarters << 30)), x), x,
                          ::sin);
}

Vec cos(Vec x) {
  const Reduced angle = reduce(x);
  const Vec y = select(angle.is_odd(), angle.sin_r, angle.cos_r);
  return with_huge_angles(times_sign(y, std::bit_cast<Vec>((angle.quarters + 1) << 30)), x, ::cos);
}

Vec tan(Vec x) {
  const Reduced angle = reduce(abs(x));
  const IVec odd = angle.is_odd();
  const Vec y = select(odd, -angle.cos_r, angle.sin_r) / select(odd, angle.sin_r, angle.cos_r);
  return with_huge_angles(times_sign(y, x), x,
                          [](double huge) { return ::sin(huge) / ::cos(huge); });
}

}  // namespace wasmgrad
