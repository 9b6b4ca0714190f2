// Group norm, and batch norm in training, with the channels last. Group norm normalises each group
// of channels of each sample. Batch norm is the same, for one sample with a group for each channel.
#include <algorithm>
#include <cmath>

#include "core/parallel.h"
#include "kernels/normalization/columns.h"
#include "kernels/normalization/statistics.h"
#include "ops/fill.h"
#include "ops/reduce.h"

namespace wasmgrad {
namespace {

using Block = Columns::Block;
using Coefficients = Columns::Coefficients;
using StripSums = Columns::StripSums;

// A norm may end in a ReLU or a ReLU6, which saves a pass over memory each way. A bound of NaN
// clips nothing.
struct Bounds {
  float low;
  float high;
};

// The checked arguments of a norm or of its gradient.
struct Norm {
  Norm(const Call& call, bool is_batch)
      : x(call.input("x")),
        channels(channels_of(call)),
        scale(parameter_of(call, "scale", 1)),
        offset(parameter_of(call, "offset", 0)) {
    constexpr Bounds kBounds[] = {{kNaN, kNaN}, {0, kNaN}, {0, 6}};
    bounds = kBounds[call.attribute("activation").choice({"linear", "relu", "relu6"})];
    groups = is_batch ? channels : call.attribute("groups").integer();
    if (is_batch) return;
    require(x.rank() >= 2, "x must have a batch axis and channels, but has shape {}", x.shape());
    require(groups > 0 && channels % groups == 0, "{} channels cannot form {} equal groups",
            channels, groups);
    samples = x.size() == 0 ? 0 : x.dim(0);
  }

  int sets() const { return samples * groups; }

  // Calls visit(set, sample, first channel, end of channels) for each group of each sample.
  void for_each_set(FunctionRef<void(int, int, int, int)> visit) const {
    const int size = channels / groups;
    parallel_for(sets(), 40 * int64_t{size} + x.size() / sets() / 16, [&](int begin, int end) {
      for (int set = begin; set < end; ++set) {
        visit(set, set / groups, set % groups * size, (set % groups + 1) * size);
      }
    });
  }

  // The gradient calls it too, so both clip the same values.
  void set_coefficients(const Columns& columns, const Statistics* statistics) const {
    for_each_set([&](int set, int sample, int first, int end) {
      for (int channel = first; channel < end; ++channel) {
        const double product = double{statistics[set].inverse} * scale.data()[channel];
        const double shift = offset.data()[channel] - statistics[set].remainder * product;
        columns.set_columns(sample, channel, [&](Coefficients& c, int column) {
          lane(c.center, column) = statistics[set].center;
          lane(c.factor, column) = static_cast<float>(product);
          lane(c.shift, column) = static_cast<float>(shift);
        });
      }
    });
  }

