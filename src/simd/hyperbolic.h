// The hyperbolic functions other than tanh, and the inverses. They keep the promises of math.h.
#pragma once

#include "simd/math.h"

namespace wasmgrad {
namespace math_detail {

// log1p(excess), where 1 + excess nears 2a as a grows. For a large a it is log(a) + log(2), since
// the caller's excess may have overflowed.
[[gnu::always_inline]] inline Vec log1p_towards_2a(Vec excess, Vec a) {
  const IVec large = a > 0x1p30F;
  return log1p(select(large, a, excess)) + keep(large, kLn2);
}

}  // namespace math_detail

[[gnu::always_inline]] inline Vec sinh(Vec x) {
  const Vec a = abs(x);
  const Vec half_exp = scaled_exp<-1>(a);
  const Vec square = a * a;
  const Vec series =
      madd(a * square, polynomial<0.166667163F, 0.00833028369F, 0.000203721938F>(square), a);
  return times_sign(select(a < 1, series, half_exp - 0.25F / half_exp), x);
}

[[gnu::always_inline]] inline Vec cosh(Vec x) {
  const Vec half_exp = scaled_exp<-1>(abs(x));
  return half_exp + 0.25F / half_exp;
}

[[gnu::always_inline]] inline Vec asinh(Vec x) {
  const Vec a = abs(x);
  const Vec excess = a + a * a / (1 + sqrt(madd(a, a, 1)));
  return times_sign(math_detail::log1p_towards_2a(excess, a), x);
}

[[gnu::always_inline]] inline Vec acosh(Vec x) {
  const Vec above_one = x - 1;
  // With |x|, the root is NaN for every x below 1.
  return math_detail::log1p_towards_2a(above_one + sqrt(above_one * (abs(x) + 1)), x);
}

[[gnu::always_inline]] inline Vec atanh(Vec x) {
  const Vec a = abs(x);
  return times_sign(0.5F * log1p((a + a) / (1 - a)), x);
}

}  // namespace wasmgrad
