#pragma once

#include <algorithm>
#include <bit>

#include "core/buffer.h"
#include "simd/accumulate.h"

namespace wasmgrad {

// Lets threads share one long sum of arrays. Each slice of the terms is summed into an array of its
// own, and the arrays are added in order. The slice count must follow from shapes alone.
class PartialSums {
 public:
  // A count that 2 or 4 threads share evenly, if there are enough worthwhile pieces.
  static int slices_for(int pieces) {
    return static_cast<int>(std::bit_floor(static_cast<unsigned>(std::clamp(pieces, 1, 8))));
  }

  PartialSums(float* result, int size, int slices)
      : result_(result),
        size_(size),
        slices_(slices),
        others_(slices > 1 ? Scratch<float>(int64_t{size} * (slices - 1)) : Scratch<float>()) {}

  float* slice(int index) const { return index == 0 ? result_ : &others_[(index - 1) * size_]; }

  void add_up() const {
    for (int index = 1; index < slices_; ++index) add_to(result_, size_, slice(index));
  }

 private:
  float* result_;
  int size_;
  int slices_;
  Scratch<float> others_;
};

}  // namespace wasmgrad
