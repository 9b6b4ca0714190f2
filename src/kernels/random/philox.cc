// Random tensors. The input `state` holds a key of two words, and the number of the draw in two
// more. Elements 4i to 4i + 3 come from the block whose counter is (i, 0, the draw's number). So
// each kernel is a pure function, whatever the number of threads.
#include "simd/philox.h"

#include <cmath>
#include <numbers>
#include <utility>

#include "core/dry_run.h"
#include "core/kernel.h"
#include "core/parallel.h"
#include "kernels/random/outcomes.h"
#include "ops/softmax.h"
#include "simd/math.h"
#include "simd/trigonometry.h"

namespace wasmgrad {
namespace {

// Lane i of the four vectors holds the numbers of one block.
using Group = std::array<Vec, 4>;
constexpr int kGroupSize = 4 * kLanes;
constexpr int kCyclesPerPair = 150;

Group to_uniform(const PhiloxBlocks& blocks) {
  Group numbers;
  // A float holds the upper 24 bits exactly.
  for (int i = 0; i < 4; ++i) {
    numbers[i] = to_float(std::bit_cast<IVec>(blocks[i] >> 8)) * constant<0x1p-24F>();
  }
  return numbers;
}

void store_group(float* target, Group numbers, int count) {
  transpose(numbers[0], numbers[1], numbers[2], numbers[3]);
  if (count >= kGroupSize) return store(target, numbers);
  for (int i = 0; i < count; ++i) target[i] = numbers[i / kLanes][i % kLanes];
}

// `transform` turns each group from uniform numbers in [0, 1) into the distribution.
Tensor draw(const Call& call, const Shape& shape, FunctionRef<void(Group&)> transform) {
  require_shape(call.input("state"), {4}, "state");
  const auto state = load<std::array<uint32_t, 4>>(call.input("state").data());
  Tensor y = Tensor::uninitialized(DType::kFloat32, shape);
  parallel_for(ceil_div(y.size(), 2 * kGroupSize), kCyclesPerPair, [&](int begin, int end) {
    for (int pair = begin; pair < end; ++pair) {
      const UVec positions = UVec{0, 1, 2, 3} + static_cast<uint32_t>(pair * 2 * kLanes);
      std::array<PhiloxBlocks, 2> sets = {
          {{positions, 0, state[2], state[3]}, {positions + kLanes, 0, state[2], state[3]}}};
      philox(sets, {state[0], state[1]});
      for (int half = 0; half < 2; ++half) {
        const int first = (2 * pair + half) * kGroupSize;
        Group numbers = to_uniform(sets[half]);
        transform(numbers);
        store_group(y.mutable_data() + first, numbers, y.size() - first);
      }
    }
  });
  return y;
}

Tensor draw(const Call& call, FunctionRef<void(Group&)> transform) {
  return draw(call, call.attribute("shape").shape(), transform);
}

Tensor uniform(const Call& call) {
  const auto low = static_cast<float>(call.attribute("min").number());
  const auto high = static_cast<float>(call.attribute("max").number());
  require(low <= high && std::isfinite(low) && std::isfinite(high),
          "min and max must be finite and in order, but are {} and {}", low, high);
  // The width is halved so that it cannot overflow, and rounding must not reach `high`.
  const float half_width = high / 2 - low / 2;
  const float highest = std::nextafter(high, low);
  return draw(call, [=](Group& numbers) {
    for (Vec& u : numbers) u = at_most(low + u * half_width + u * half_width, highest);
  });
}

// The Box-Muller transform, on pairs of numbers.
Tensor normal(const Call& call) {
  const auto mean = static_cast<float>(call.attribute("mean").number());
  const auto deviation = static_cast<float>(call.attribute("stdDev").number());
  return draw(call, [=](Group& numbers) {
#pragma clang loop unroll(disable)
    for (int i = 0; i < 4; i += 2) {
      const Vec radius = deviation * sqrt(-2 * log(1 - numbers[i]));
      const Vec angle = 2 * std::numbers::pi_v<float> * numbers[i + 1];
      numbers[i] = mean + radius * cos(angle);
      numbers[i + 1] = mean + radius * sin(angle);
    }
  });
}

Tensor dropout_mask(const Call& call) {
  const double rate = call.attribute("rate").number();
  require(rate >= 0 && rate < 1, "rate must be in [0, 1), but is {}", rate);
  return draw(call, [threshold = static_cast<float>(rate),
                     scale = static_cast<float>(1 / (1 - rate))](Group& numbers) {
    for (Vec& u : numbers) u = keep(u >= threshold, scale);
  });
}

// Uniform numbers in [0, 1) with 48 bits, each from two of the draw's. With 24 bits, some outcomes
// of a large choice would come much more often than others.
class FineDraws {
 public:
  FineDraws(const Call& call, int count)
      : pairs_(draw(call, {checked_dimension(2 * int64_t{count})}, [](Group&) {})) {}

