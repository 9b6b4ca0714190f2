// Layer norm and RMS norm, which normalise each row along the last axis. RMS norm takes the mean
// to be zero.
#include <algorithm>

#include "core/parallel.h"
#include "kernels/normalization/row_loops.h"
#include "kernels/normalization/statistics.h"
#include "ops/accumulator.h"
#include "ops/reduce.h"

namespace wasmgrad {
namespace {

// Rows without elements have no statistics.
int rows_of(const Tensor& x) { return x.size() == 0 ? 0 : x.size() / x.dim(-1); }

// The squares are taken about a first estimate of the mean, so they do not cancel.
[[gnu::always_inline]] inline Statistics measure_row(const float* x, int length, float epsilon,
                                                     bool centered) {
  const Vec count = static_cast<float>(length);
  Vec center = 0;
  if (centered) {
    const auto plus = [](Vec a, Vec b) { return a + b; };
    center = fold_row<4>(length, Vec(0), plus, [=](int i, int) { return load(x + i); }) / count;
  }
  const Sums sums = row_sums(length, [=](int i) {
    const Vec deviation = load(x + i) - center;
    return Factors{deviation, deviation};
  });
  const Vec remainder = centered ? sums.plain / count : Vec(0);
  const Vec variance = at_least(sums.products / count - remainder * remainder, 0);
  return {center[0], remainder[0], (1 / sqrt(variance + epsilon))[0]};
}

[[gnu::noinline]] Tensors normalize_rows(const Call& call, bool centered) {
  const Tensor& x = call.input("x");
  const int length = channels_of(call);
  const Tensor scale = parameter_of(call, "scale", 1);
  const Tensor offset =
      centered ? parameter_of(call, "offset", 0) : Tensor::zeros(DType::kFloat32, scale.shape());
  const auto epsilon = static_cast<float>(epsilon_of(call));
  const int rows = rows_of(x);
  const Tensor y = Tensor::uninitialized(DType::kFloat32, x.shape());
  const Tensor statistics = Tensor::uninitialized(DType::kFloat32, statistics_shape(rows));
  parallel_for(rows, int64_t{length} + 40, [&](int begin, int end) {
    const float* scales = scale.data();
    const float* offsets = offset.data();
    Statistics* measured = statistics.mutable_data<Statistics>();
    // Each row is measured one turn before it is written, which hides the wait for its root.
    for (int row = begin - 1; row < end; ++row) {
      if (row + 1 < end) {
        measured[row + 1] = measure_row(x.data() + (row + 1) * length, length, epsilon, centered);
      }
      if (row < begin) continue;
      const float* values = x.data() + row * length;
      const Vec center = measured[row].center;
      const Vec inverse = measured[row].inverse;
      const Vec shift = -measured[row].remainder * inverse;
      write_row(y.mutable_data() + row * length, length, [=](int i) {
        return madd(madd(load(values + i) - center, inverse, shift), load(scales + i),
                    load(offsets + i));
      });
    }
  });
  return {y, statistics};
}

// With n the normalised row and g = dy * scale, dx = (g - mean(g) - n mean(g n)) * inverse.
// It adds the row's terms to the gradients of the scale and of the offset.
[[gnu::always_inline]] inline void row_gradient(const float* dy, const float* x, const float* scale,
                                                const Statistics& statistics, int length,
                                                bool centered, float* dx, float* dscale,
                                                float* doffset) {
  const Vec center = statistics.center;
  const Vec inverse = statistics.inverse;
  const Vec shift = -statistics.remainder * inverse;
  const auto factors = [=](int i) {
    return Factors{load(dy + i) * load(scale + i), madd(load(x + i) - center, inverse, shift)};
  };
  const Sums sums = row_sums(length, factors);
  write_row(dscale, length,
            [=](int i) { return madd(load(dy + i), factors(i).b, load(dscale + i)); });
  if (centered) write_row(doffset, length, [=](int i) { return load(dy + i) + load(doffset + i); });
  const Vec share = inverse / static_cast<float>(-length);
  const Vec bias = centered ? sums.plain * share : Vec(0);
  const Vec slope = sums.products * share;
  write_row(dx, length, [=](int i) {
    const auto [g, normalized] = factors(i);
    return madd(g, inverse, madd(normalized, slope, bias));
  });
}

// Gives the gradients of x, of the scale and, for a layer norm, of the offset.
[[gnu::noinline]] Tensors gradient_of_rows(const Call& call, bool centered) {
  const Tensor& dy = call.input("dy");
  const Tensor& x = call.input("x");
  const int length = channels_of(call);
  const Tensor scale = parameter_of(call, "scale", 1);
  const int rows = rows_of(x);
  const Statistics* statistics = saved_statistics(call, rows);
  // Each chunk of rows has sums of its own, so the order of summation depends on the shape alone.
  const int chunk_rows = std::clamp(rows / 16, 4, kMaxFloatTerms);
  const int chunks = ceil_div(rows, chunk_rows);
  const Tensor dx = Tensor::uninitialized(DType::kFloat32, x.shape());
  const Tensor dscale = Tensor::zeros(DType::kFloat32, {chunks, length});
  const Tensor doffset = centered ? Tensor::zeros(DType::kFloat32, {chunks, length}) : dscale;
  parallel_for(chunks, (int64_t{length} * 2 + 40) * chunk_rows, [&](int begin, int end) {
    for (int row = begin * chunk_rows; row < rows && row / chunk_rows < end; ++row) {
      const int at = row * length;
      const int sums_at = row / chunk_rows * length;
      row_gradient(dy.data() + at, x.data() + at, scale.data(), statistics[row], length, centered,
                   dx.mutable_data() + at, dscale.mutable_data() + sums_at,
                   doffset.mutable_data() + sums_at);
    }
  });
  Tensors gradients = {dx, sum(dscale, {0}, false)};
  if (centered) gradients.push_back(sum(doffset, {0}, false));
  return gradients;
}

template <auto kBody, bool kCentered>
Tensors run(const Call& call) {
  return kBody(call, kCentered);
}

constexpr Kernel kKernels[] = {
    {"LayerNorm", {kNormX, kNormScale, kNormOffset}, {"epsilon"}, run<normalize_rows, true>},
    {"LayerNormGrad", {kNormDy, kNormX, kStatistics, kNormScale}, {}, run<gradient_of_rows, true>},
    {"RmsNorm", {kNormX, kNormScale}, {"epsilon"}, run<normalize_rows, false>},
    {"RmsNormGrad", {kNormDy, kNormX, kStatistics, kNormScale}, {}, run<gradient_of_rows, false>},
};
const Registration registration(kKernels);

}  // namespace
}  // namespace wasmgrad
