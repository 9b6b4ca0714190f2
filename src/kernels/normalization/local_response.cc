// Local response normalization: y = x * norm^-beta, with norm = bias + alpha * window_sum(x^2).
#include <algorithm>
#include <cstring>

#include "core/copy.h"
#include "core/kernel.h"
#include "core/map.h"
#include "core/parallel.h"
#include "ops/cast.h"
#include "ops/elementwise.h"
#include "simd/accumulate.h"
#include "simd/power.h"

namespace wasmgrad {
namespace {

void copy_floats(float* target, const float* source, int count) {
  copy_bytes(reinterpret_cast<std::byte*>(target), reinterpret_cast<const std::byte*>(source),
             count * sizeof(float));
}

// sums[i] = runs[i] + ... + runs[i + 2 radius], for as many as `count` elements allow. The window
// is put together from runs that double in length, which takes log(radius) passes and, unlike a
// difference of prefix sums, cancels nothing.
void slide(float* sums, float* runs, int count, int radius) {
  copy_floats(sums, runs, count);
  for (int run = 1, covered = 1; radius > 0; radius /= 2) {
    add_to(runs, count - run, runs + run);
    run *= 2;
    if (radius % 2 == 0) continue;
    add_to(sums, count - covered, runs + covered);
    covered += run;
  }
}

// Sums each element with those up to depthRadius away along the last axis. It is its own adjoint.
Tensor window_sum(const Tensor& x, const Call& call) {
  const int depth_radius = call.attribute("depthRadius").integer_or(5);
  require(depth_radius >= 0, "depthRadius must not be negative, but is {}", depth_radius);
  require(x.rank() > 0, "x must have rank 1 or more");
  if (x.size() == 0) return x;
  Tensor y = Tensor::uninitialized(DType::kFloat32, x.shape());

  // Rows are laid end to end with `radius` zeros around each, and slid over as one.
  constexpr int kChunk = 2048;  // About this many floats at a time, which stay in the L1 cache.
  const int depth = x.dim(-1);
  const int radius = std::min(depth_radius, depth - 1);
  const int pitch = depth + radius;
  const int chunk_rows = std::min(ceil_div(kChunk, pitch), x.size() / depth);
  const int room = checked_dimension(int64_t{chunk_rows} * pitch + radius + 4 * kLanes);
  const Scratch<float> scratch(int64_t{room} * 2 * thread_count());
  parallel_for(x.size() / depth, int64_t{pitch} * 2, [&](int begin, int end, int thread) {
    float* runs = scratch.data() + thread * 2 * room;
    float* sums = runs + room;
    for (int first = begin; first < end; first += chunk_rows) {
      const int rows = std::min(chunk_rows, end - first);
      std::memset(runs, 0, room * sizeof(float));
      for (int row = 0; row < rows; ++row) {
        copy_floats(runs + radius + row * pitch, x.data() + (first + row) * depth, depth);
      }
      slide(sums, runs, rows * pitch + radius, radius);
      for (int row = 0; row < rows; ++row) {
        copy_floats(y.mutable_data() + (first + row) * depth, sums + row * pitch, depth);
      }
    }
  });
  return y;
}

Vec affine(Vec x, Vec slope, Vec bias) { return madd(x, slope, bias); }
Vec over_power(Vec x, Vec norm, Vec beta) { return x * pow(norm, -beta); }
Vec over_root(Vec x, Vec norm) { return x / sqrt(norm); }
Vec over_three_quarters(Vec x, Vec norm) { return x / (sqrt(norm) * sqrt(sqrt(norm))); }
Vec share(Vec dy, Vec y, Vec norm) { return dy * y / norm; }
Vec add_product(Vec sum, Vec a, Vec b, Vec c) { return madd(a * b, c, sum); }

Tensor scalar(double value) { return Tensor::scalar(static_cast<float>(value)); }

struct Response {
  Tensor x;
  double alpha;
  double beta;
  Tensor norm;

  explicit Response(const Call& call)
      : x(as_float(call.input("x"))),
        alpha(call.attribute("alpha").number_or(1)),
        beta(call.attribute("beta").number_or(0.5)) {
    const Tensor slope = scalar(alpha);
    const Tensor bias = scalar(call.attribute("bias").number_or(1));
    const Tensor energy = window_sum(apply<functor::Square>(x), call);
    norm = map(kMapped<affine>, {&energy, &slope, &bias});
  }

  // a * norm^-beta. The two usual exponents take square roots only.
  Tensor damped(const Tensor& a) const {
    if (beta == 0.5) return map(kMapped<over_root, 32>, {&a, &norm});
    if (beta == 0.75) return map(kMapped<over_three_quarters, 48>, {&a, &norm});
    const Tensor exponent = scalar(beta);
    return map(kMapped<over_power, 240>, {&a, &norm, &exponent});
  }
};

Tensor local_response(const Call& call) {
  const Response response(call);
  return response.damped(response.x);
}

// dx = dy * norm^-beta - 2 alpha beta x * window_sum(dy y / norm)
Tensor local_response_gradient(const Call& call) {
  const Tensor dy = as_float(call.input("dy"));
  const Tensor y = as_float(call.input("y"));
  require_shape(dy, call.input("x").shape(), "dy");
  require_shape(y, dy.shape(), "y");
  const Response response(call);
  const Tensor shares = window_sum(map(kMapped<share, 16>, {&dy, &y, &response.norm}), call);
  const Tensor direct = response.damped(dy);
  const Tensor weight = scalar(-2 * response.alpha * response.beta);
  return map(kMapped<add_product>, {&direct, &response.x, &shares, &weight});
}

Tensor window_sum_kernel(const Call& call) { return window_sum(call.input(0), call); }

constexpr Kernel kKernels[] = {
    {"LRN", {{"x", kRealOrBool}}, {"depthRadius", "bias", "alpha", "beta"}, local_response},
    {"LRNGrad",
     {{"x", kRealOrBool}, {"y", kRealOrBool}, {"dy", kRealOrBool}},
     {"depthRadius", "bias", "alpha", "beta"},
     local_response_gradient},
    {"LRNWindowSum", {{"x", kFloat}}, {"depthRadius"}, window_sum_kernel},
};
const Registration registration(kKernels);

}  // namespace
}  // namespace wasmgrad
