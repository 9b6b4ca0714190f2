#include "ops/finite.h"

#include "simd/vec.h"

namespace wasmgrad {

bool has_finite_sum(const float* values, int count) {
  Vec total = 0;
  int left = count;
#pragma clang loop unroll(disable)
  for (; left >= 4 * kLanes; left -= 4 * kLanes, values += 4 * kLanes) {
    total += (load(values) + load(values + kLanes)) +
             (load(values + 2 * kLanes) + load(values + 3 * kLanes));
  }
#pragma clang loop unroll(disable)
  for (; left > 0; left -= kLanes, values += kLanes) total += keep(first_lanes(left), load(values));
  return !any(~(abs(total) < kInfinity));
}

}  // namespace wasmgrad
