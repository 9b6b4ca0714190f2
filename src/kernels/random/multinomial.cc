// tfjs's Multinomial, whose seed is an attribute.
#include <bit>

#include "core/kernel.h"
#include "kernels/random/outcomes.h"
#include "ops/cast.h"
#include "ops/softmax.h"

namespace wasmgrad {
namespace {

// The SplitMix64 generator, which can jump to any draw. So a sample depends on the seed and its own
// position alone, whichever thread takes it, and every row gets different draws.
class Draws {
 public:
  explicit Draws(double seed) : origin_(mix(std::bit_cast<uint64_t>(seed))) {}

  // In [0, 1).
  double operator[](int position) const {
    const uint64_t bits = mix(origin_ + (uint64_t{1} + position) * 0x9e3779b97f4a7c15);
    return static_cast<double>(static_cast<int64_t>(bits >> 11)) * 0x1p-53;
  }

 private:
  static uint64_t mix(uint64_t bits) {
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
  }

  uint64_t origin_;
};

Tensor multinomial(const Call& call) {
  const Tensor logits = as_float(call.input(0));
  require_rank(logits, 2, "logits");
  const int samples = call.attribute("numSamples").integer();
  require(samples >= 0, "numSamples must not be negative, but is {}", samples);
  const Draws draws(call.attribute("seed").number_or(0));
  const bool normalized = call.attribute("normalized").flag();
  Tensor y = Tensor::uninitialized(DType::kInt32, {logits.dim(0), samples});
  if (y.size() == 0) return y;

  draw_outcomes(normalized ? logits : softmax(logits), [&](int i) { return draws[i]; }, y, samples);
  return y;
}

constexpr Kernel kKernels[] = {
    {"Multinomial",
     {{"logits", kRealOrBool}},
     {"numSamples", "seed", "normalized"},
     multinomial,
     kRandom | kChecksValues},
};
const Registration registration(kKernels);

}  // namespace
}  // namespace wasmgrad
