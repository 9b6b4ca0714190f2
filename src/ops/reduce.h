// The one reduction planner. It merges neighbouring axes, and makes one pass for each run of
// reduced axes, so that no set of axes needs a transposed copy.
#pragma once

#include <array>
#include <span>

#include "core/tensor.h"
#include "ops/lines.h"

namespace wasmgrad {

class ReductionPlan {
 public:
  static constexpr int kMaxPasses = (kMaxRank + 1) / 2;

  // Axes may be negative, repeated, and in any order. Throws if one is out of range.
  ReductionPlan(const Shape& shape, const Dims& axes, bool keep_dims);

  const Shape& output_shape() const { return keep_dims_ ? kept_ : dropped_; }
  // The output's shape with a 1 for each reduced axis, which broadcasts to the input's.
  const Shape& kept_shape() const { return kept_; }
  // How many elements go into each output.
  int terms() const { return terms_; }
  // Each pass reduces the lines of the one before. An empty input has none.
  std::span<const Lines> passes() const { return {passes_.data(), pass_count_}; }

  // An output, or its gradient, as float32 of the kept shape. Throws if it has another shape.
  Tensor aligned(const Tensor& y, const char* name) const;

 private:
  Shape kept_;
  Shape dropped_;
  bool keep_dims_;
  int terms_ = 1;
  size_t pass_count_ = 0;
  std::array<Lines, kMaxPasses> passes_;
};

// Reduces each line to one element of a tensor with the given shape.
using ReducePass = Tensor (*)(const Tensor& x, const Lines& lines, const Shape& shape);

struct Reducer {
  ReducePass floats;
  ReducePass ints;
  double identity;  // The result for no terms.
};

// Bools are reduced as int32, and the result stays int32.
Tensor reduce(const Reducer& reducer, const Tensor& x, const ReductionPlan& plan);

Tensor sum(const Tensor& x, const ReductionPlan& plan);

// With no axes, nothing is summed.
inline Tensor sum(const Tensor& x, const Dims& axes, bool keep_dims) {
  return sum(x, ReductionPlan(x.shape(), axes, keep_dims));
}

}  // namespace wasmgrad
