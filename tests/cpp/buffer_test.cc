#include "core/buffer.h"

#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <cmath>
#include <cstdint>

namespace wasmgrad {
namespace {

TEST_CASE("the padding of a buffer holds no subnormal number, whatever its memory held before") {
  constexpr int kPadding = kOverreadBytes / sizeof(float);
  for (int size = 1; size < 200; ++size) {
    {
      const Scratch<int32_t> integers(size + 2 * kPadding);
      std::fill_n(integers.data(), size + 2 * kPadding, 7);
    }
    const Scratch<float> floats(size);
    const float* padding = floats.data() + size;
    REQUIRE(std::none_of(padding, padding + kPadding,
                         [](float x) { return std::fpclassify(x) == FP_SUBNORMAL; }));
  }
}

}  // namespace
}  // namespace wasmgrad
