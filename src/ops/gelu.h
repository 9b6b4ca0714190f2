// The functors of the Gaussian error linear unit, x P(X <= x), where X is normal or nearly so.
// They work on the tail P(X > |x|), which keeps its digits where 1 + erf(x) would cancel.
#pragma once

#include "ops/elementwise.h"

namespace wasmgrad::functor {
namespace gelu_detail {

// With a = |x|: a P(X > a), and its derivative by a.
struct Tail {
  Vec value;
  Vec slope;
};

// |x|, within bounds. Above 6 the tail is lost in rounding, and below -15 it is zero.
[[gnu::always_inline]] inline Vec distance(Vec x) {
  const Vec bounded = at_least(at_most(x, constant<6.0F>()), constant<-15.0F>());
  return times_sign(bounded, bounded);
}

[[gnu::always_inline]] inline Tail normal_tail(Vec x) {
  const Vec a = distance(x);
  const Vec bell = exp_nonpositive(a * a * constant<-0.5F>());
  // A minimax fit of P(X > a) e^(a^2 / 2) on [0, 15].
  const Vec ratio =
      polynomial<0.5F, 0.438578218F, 0.183418483F, 0.0406872854F, 0.00412200671F>(a) /
      polynomial<1.0F, 1.67504132F, 1.20332241F, 0.469947606F, 0.101994142F, 0.0103322249F>(a);
  constexpr float kPeakDensity = 0.398942280F;
  return {a * ratio * bell, madd(a, constant<-kPeakDensity>(), ratio) * bell};
}

// (1 - tanh(u)) / 2 is the sigmoid of -2u, where u = sqrt(2 / pi) (a + 0.044715 a^3).
[[gnu::always_inline]] inline Tail logistic_tail(Vec x) {
  const Vec a = distance(x);
  constexpr float kLinear = -1.59576912F;
  constexpr float kCubic = -0.0713548163F;
  const Vec e = exp_nonpositive(a * polynomial<kLinear, kCubic>(a * a));
  const Vec rest = constant<1.0F>() / (constant<1.0F>() + e);
  const Vec steepness = a * polynomial<kLinear, 3 * kCubic>(a * a);
  return {a * rest * e, madd(steepness, rest, constant<1.0F>()) * rest * e};
}

[[gnu::always_inline]] inline Vec slope_at(Vec x, Tail tail) {
  return select(x < 0, tail.slope, constant<1.0F>() - tail.slope);
}

}  // namespace gelu_detail

struct Gelu : Cost<70> {
  static constexpr auto kSaves = "x";
  static Vec value(Vec x) { return relu(x) - gelu_detail::normal_tail(x).value; }
  static Vec gradient(Vec dy, Vec x) {
    return dy * gelu_detail::slope_at(x, gelu_detail::normal_tail(x));
  }
};

struct GeluTanh : Cost<70> {
  static constexpr auto kSaves = "x";
  static Vec value(Vec x) { return relu(x) - gelu_detail::logistic_tail(x).value; }
  static Vec gradient(Vec dy, Vec x) {
    return dy * gelu_detail::slope_at(x, gelu_detail::logistic_tail(x));
  }
};

}  // namespace wasmgrad::functor
