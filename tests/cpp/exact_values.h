#pragma once

#include <limits>
#include <random>
#include <vector>

#include "core/buffer.h"

namespace wasmgrad {

// Small integers, whose sums of products are exact in any order. NaNs follow them as far as a
// kernel may read, and show up in any result that depends on them.
inline std::vector<float> exact_values(int count, unsigned seed) {
  std::minstd_rand random(seed);
  std::vector<float> values(count + kOverreadBytes / sizeof(float),
                            std::numeric_limits<float>::quiet_NaN());
  for (int i = 0; i < count; ++i) values[i] = static_cast<float>(random() % 7) - 3;
  return values;
}

}  // namespace wasmgrad
