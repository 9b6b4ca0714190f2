#include "simd/power.h"

#include "simd/math.h"
#include "simd/wide.h"

namespace wasmgrad {
namespace {

// For m in [sqrt(1/2), sqrt(2)], the relative error is 5e-12.
Wide log2_near_one(Wide m) {
  const Wide s = (m - 1) / (m + 1);
  return s * polynomial<2.885390081792076, 0.9617966724120213, 0.5770837012016592,
                        0.4116673699912473, 0.3408118274260762>(s * s);
}

// The relative error is 5e-11. The argument is clamped far outside the range of float32.
Wide exp2(Wide x) {
  using Words = uint64_t __attribute__((ext_vector_type(2)));
  constexpr double kBiasedRounder = kWideRounder + 1023;
  x = __builtin_wasm_pmin_f64x2(__builtin_wasm_pmax_f64x2(x, Wide(-200)), Wide(200));
  const Wide rounded = x + kBiasedRounder;
  const Wide r = x - (rounded - kBiasedRounder);
  return std::bit_cast<Wide>(std::bit_cast<Words>(rounded) << 52) *
         polynomial<1.0, 0.6931471807045468, 0.2402265106655134, 0.05550410365940697,
                    0.009618038133192114, 0.001333393508826603, 0.0001546675597601392,
                    1.519615043759511e-05>(r);
}

IVec is_whole(Vec x) { return __builtin_wasm_trunc_f32x4(x) == x; }

}  // namespace

[[gnu::flatten]] Vec pow(Vec base, Vec exponent) {
  const auto [octaves, mantissa] = math_detail::split_log(abs(base));
  Vec result = in_double([](Wide n, Wide m, Wide b) { return exp2(b * (n + log2_near_one(m))); },
                         octaves, mantissa, exponent);
  // What follows is only for a negative base, or for a special value that gave NaN.
  if (!any(bits_of(base) | is_nan(result))) return result;

  const IVec is_one = (base == 1) | (exponent == 0) | ((base == -1) & ~is_nan(exponent));
  result = select(is_one, Vec(1), result);
  const IVec whole = is_whole(exponent);
  result = times_sign(result, keep(whole & ~is_whole(exponent * 0.5F), base));
  return select((base < 0) & (base > -kInfinity) & ~whole, Vec(kNaN), result);
}

Vec pow_whole(Vec base, int exponent) {
  return in_double(
      [exponent](Wide square) {
        Wide product = 1;
        for (int bits = exponent; bits != 0; bits /= 2, square *= square) {
          if (bits % 2 != 0) product *= square;
        }
        return exponent < 0 ? 1 / product : product;
      },
      base);
}

IVec pow(IVec base, IVec exponent) {
  IVec product = 1;
  UVec square = std::bit_cast<UVec>(base);
  for (UVec bits = std::bit_cast<UVec>(exponent); any(bits != 0); bits >>= 1, square *= square) {
    const UVec next = std::bit_cast<UVec>(product) * square;
    product = select((bits & 1) != 0, std::bit_cast<IVec>(next), product);
  }
  return product & ((exponent >= 0) | (base == 1) | (base == -1));
}

}  // namespace wasmgrad
