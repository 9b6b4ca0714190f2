#include "linalg/winograd.h"

#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <vector>

#include "exact_values.h"

namespace wasmgrad {
namespace {

Tensor exact_tensor(const Shape& shape, unsigned seed) {
  Tensor x = Tensor::uninitialized(DType::kFloat32, shape);
  std::copy_n(exact_values(x.size(), seed).begin(), x.size(), x.mutable_data());
  return x;
}

// The transforms only halve, so they are exact on small integers too.
void check_against_direct_sums(const Window& window, int outputs) {
  const auto& [rank, batch, inputs, depth, height, width] = window;
  const Tensor x = exact_tensor(window.input_shape(), 1);
  const Tensor filter = exact_tensor({3, 3, inputs, outputs}, 2);
  const Tensor dy = exact_tensor(window.output_shape(outputs), 3);
  std::vector<float> want_y(dy.size());
  std::vector<float> want_gradient(filter.size());
  for (int pixel = 0; pixel < dy.size() / outputs; ++pixel) {
    const int image = pixel / width.output / height.output;
    for (int tap = 0; tap < 9; ++tap) {
      const int row = height.origin(pixel / width.output % height.output) + tap / 3;
      const int column = width.origin(pixel % width.output) + tap % 3;
      if (row < 0 || row >= height.input || column < 0 || column >= width.input) continue;
      const float* input =
          x.data() + ((image * height.input + row) * width.input + column) * inputs;
      for (int pair = 0; pair < inputs * outputs; ++pair) {
        const int weight = tap * inputs * outputs + pair;
        const int output = pixel * outputs + pair % outputs;
        want_y[output] += input[pair / outputs] * filter.data()[weight];
        want_gradient[weight] += input[pair / outputs] * dy.data()[output];
      }
    }
  }

  const Tensor y = Tensor::uninitialized(DType::kFloat32, dy.shape());
  winograd::convolve(window, x.data(), filter, false, {}, y.mutable_data(),
                     [](int image) { FAIL("a sum of image " << image << " is not finite"); });
  REQUIRE(std::equal(want_y.begin(), want_y.end(), y.data()));
  const Tensor gradient = Tensor::uninitialized(DType::kFloat32, filter.shape());
  REQUIRE(winograd::filter_gradient(window, x.data(), dy, gradient.mutable_data()));
  REQUIRE(std::equal(want_gradient.begin(), want_gradient.end(), gradient.data()));
}

}  // namespace

TEST_CASE("Winograd's convolution and filter gradient are exact on ragged tiles and channels") {
  for (const int pad : {-1, 0, 1, 2}) {
    for (const int side : {4, 5, 11}) {
      for (const auto& [inputs, outputs] : {std::pair{1, 1}, {4, 9}, {7, 66}, {65, 3}}) {
        CAPTURE(pad, side, inputs, outputs);
        check_against_direct_sums({.spatial_rank = 2,
                                   .batch = 2,
                                   .channels = inputs,
                                   .height = {side + 2 - 2 * pad, side, 3, 1, 1, pad},
                                   .width = {side + 1, side + 1, 3, 1, 1, 1}},
                                  outputs);
      }
    }
  }
}

}  // namespace wasmgrad
