#include "linalg/depthwise_strips.h"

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
  convolve_depthwise_strips(window, x.data(), filter.data(),
                            {.bias = bias.data(), .rectifier = Rectifier::kRelu}, y.data());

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
    errors += static_cast<int>(y[index] != std::max(want, 0.0F));
  }
  return errors;
}

}  // namespace

TEST_CASE("depthwise strips are exact for every width, padding and tail of channels") {
  for (const int taps : {3, 5}) {
    for (const int stride : {1, 2}) {
      for (int pad = -1; pad <= taps / 2; ++pad) {
        for (const int outputs : {1, 2, 3, 4, 5, 7, 8, 9, 15, 17, 32, 33, 70}) {
          for (const int channels : {1, 4, 7, 36}) {
            const int input = (outputs - 1) * stride + taps - 2 * pad;
            // The middle row of outputs has all three lines of the filter inside the input.
            const Window window{.spatial_rank = 2,
                                .batch = 1,
                                .channels = channels,
                                .height = {.input = 3, .output = 3, .taps = 3, .pad_before = 1},
                                .width = {.input = input,
                                          .output = outputs,
                                          .taps = taps,
                                          .stride = stride,
                                          .pad_before = pad}};
            CAPTURE(taps, stride, pad, outputs, channels);
            REQUIRE(suits_depthwise_strips(window));
            REQUIRE(count_errors(window) == 0);
          }
        }
      }
    }
  }
}

}  // namespace wasmgrad
