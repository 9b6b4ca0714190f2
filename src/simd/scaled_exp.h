#pragma once

#include <array>
#include <bit>

#include "simd/math.h"

namespace wasmgrad {

// 2^kExponent e^x, for the x <= 0 or NaN of a softmax. It is cheaper than exp_nonpositive: x has
// been rounded already, so one product takes it to base 2, and it gives zero in place of a
// subnormal. Make one outside a loop, and its constants stay in registers.
template <int kExponent>
class ScaledExp {
 public:
  [[gnu::always_inline]] ScaledExp() {
    // A minimax fit of (2^f - 1) / f on [-1/2, 1/2], then log2(e), a rounder that leaves the biased
    // exponent in the low bits, and the argument whose exponent is zero. They are volatile because
    // V8 keeps a loaded vector in a register, but builds a constant anew at every turn of a loop.
    static const volatile float constants[] = {0.693147004F,      0.240222424F,   0.0555073395F,
                                               0.00967151299F,    0.00132647122F, 1.44269504F,
                                               0x1.8p23F + kBias, -kBias * kLn2};
#pragma clang loop unroll(full)
    for (size_t i = 0; i < constants_.size(); ++i) constants_[i] = constants[i];
  }

  [[gnu::always_inline]] Vec operator()(Vec x) const {
    const auto& [c0, c1, c2, c3, c4, log2_e, rounder, lowest] = constants_;
    const Vec argument = at_least(x, lowest);
    const Vec rounded = madd(argument, log2_e, rounder);
    const Vec f = madd(argument, log2_e, rounder - rounded);
    const Vec scale = std::bit_cast<Vec>(std::bit_cast<UVec>(rounded) << 23);
    return madd(madd(madd(madd(madd(c4, f, c3), f, c2), f, c1), f, c0), f * scale, scale);
  }

 private:
  // The exponent field of the result for x = 0.
  static constexpr int kBias = 127 + kExponent;

  std::array<Vec, 8> constants_;
};

}  // namespace wasmgrad
