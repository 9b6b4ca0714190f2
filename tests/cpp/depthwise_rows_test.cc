#include "linalg/depthwise_rows.h"

#include <catch2/catch_test_macros.hpp>
#include <cmath>
#include <vector>

#include "exact_values.h"

namespace wasmgrad {
namespace {

int count_errors(const Window& window) {
  const auto& [rank, batch, channels, depth, height, width] = window;
  const int size = height.output * width.output * channels;
  const std::vector<float> x = exact_values(height.input * width.input * channels, 1);
  const std::vector<float> filter = exact_values(window.taps() * channels, 2);
  const std::vector<float> bias = exact_values(channels, 3);
  std::vector<float> y = exact_values(size, 4);
  depthwise_rows(window, x.data(), filter.data(), {.bias = bias.data(), .low = -5}, y.data());

  int errors = static_cast<int>(!std::isnan(y[size]));
  for (int index = 0; index < size; ++index) {
    const int c = index % channels;
    float want = bias[c];
    for (int tap = 0; tap < window.taps(); ++tap) {
      const int row = height.origin(index / channels / width.output) + tap / width.taps;
      const int column = width.origin(index / channels % width.output) + tap % width.taps;
      if (row < 0 || row >= height.input || column < 0 || column >= width.input) continue;
      want += x[(row * width.input + column) * channels + c] * filter[tap * channels + c];
    }
    errors += static_cast<int>(y[index] != std::max(want, -5.0F));
  }
  return errors;
}

}  // namespace

TEST_CASE("depthwise_rows is exact for every strip width, padding and tail of channels") {
  for (const int taps : {2, 3, 5}) {
    for (const int stride : {1, 2, 3}) {
      for (const int pad : {-1, 0, 1, 3}) {
        for (int outputs = 1; outputs <= 17; ++outputs) {
          for (const int channels : {1, 4, 7, 18}) {
            const int input = std::max(1, (outputs - 1) * stride + taps - 2 * pad);
            CAPTURE(taps, stride, pad, outputs, channels);
            REQUIRE(count_errors({.spatial_rank = 2,
                                  .batch = 1,
                                  .channels = channels,
                                  .height = {2, 2, 3, 1, 1, 1},
                                  .width = {input, outputs, taps, stride, 1, pad}}) == 0);
          }
        }
      }
    }
  }
}

}  // namespace wasmgrad