  const Tensor& x;
  int channels;
  Tensor scale;
  Tensor offset;
  Bounds bounds;
  int samples = 1;
  int groups;
};

// The pivot is the mean of the first rows. It is near enough to that of all the block's rows that
// the squares lose little to cancellation.
void sum_deviations(const float* x, const Block& block, StripSums* sums) {
  const int first_rows = std::min(block.rows, 8);
  for (int v = 0; v < ceil_div(block.columns, kLanes); ++v) {
    Vec total = 0;
#pragma clang loop unroll(disable)
    for (int row = 0; row < first_rows; ++row) {
      total += load(x + block.element + row * block.stride + v * kLanes);
    }
    sums[v / 2].pivot[v % 2] = total / static_cast<float>(first_rows);
  }
  block.add(sums, [=](int at, int s, int v) {
    const Vec deviation = load(x + at + v * kLanes) - sums[s].pivot[v];
    return Factors{deviation, deviation};
  });
}

// Gives y, then for a batch norm the mean and the variance, and last the statistics.
[[gnu::noinline]] Tensors normalize(const Call& call, bool is_batch) {
  const Norm norm(call, is_batch);
  const double epsilon = epsilon_of(call);
  const Tensor& x = norm.x;
  Tensors outputs = {Tensor::uninitialized(DType::kFloat32, x.shape())};
  for (int rest = is_batch ? 3 : 1; rest > 0; --rest) {
    const Shape shape = rest == 1 ? statistics_shape(norm.sets()) : Shape{norm.channels};
    outputs.push_back(filled(DType::kFloat32, shape, kNaN));  // The mean of nothing is NaN.
  }
  if (x.size() == 0) return outputs;

  Columns columns(x, norm.samples);
  columns.sum_blocks(
      [&](const Block& block, StripSums* sums) { sum_deviations(x.data(), block, sums); });
  auto* statistics = outputs.back().mutable_data<Statistics>();
  norm.for_each_set([&](int set, int sample, int first, int end) {
    const double pivot = x.data()[sample * columns.pixels() * norm.channels + first];
    const double count = static_cast<double>(columns.pixels()) * (end - first);
    double excess = 0, square = 0;
    for (int channel = first; channel < end; ++channel) {
      const Columns::Total total = columns.total(sample, channel, pivot);
      excess += total.plain;
      square += total.products;
    }
    excess /= count;
    const double variance = std::max(square / count - excess * excess, 0.0);
    const auto mean = static_cast<float>(pivot + excess);
    statistics[set] = {mean, static_cast<float>(pivot - mean + excess),
                       static_cast<float>(1 / std::sqrt(variance + epsilon))};
    if (!is_batch) return;
    outputs[1].mutable_data()[set] = mean;
    outputs[2].mutable_data()[set] = static_cast<float>(variance);
  });

  norm.set_coefficients(columns, statistics);
  columns.for_each_block([&](const Block& block) {
    const Vec low = norm.bounds.low, high = norm.bounds.high;
    const float* values = x.data();
    block.write(outputs[0].mutable_data(), [=](int at, const Coefficients& c, int v) {
      const Vec y = madd(load(values + at + v * kLanes) - c.center[v], c.factor[v], c.shift[v]);
      return at_most(at_least(y, low), high);
    });
  });
  return outputs;
}

// Gives dy, with zeros where y was clipped, and x - center.
[[gnu::always_inline]] inline auto upstream_of(const Norm& norm, const float* dy) {
  return [dy, x = norm.x.data(), low = Vec(norm.bounds.low), high = Vec(norm.bounds.high)](
             int at, const Coefficients& c, int v) {
    const Vec deviation = load(x + at + v * kLanes) - c.center[v];
    const Vec y = madd(deviation, c.factor[v], c.shift[v]);
    IVec clipped = (y <= low) | (y > high);
    asm("" : "+r"(clipped));  // Or the compiler negates a comparison, which costs two instructions.
    return Factors{keep(~clipped, load(dy + at + v * kLanes)), deviation};
  };
}

// Gives the gradients of x, of the scale and of the offset. With n the normalised x and
// g = dy * scale, dx = (g - mean(g) - n mean(g n)) * inverse, where the means are those of a group.
[[gnu::noinline]] Tensors gradient(const Call& call, bool is_batch) {
  const Norm norm(call, is_batch);
  const Statistics* statistics = saved_statistics(call, norm.sets());
  const Tensor& x = norm.x;
  const float* dy = call.input("dy").data();
  const Tensor dx = Tensor::uninitialized(DType::kFloat32, x.shape());
  const Tensor dscale = Tensor::zeros(DType::kFloat32, {norm.samples, norm.channels});
  const Tensor doffset = Tensor::zeros(DType::kFloat32, dscale.shape());
  if (x.size() > 0) {
    Columns columns(x, norm.samples);
    norm.set_coefficients(columns, statistics);
    columns.sum_blocks([&](const Block& block, StripSums* sums) {
      const auto upstream = upstream_of(norm, dy);
      const Coefficients* coefficients = block.coefficients;
      block.add(sums, [=](int at, int s, int v) { return upstream(at, coefficients[s], v); });
    });

    norm.for_each_set([&](int set, int sample, int first, int end) {
      const double inverse = statistics[set].inverse, remainder = statistics[set].remainder;
      double plain = 0, products = 0;
      for (int channel = first; channel < end; ++channel) {
        const Columns::Total total = columns.total(sample, channel);
        const double by_scale = (total.products - remainder * total.plain) * inverse;
        dscale.mutable_data()[sample * norm.channels + channel] = static_cast<float>(by_scale);
        doffset.mutable_data()[sample * norm.channels + channel] = static_cast<float>(total.plain);
        plain += total.plain * norm.scale.data()[channel];
        products += by_scale * norm.scale.data()[channel];
      }
      const double share = -inverse / columns.pixels() / (end - first);
      const double slope = products * share * inverse;
      for (int channel = first; channel < end; ++channel) {
        columns.set_columns(sample, channel, [&](Coefficients& c, int column) {
          lane(c.slope, column) = static_cast<float>(slope);
          lane(c.bias, column) = static_cast<float>(plain * share - remainder * slope);
        });
      }
    });

    columns.for_each_block([&](const Block& block) {
      const auto upstream = upstream_of(norm, dy);
      block.write(dx.mutable_data(), [=](int at, const Coefficients& c, int v) {
        const auto [unclipped, deviation] = upstream(at, c, v);
        return madd(unclipped, c.factor[v], madd(deviation, c.slope[v], c.bias[v]));
      });
    });
  }
  return {dx, sum(dscale, {0}, false), sum(doffset, {0}, false)};
}

template <auto kBody, bool kIsBatch>
Tensors run(const Call& call) {
  return kBody(call, kIsBatch);
}

constexpr Kernel kKernels[] = {
    {"BatchNormTraining",
     {kNormX, kNormScale, kNormOffset},
     {"epsilon", "activation"},
     run<normalize, true>},
    {"BatchNormTrainingGrad",
     {kNormDy, kNormX, kStatistics, kNormScale, kNormOffset},
     {"activation"},
     run<gradient, true>},
    {"GroupNorm", {kNormX, kNormScale, kNormOffset}, {"epsilon", "groups"}, run<normalize, false>},
    {"GroupNormGrad",
     {kNormDy, kNormX, kStatistics, kNormScale, kNormOffset},
     {"groups"},
     run<gradient, false>},
};
const Registration registration(kKernels);

}  // namespace
}  // namespace wasmgrad
