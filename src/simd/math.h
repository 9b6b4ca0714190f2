// Exponentials, logarithms and their relatives, over the whole range of float32: infinities, NaN
// and subnormals included. A lane's result never depends on the other lanes. The polynomials are
// minimax fits; docs/accuracy.md states the errors.
#pragma once

#include <limits>

#include "simd/constant.h"
#include "simd/vec.h"

namespace wasmgrad {

inline constexpr float kLn2 = 0.693147181F;

inline IVec sign_bit(Vec x) { return bits_of(x) & bits_of(constant<-0.0F>()); }
inline Vec minus_abs(Vec x) { return from_bits(bits_of(x) | bits_of(constant<-0.0F>())); }
// Negates the lanes of x in which `sign` has its sign bit set.
inline Vec times_sign(Vec x, Vec sign) { return from_bits(bits_of(x) ^ sign_bit(sign)); }

namespace math_detail {

inline constexpr int kFractionBits = 23;
inline constexpr int kExponentBias = 127;
// Adding this rounds a small float to an integer, which it leaves in the low bits of the sum.
inline constexpr float kRounder = 0x1.8p23F;

inline Vec with_exponent_field(UVec field) { return std::bit_cast<Vec>(field << kFractionBits); }

// e^x = 2^n (1 + excess), for |x| < 128.
struct SplitExp {
  UVec biased;  // Its low bits hold n + the bias.
  Vec excess;
};

// Without kExact, the relative error grows with |x|. That is harmless to a caller who subtracts 1
// from a tiny e^x.
template <int kBias, bool kExact = true>
[[gnu::always_inline]] inline SplitExp split_exp(Vec x) {
  constexpr float kLog2E = 1.44269504F;
  // The high part has few bits, so its product with n is exact even without a fused multiply-add.
  constexpr float kLn2High = 0.693359375F;
  constexpr float kLn2Low = -2.12194440e-4F;
  const Vec rounder = constant<kRounder + kBias>();
  const Vec rounded = madd(x, constant<kLog2E>(), rounder);
  const Vec n = rounded - rounder;
  const Vec r = kExact ? madd(n, constant<-kLn2Low>(), madd(n, constant<-kLn2High>(), x))
                       : madd(n, constant<-kLn2>(), x);
  const Vec tail =
      polynomial<0.49999997F, 0.166665435F, 0.0416672006F, 0.00836653821F, 0.00138825143F>(r);
  return {std::bit_cast<UVec>(rounded), madd(r * r, tail, r)};
}

// log(1 + f), for 1 + f in [sqrt(1/2), sqrt(2)].
[[gnu::always_inline]] inline Vec log1p_near_zero(Vec f) {
  const Vec tail = polynomial<-0.499999911F, 0.333339512F, -0.250017554F, 0.199620739F,
                              -0.16570507F, 0.149179608F, -0.143075198F, 0.0873486921F>(f);
  return madd(f * f, tail, f);
}

// x = 2^exponent * mantissa, with the mantissa in [sqrt(1/2), sqrt(2)).
struct SplitLog {
  Vec exponent;  // For zero, infinity, NaN or a negative x, this is log(x) itself.
  Vec mantissa;
};

[[gnu::always_inline]] inline SplitLog split_log(Vec x) {
  constexpr float kMinNormal = std::numeric_limits<float>::min();
  constexpr uint32_t kSqrtHalfBits = 0x3f3504f3;
  constexpr uint32_t kFractionMask = (1U << kFractionBits) - 1;
  Vec offset = 0;
  // One step of the exponent field takes infinity and NaN to the negative integers.
  const IVec stepped = std::bit_cast<IVec>(std::bit_cast<UVec>(x) + (kFractionMask + 1));
  if (any(stepped < (2 << kFractionBits))) [[unlikely]] {
    const IVec tiny = x < kMinNormal;
    offset = keep(tiny, -kFractionBits) + keep(x == kInfinity, x) + keep(x == 0, -kInfinity) +
             keep(~(x >= 0), kNaN);
    x = select(tiny, x * (1 << kFractionBits), x);
  }
  const UVec shifted = std::bit_cast<UVec>(x) - kSqrtHalfBits;
  return {to_float(std::bit_cast<IVec>(shifted) >> kFractionBits) + offset,
          std::bit_cast<Vec>((shifted & kFractionMask) + kSqrtHalfBits)};
}

}  // namespace math_detail

// 2^kPower e^x, for kPower 0 or -1. The power is applied before the result can overflow.
template <int kPower>
[[gnu::always_inline]] inline Vec scaled_exp(Vec x) {
  using namespace math_detail;
  const auto [biased, excess] = split_exp<2 * kExponentBias + kPower>(
      at_most(at_least(x, constant<-104.0F>()), constant<90.0F>()));
  // 2^n may lie outside float32, so it is applied in two halves.
  const UVec half = biased >> 1;
  const Vec scale = with_exponent_field(half);
  return madd(excess, scale, scale) * with_exponent_field(biased - half);
}

[[gnu::always_inline]] inline Vec exp(Vec x) { return scaled_exp<0>(x); }

// A cheaper exp for x <= 0 or NaN, as in softmax.
[[gnu::always_inline]] inline Vec exp_nonpositive(Vec x) {
  using namespace math_detail;
  // The scale is 2^32 too large, which keeps it normal when the result is not.
  const auto [biased, excess] = split_exp<kExponentBias + 32>(at_least(x, constant<-104.0F>()));
  const Vec scale = with_exponent_field(biased);
  return madd(excess, scale, scale) * constant<0x1p-32F>();
}

[[gnu::always_inline]] inline Vec expm1(Vec x) {
  using namespace math_detail;
  // Half of the result comes first, because 2^n may overflow when the result does not.
  const auto [biased, excess] = split_exp<kExponentBias - 1>(at_most(at_least(x, -18), 89));
  const Vec scale = with_exponent_field(biased);
  const Vec half = madd(excess, scale, scale - 0.5F);
  return select(abs(x) < 0x1p-30F, x, half + half);
}

// A cheaper expm1 for x <= 0 or NaN.
[[gnu::always_inline]] inline Vec expm1_nonpositive(Vec x) {
  using namespace math_detail;
  const auto [biased, excess] = split_exp<kExponentBias, false>(at_least(x, constant<-18.0F>()));
  const Vec scale = with_exponent_field(biased);
  return madd(excess, scale, scale - constant<1.0F>());
}

[[gnu::always_inline]] inline Vec log(Vec x) {
  const auto [exponent, mantissa] = math_detail::split_log(x);
  return madd(exponent, constant<kLn2>(), math_detail::log1p_near_zero(mantissa - 1));
}

[[gnu::always_inline]] inline Vec log1p(Vec x) {
  const Vec sum = 1 + x;
  // What rounding the sum lost, times the slope. It is NaN only where the logarithm is not finite,
  // and at_least then gives -1, which changes nothing.
  const Vec correction = at_least(-1, (x - (sum - 1)) / sum);
  return from_bits(bits_of(log(sum) + correction) | sign_bit(x));
}

[[gnu::always_inline]] inline Vec tanh(Vec x) {
  const Vec e = expm1_nonpositive(minus_abs(x + x));
  return times_sign(abs(e / (e + constant<2.0F>())), x);
}

[[gnu::always_inline]] inline Vec sigmoid(Vec x) {
  const Vec e = exp_nonpositive(minus_abs(x));
  const Vec one = constant<1.0F>();
  return at_least(e, keep(x >= 0, one)) / (one + e);  // The numerator is e for x < 0, and else 1.
}

// log(1 + e^x) = max(x, 0) + log1p(e^-|x|)
[[gnu::always_inline]] inline Vec softplus(Vec x) {
  const Vec e = exp_nonpositive(minus_abs(x));
  const Vec tail = polynomial<-0.499996483F, 0.33321324F, -0.248571649F, 0.191536576F,
                              -0.137538075F, 0.0792045966F, -0.0300658252F, 0.00536483247F>(e);
  return at_least(x, 0) + madd(e * e, tail, e);
}

// erf(a) = 1 - e^(-a (1 + p(a))) on [0, 4], past which it rounds to 1.
[[gnu::always_inline]] inline Vec erf(Vec x) {
  const Vec a = at_most(abs(x), constant<4.0F>());
  const Vec p = polynomial<0.128379211F, 0.636616468F, 0.102814496F, -0.0193219464F,
                           0.000206028897F, 0.00125152711F, -0.000380924903F, 4.06978215e-05F>(a);
  return times_sign(abs(expm1_nonpositive(-madd(a, p, a))), x);
}

}  // namespace wasmgrad