  double operator()(int i) const {
    return pairs_.data()[2 * i] + 0x1p-24 * pairs_.data()[2 * i + 1];
  }

 private:
  Tensor pairs_;
};

Tensor integers(const Call& call) {
  const double low = call.attribute("min").number();
  const double high = call.attribute("max").number();
  require(-0x1p31 <= low && low < high && high <= 0x1p31 && low == std::floor(low) &&
              high == std::floor(high),
          "min and max must be integers in the range of int32, with min < max, but are {} and {}",
          low, high);
  Tensor y = Tensor::uninitialized(DType::kInt32, call.attribute("shape").shape());
  const FineDraws draws(call, y.size());
  parallel_for(y.size(), 4, [&](int begin, int end) {
#pragma clang loop unroll(disable) vectorize(disable)
    for (int i = begin; i < end; ++i) {
      y.mutable_data<int32_t>()[i] = saturate_to_int(low + std::floor(draws(i) * (high - low)));
    }
  });
  return y;
}

// The Fisher-Yates shuffle, in the form that fills the list as it goes.
Tensor permutation(const Call& call) {
  const int count = call.attribute("count").integer();
  require(count >= 0, "count must be at least 0, but is {}", count);
  Tensor y = Tensor::uninitialized(DType::kInt32, {count});
  const FineDraws draws(call, count);
  if (DryRun::is_active()) return y;
  auto* order = y.mutable_data<int32_t>();
#pragma clang loop unroll(disable)
  for (int i = 0; i < count; ++i) {
    order[i] = i;
    std::swap(order[i], order[saturate_to_int(draws(i) * (i + 1))]);
  }
  return y;
}

Tensor categorical(const Call& call) {
  const Tensor& logits = call.input("logits");
  require_rank(logits, 2, "logits");
  const int samples = call.attribute("samples").integer();
  require(samples >= 0, "samples must be at least 0, but is {}", samples);
  Tensor y = Tensor::uninitialized(DType::kInt32, {logits.dim(0), samples});
  const FineDraws draws(call, y.size());
  if (y.size() > 0) draw_outcomes(softmax(logits), draws, y, samples);
  return y;
}

constexpr Input kState = {"state", kInt};

constexpr Kernel kKernels[] = {
    {"PhiloxCategorical",
     {kState, {"logits", kFloat}},
     {"samples"},
     categorical,
     kChecksValues | kZeroGradient},
    {"PhiloxDropoutMask", {kState}, {"shape", "rate"}, dropout_mask},
    {"PhiloxIntegers", {kState}, {"shape", "min", "max"}, integers},
    {"PhiloxNormal", {kState}, {"shape", "mean", "stdDev"}, normal},
    {"PhiloxPermutation", {kState}, {"count"}, permutation},
    {"PhiloxUniform", {kState}, {"shape", "min", "max"}, uniform},
};
const Registration registration(kKernels);

}  // namespace
}  // namespace wasmgrad
