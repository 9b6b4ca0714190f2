// Softmax, its logarithm, and their gradients. Each row is shifted by its largest element, so no
// exponential overflows. A NaN reaches its whole row through the sum.
#include "ops/softmax.h"

#include <array>
#include <bit>
#include <cstdint>

#include "ops/row_function.h"
#include "simd/math.h"

namespace wasmgrad {
namespace {

// Exponentials are scaled up by 2 to this power, so that those of the smallest probabilities are
// normal numbers. The division by their sum takes the factor out again.
constexpr int kScaleExponent = 32;
constexpr float kScale = uint64_t{1} << kScaleExponent;
// The exponent field of a scaled e^0.
constexpr int kBias = 127 + kScaleExponent;

// kScale * e^(x - largest), where `largest` is the row's. It is cheaper than exp_nonpositive: its
// argument has been rounded already, so one product takes it to base 2, and it gives zero in place
// of a subnormal.
class ShiftedExp {
 public:
  [[gnu::always_inline]] ShiftedExp(const auto& row, const float* x)
      : largest_(row.max([=](int i, int) { return load(x + i); })) {
    // A minimax fit of (2^f - 1) / f on [-1/2, 1/2], then log2(e), a rounder that leaves the biased
    // exponent in the low bits, and the argument whose exponent is zero. They are volatile because
    // V8 keeps a loaded vector in a register, but builds a constant anew at every turn of a loop.
    static const volatile float constants[] = {0.693147004F,      0.240222424F,   0.0555073395F,
                                               0.00967151299F,    0.00132647122F, 1.44269504F,
                                               0x1.8p23F + kBias, -kBias * kLn2};
#pragma clang loop unroll(full)
    for (size_t i = 0; i < constants_.size(); ++i) constants_[i] = constants[i];
  }

  Vec shifted(Vec x) const { return x - largest_; }

  [[gnu::always_inline]] Vec operator()(Vec x) const {
    const auto& [c0, c1, c2, c3, c4, log2_e, rounder, lowest] = constants_;
    const Vec argument = at_least(shifted(x), lowest);
    const Vec rounded = madd(argument, log2_e, rounder);
    const Vec f = madd(argument, log2_e, rounder - rounded);
    const Vec scale = std::bit_cast<Vec>(std::bit_cast<UVec>(rounded) << 23);
    return madd(madd(madd(madd(madd(c4, f, c3), f, c2), f, c1), f, c0), f * scale, scale);
  }

 private:
  Vec largest_;
  std::array<Vec, 8> constants_;
};

struct Softmax {
  static void apply(const auto& row, const float* x, const float*, float* y) {
    const ShiftedExp exponential(row, x);
    const Vec scale = 1 / row.sum([=](int i, int lanes) {
      const Vec power = exponential(load(x + i));
      store_first(y + i, power, lanes);
      return power;
    });
    row.write(y, [=](int i) { return load(y + i) * scale; });
  }
};

struct LogSoftmax {
  static void apply(const auto& row, const float* x, const float*, float* y) {
    const ShiftedExp exponential(row, x);
    const Vec total = row.sum([=](int i, int) { return exponential(load(x + i)); });
    const Vec log_total = log(total * (1 / kScale));
    row.write(y, [=](int i) { return exponential.shifted(load(x + i)) - log_total; });
  }
};

// dx = y (dy - sum(dy y))
struct SoftmaxGrad {
  static void apply(const auto& row, const float* dy, const float* y, float* dx) {
    const Vec mean = row.sum([=](int i, int) { return load(dy + i) * load(y + i); });
    row.write(dx, [=](int i) { return (load(dy + i) - mean) * load(y + i); });
  }
};

// dx = dy - e^y sum(dy)
struct LogSoftmaxGrad {
  static void apply(const auto& row, const float* dy, const float* y, float* dx) {
    const Vec total = row.sum([=](int i, int) { return load(dy + i); });
    row.write(dx, [=](int i) { return madd(exp(load(y + i)), -total, load(dy + i)); });
  }
};

}  // namespace

Tensor softmax(const Tensor& logits, int axis) {
  return map_rows(kOverRows<Softmax>, logits, {}, axis);
}

Tensor log_softmax(const Tensor& logits, int axis) {
  return map_rows(kOverRows<LogSoftmax>, logits, {}, axis);
}

Tensor softmax_gradient(const Tensor& dy, const Tensor& y, int axis) {
  return map_rows(kOverRows<SoftmaxGrad>, dy, y, axis);
}

Tensor log_softmax_gradient(const Tensor& dy, const Tensor& y, int axis) {
  return map_rows(kOverRows<LogSoftmaxGrad>, dy, y, axis);
}

}  // namespace wasmgrad
