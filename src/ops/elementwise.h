// The elementwise functions, each defined once as a functor over vectors of four lanes:
//
//   value            the function of float32 lanes
//   int_value        its int32 form, if it keeps integers. An unsigned form wraps on overflow.
//   complex_value    its complex64 form, if it has one
//   gradient         dy times the slope. With two inputs there is one for each. Its kernel adds the
//                    rule that a zero dy gives zero.
//   kSaves           what `gradient` reads after dy: the input "x" or the output "y"
//
// A loop may call a functor directly, as in functor::Relu::value(x). `apply` runs one over tensors,
// and src/kernels/elementwise declares the kernels.
#pragma once

#include <numbers>

#include "core/map.h"
#include "simd/complex.h"
#include "simd/division.h"
#include "simd/hyperbolic.h"
#include "simd/math.h"
#include "simd/nan.h"
#include "simd/power.h"
#include "simd/rectifiers.h"
#include "simd/trigonometry.h"
#include "simd/wide.h"

namespace wasmgrad {

// Applies Op::value to tensors, which broadcast. They must have the dtypes that it reads.
//   apply<functor::Multiply>(a, b)
template <typename Op>
Tensor apply(const std::same_as<Tensor> auto&... inputs) {
  return map(kMapped<Op::value, Op::kCycles>, {&inputs...});
}

namespace functor {

// A functor's rough cost in CPU cycles per block of `map`. It decides when threads pay off.
template <int kCyclesPerBlock>
struct Cost {
  static constexpr int kCycles = kCyclesPerBlock;
};
using Cheap = Cost<8>;

// Arithmetic.

struct Add : Cheap {
  static Vec value(Vec a, Vec b) { return a + b; }
  static UVec int_value(UVec a, UVec b) { return a + b; }
  static InterleavedComplex complex_value(InterleavedComplex a, InterleavedComplex b) {
    return a + b;
  }
};

struct Sub : Cheap {
  static Vec value(Vec a, Vec b) { return a - b; }
  static UVec int_value(UVec a, UVec b) { return a - b; }
  static InterleavedComplex complex_value(InterleavedComplex a, InterleavedComplex b) {
    return a - b;
  }
};

struct Multiply : Cheap {
  static Vec value(Vec a, Vec b) { return a * b; }
  static UVec int_value(UVec a, UVec b) { return a * b; }
  // It uses no multiply-add, so that a number times its conjugate is exactly real.
  static ComplexVec complex_value(ComplexVec a, ComplexVec b) {
    return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
  }
};

// Zero times anything is zero here, even times infinity or NaN. Higher-order gradients use it.
struct MultiplyOrZero : Cheap {
  static Vec value(Vec a, Vec b) { return keep((a != 0) & (b != 0), a * b); }
};

struct Neg : Cheap {
  // V8 would build the mask of wasm's own negation anew for each vector.
  static Vec value(Vec x) { return times_sign(x, constant<-1.0F>()); }
  static UVec int_value(UVec x) { return -x; }
  static InterleavedComplex complex_value(InterleavedComplex x) { return -x; }
};

struct Square : Cheap {
  static constexpr auto kSaves = "x";
  static Vec value(Vec x) { return x * x; }
  static UVec int_value(UVec x) { return x * x; }
  static Vec gradient(Vec dy, Vec x) { return dy * (x + x); }
};

struct SquaredDifference : Cheap {
  static Vec value(Vec a, Vec b) { return Square::value(a - b); }
  static UVec int_value(UVec a, UVec b) { return Square::int_value(a - b); }
  // With a and b swapped, this is the gradient of b.
  static Vec gradient_a(Vec dy, Vec a, Vec b) { return Square::gradient(dy, a - b); }
};

// Quotients and remainders.

struct RealDiv : Cost<16> {
  static Vec value(Vec a, Vec b) { return a / b; }
  static Vec gradient_a(Vec dy, Vec b) { return dy / b; }
  // It divides twice, because b * b leaves the range of float32 long before the result does.
  static Vec gradient_b(Vec dy, Vec a, Vec b) { return -(dy * (a / b)) / b; }
};

struct FloorDiv : Cost<48> {
  static Vec value(Vec a, Vec b) { return floor_divide(a, b); }
  static IVec int_value(IVec a, IVec b) { return floor_divide(a, b); }
};

struct Mod : Cost<64> {
  static Vec value(Vec a, Vec b) { return modulo(a, b); }
  static IVec int_value(IVec a, IVec b) { return modulo(a, b); }
  static Vec gradient_b(Vec dy, Vec a, Vec b) { return -dy * floor_divide(a, b); }
};

// Roots and powers.

struct Reciprocal : Cost<16> {
  static constexpr auto kSaves = "y";
  static Vec value(Vec x) { return 1 / x; }
  // dy comes first, because y * y leaves the range of float32 long before the result does.
  static Vec gradient(Vec dy, Vec y) { return -(dy * y) * y; }
};

struct Sqrt : Cost<20> {
  static constexpr auto kSaves = "y";
  static Vec value(Vec x) { return sqrt(x); }
  static Vec gradient(Vec dy, Vec y) { return dy / (y + y); }
};

struct Rsqrt : Cost<32> {
  static constexpr auto kSaves = "y";
  static Vec value(Vec x) { return 1 / sqrt(x); }
  static Vec gradient(Vec dy, Vec y) { return -0.5F * dy * y * y * y; }
};

struct Pow : Cost<200> {
  static Vec value(Vec a, Vec b) { return pow(a, b); }
  static IVec int_value(IVec a, IVec b) { return pow(a, b); }
  // `lowered` is a^(b - 1). Where b is 0 the power is constant, even if `lowered` is infinite.
  static Vec gradient_a(Vec dy, Vec b, Vec lowered) { return dy * keep(b != 0, b * lowered); }
  // As in TensorFlow, a base without a logarithm passes nothing to the exponent.
  static Vec gradient_b(Vec dy, Vec a, Vec y) { return dy * keep(~(a <= 0), y * log(a)); }
};

// Exponentials, logarithms, and the smooth activations made from them.

struct Exp : Cost<40> {
  static constexpr auto kSaves = "y";
  static Vec value(Vec x) { return exp(x); }
  static Vec gradient(Vec dy, Vec y) { return dy * y; }
};

struct Expm1 : Cost<44> {
  // The output would not do, because y + 1 has no digits left for a very negative x.
  static constexpr auto kSaves = "x";
  static Vec value(Vec x) { return expm1(x); }
  static Vec gradient(Vec dy, Vec x) { return dy * exp(x); }
};

struct Log : Cost<44> {
  static constexpr auto kSaves = "x";
  static Vec value(Vec x) { return log(x); }
  static Vec gradient(Vec dy, Vec x) { return dy / x; }
};

struct Log1p : Cost<56> {
  static constexpr auto kSaves = "x";
  static Vec value(Vec x) { return log1p(x); }
  static Vec gradient(Vec dy, Vec x) { return dy / (1 + x); }
};

struct Sigmoid : Cost<48> {
  static constexpr auto kSaves = "y";
  static Vec value(Vec x) { return sigmoid(x); }
  static Vec gradient(Vec dy, Vec y) { return dy * (y * (1 - y)); }
};

struct LogSigmoid : Cost<64> {
  static constexpr auto kSaves = "x";
  static Vec value(Vec x) { return -softplus(-x); }
  static Vec gradient(Vec dy, Vec x) { return dy * sigmoid(-x); }
};

struct Softplus : Cost<60> {
  static constexpr auto kSaves = "x";
  static Vec value(Vec x) { return softplus(x); }
  static Vec gradient(Vec dy, Vec x) { return dy * sigmoid(x); }
};

struct Erf : Cost<60> {
  static constexpr auto kSaves = "x";
  static Vec value(Vec x) { return erf(x); }
  static Vec gradient(Vec dy, Vec x) {
    return dy * (2 * std::numbers::inv_sqrtpi_v<float> * exp_nonpositive(-x * x));
  }
};

struct Elu : Cost<40> {
  static constexpr auto kSaves = "y";
  static Vec value(Vec x) { return at_least(x, 0) + expm1_nonpositive(at_most(x, 0)); }
  static Vec gradient(Vec dy, Vec y) { return dy * (at_most(y, 0) + 1); }
};

struct Selu : Cost<44> {
  static constexpr auto kSaves = "x";
  static constexpr float kScale = 1.05070099F;
  static constexpr float kScaleAlpha = 1.75809934F;
  static Vec value(Vec x) {
    return madd(at_least(x, 0), kScale, kScaleAlpha * expm1_nonpositive(at_most(x, 0)));
  }
  static Vec gradient(Vec dy, Vec x) {
    return dy * select(x > 0, Vec(kScale), kScaleAlpha * exp_nonpositive(at_most(x, 0)));
  }
};

// The circular functions and their inverses.

struct Sin : Cost<90> {
  static constexpr auto kSaves = "x";
  static Vec value(Vec x) { return sin(x); }
  static Vec gradient(Vec dy, Vec x) { return dy * cos(x); }
};

struct Cos : Cost<90> {
  static constexpr auto kSaves = "x";
  static Vec value(Vec x) { return cos(x); }
  static Vec gradient(Vec dy, Vec x) { return -dy * sin(x); }
};

struct Tan : Cost<100> {
  static constexpr auto kSaves = "y";
  static Vec value(Vec x) { return tan(x); }
  static Vec gradient(Vec dy, Vec y) { return dy * madd(y, y, 1); }
};

struct Asin : Cost<80> {
  static constexpr auto kSaves = "x";
  static Vec value(Vec x) { return asin(x); }
  static Vec gradient(Vec dy, Vec x) { return dy / sqrt((1 - x) * (1 + x)); }
};

struct Acos : Cost<100> {
  static constexpr auto kSaves = "x";
  static Vec value(Vec x) { return acos(x); }
  static Vec gradient(Vec dy, Vec x) { return -Asin::gradient(dy, x); }
};

struct Atan2 : Cost<120> {
  static Vec value(Vec a, Vec b) { return atan2(a, b); }
  // In double precision, the squares neither overflow nor vanish.
  static Vec gradient_a(Vec dy, Vec a, Vec b) {
    return dy * in_double([](Wide y, Wide x) { return x / (x * x + y * y); }, a, b);
  }
  static Vec gradient_b(Vec dy, Vec a, Vec b) { return -gradient_a(dy, b, a); }
};

struct Atan : Cost<80> {
  static constexpr auto kSaves = "x";
  static Vec value(Vec x) { return atan(x); }
  static Vec gradient(Vec dy, Vec x) { return Atan2::gradient_a(dy, x, 1); }
};

// The hyperbolic functions and their inverses.

struct Sinh : Cost<60> {
  static constexpr auto kSaves = "x";
  static Vec value(Vec x) { return sinh(x); }
  static Vec gradient(Vec dy, Vec x) { return dy * cosh(x); }
};

struct Cosh : Cost<60> {
  static constexpr auto kSaves = "x";
  static Vec value(Vec x) { return cosh(x); }
  static Vec gradient(Vec dy, Vec x) { return dy * sinh(x); }
};

struct Tanh : Cost<44> {
  static constexpr auto kSaves = "y";
  static Vec value(Vec x) { return tanh(x); }
  static Vec gradient(Vec dy, Vec y) { return dy * ((1 - y) * (1 + y)); }
};

struct Asinh : Cost<90> {
  static constexpr auto kSaves = "x";
  static Vec value(Vec x) { return asinh(x); }
  // Where the square overflows, |x| + 1 takes the place of the root.
  static Vec gradient(Vec dy, Vec x) { return dy / at_most(sqrt(madd(x, x, 1)), abs(x) + 1); }
};

struct Acosh : Cost<80> {
  static constexpr auto kSaves = "x";
  static Vec value(Vec x) { return acosh(x); }
  // x * x - 1 would lose its digits near 1, so it is factored. Where the product overflows, |x|
  // takes the place of the root.
  static Vec gradient(Vec dy, Vec x) { return dy / at_most(abs(sqrt((x - 1) * (x + 1))), abs(x)); }
};

struct Atanh : Cost<70> {
  static constexpr auto kSaves = "x";
  static Vec value(Vec x) { return atanh(x); }
  static Vec gradient(Vec dy, Vec x) { return dy / (1 - x) / (1 + x); }
};

// Piecewise linear functions. All of them propagate NaN. At a kink, a gradient takes the side that
// tfjs takes.

struct Maximum : Cheap {
  static Vec value(Vec a, Vec b) { return maximum(a, b); }
  static IVec int_value(IVec a, IVec b) { return __builtin_elementwise_max(a, b); }
  static Vec gradient_a(Vec dy, Vec a, Vec b) { return keep(a >= b, dy); }
  static Vec gradient_b(Vec dy, Vec a, Vec b) { return keep(a < b, dy); }
};

// Its gradients are those of Maximum, with a and b swapped.
struct Minimum : Cheap {
  static Vec value(Vec a, Vec b) { return minimum(a, b); }
  static IVec int_value(IVec a, IVec b) { return __builtin_elementwise_min(a, b); }
};

struct Abs : Cheap {
  static constexpr auto kSaves = "x";
  // As in Neg, this is quicker than wasm's own instruction.
  static Vec value(Vec x) { return times_sign(x, x); }
  static IVec int_value(IVec x) { return abs(x); }
  static Vec gradient(Vec dy, Vec x) { return with_nans_of(x, select(x > 0, dy, -dy)); }
};

struct Clip : Cheap {
  static Vec value(Vec x, Vec low, Vec high) { return at_most(at_least(x, low), high); }
  static IVec int_value(IVec x, IVec low, IVec high) {
    return Minimum::int_value(Maximum::int_value(x, low), high);
  }
  static Vec gradient(Vec dy, Vec x, Vec low, Vec high) {
    return keep((x >= low) & (x <= high), dy);
  }
};

struct Relu : Cheap {
  // The output is positive or NaN exactly where the input is, and the next layer saves it anyway.
  static constexpr auto kSaves = "y";
  static Vec value(Vec x) { return relu(x); }
  static IVec int_value(IVec x) { return Maximum::int_value(x, 0); }
  static Vec gradient(Vec dy, Vec y) { return with_nans_of(y, keep(y > 0, dy)); }
};

struct Relu6 : Cheap {
  // The output would not do: it is 6 both at x = 6, where the slope is 1, and above, where it is 0.
  static constexpr auto kSaves = "x";
  static Vec value(Vec x) { return relu6(x); }
  static IVec int_value(IVec x) { return Clip::int_value(x, 0, 6); }
  static Vec gradient(Vec dy, Vec x) { return Relu::gradient(keep(x <= 6, dy), x); }
};

// LeakyRelu is Prelu with a scalar alpha.
struct Prelu : Cheap {
  static Vec value(Vec x, Vec alpha) { return prelu(x, alpha); }
  static Vec gradient_x(Vec dy, Vec x, Vec alpha) { return select(x > 0, dy, alpha * dy); }
  static Vec gradient_alpha(Vec dy, Vec x) { return keep(~(x > 0), dy * x); }
};

// Piecewise constant functions.

struct Floor : Cheap {
  static Vec value(Vec x) { return floor(x); }
};

struct Ceil : Cheap {
  static Vec value(Vec x) { return ceil(x); }
};

struct Round : Cheap {
  static Vec value(Vec x) { return round_half_to_even(x); }
};

struct Sign : Cheap {
  // tfjs defines the sign of NaN as 0. A comparison gives -1 for true.
  static Vec value(Vec x) { return to_float((x < 0) - (x > 0)); }
  static IVec int_value(IVec x) { return (x < 0) - (x > 0); }
};

struct Step : Cheap {
  static Vec value(Vec x, Vec alpha) { return select(x <= 0, alpha, select(x > 0, Vec(1), x)); }
};

// Comparisons and tests.

struct Equal : Cheap {
  static Bools value(Vec a, Vec b) { return {a == b}; }
  static Bools int_value(IVec a, IVec b) { return {a == b}; }
};

struct NotEqual : Cheap {
  static Bools value(Vec a, Vec b) { return {a != b}; }
  static Bools int_value(IVec a, IVec b) { return {a != b}; }
};

struct Less : Cheap {
  static Bools value(Vec a, Vec b) { return {a < b}; }
  static Bools int_value(IVec a, IVec b) { return {a < b}; }
};

struct LessEqual : Cheap {
  static Bools value(Vec a, Vec b) { return {a <= b}; }
  static Bools int_value(IVec a, IVec b) { return {a <= b}; }
};

struct Greater : Cheap {
  static Bools value(Vec a, Vec b) { return {a > b}; }
  static Bools int_value(IVec a, IVec b) { return {a > b}; }
};

struct GreaterEqual : Cheap {
  static Bools value(Vec a, Vec b) { return {a >= b}; }
  static Bools int_value(IVec a, IVec b) { return {a >= b}; }
};

struct IsNan : Cheap {
  static Bools value(Vec x) { return {is_nan(x)}; }
};

struct IsInf : Cheap {
  static Bools value(Vec x) { return {abs(x) == kInfinity}; }
};

struct IsFinite : Cheap {
  static Bools value(Vec x) { return {abs(x) < kInfinity}; }
};

// Between complex numbers and their parts.

struct FromParts : Cost<16> {
  static ComplexVec value(Vec real, Vec imag) { return {real, imag}; }
};

struct Real : Cost<12> {
  static Vec value(ComplexVec z) { return z.re; }
};

struct Imag : Cost<12> {
  static Vec value(ComplexVec z) { return z.im; }
};

struct ComplexAbs : Cost<64> {
  static Vec value(ComplexVec z) {
    // In double precision, the squares neither overflow nor vanish.
    const Vec length = in_double([](Wide x, Wide y) { return sqrt(x * x + y * y); }, z.re, z.im);
    // As in hypot, an infinite part outweighs a NaN.
    return select((abs(z.re) == kInfinity) | (abs(z.im) == kInfinity), Vec(kInfinity), length);
  }
};

}  // namespace functor
}  // namespace wasmgrad
