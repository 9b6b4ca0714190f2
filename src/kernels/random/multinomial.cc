// Draws outcomes from each row's categorical distribution.
#include <algorithm>
#include <bit>
#include <cmath>

#include "core/kernel.h"
#include "core/parallel.h"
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

// The first of the ascending totals that is above `point`, which the last one is. A branch here
// would be mispredicted half of the time.
int first_above(const double* totals, int count, double point) {
  int first = 0;
  for (; count > 1; count -= count / 2)
    first += totals[first + count / 2 - 1] <= point ? count / 2 : 0;
  return first;
}

Tensor multinomial(const Call& call) {
  const Tensor logits = as_float(call.input(0));
  require_rank(logits, 2, "logits");
  const int samples = call.attribute("numSamples").integer();
  require(samples >= 0, "numSamples must not be negative, but is {}", samples);
  const Draws draws(call.attribute("seed").number_or(0));
  const bool normalized = call.attribute("normalized").flag();
  Tensor y = Tensor::uninitialized(DType::kInt32, {logits.dim(0), samples});
  if (y.size() == 0) return y;

  const int outcomes = logits.dim(1);
  const Tensor weights = normalized ? logits : softmax(logits);
  const Scratch<double> totals(outcomes);
  for (int row = 0; row < logits.dim(0); ++row) {
    double total = 0;
    bool negative = false;
    const float* weight = weights.data() + row * outcomes;
    for (int i = 0; i < outcomes; ++i) {
      negative |= weight[i] < 0;
      totals[i] = total += weight[i];
    }
    require(!negative && total > 0 && std::isfinite(total),
            "row {} is no distribution: its probabilities must be finite, not negative, and not "
            "all zero",
            row);
    parallel_for(samples, 32, [&](int begin, int end) {
      for (int i = row * samples + begin; i < row * samples + end; ++i) {
        y.mutable_data<int32_t>()[i] = first_above(totals.data(), outcomes, draws[i] * total);
      }
    });
  }
  return y;
}

constexpr Kernel kKernels[] = {
    {"Multinomial",
     {{"logits", kRealOrBool}},
     {"numSamples", "seed", "normalized"},
     multinomial,
     kRandom},
};
const Registration registration(kKernels);

}  // namespace
}  // namespace wasmgrad
