// Draws outcomes from each row's categorical distribution, whatever the generator.
#pragma once

#include "core/function_ref.h"
#include "core/tensor.h"

namespace wasmgrad {

// Fills y, which is int32 and not empty, with the same number of outcomes for each row along the
// last axis of `weights`. `uniform` gives the number in [0, 1) for each position of y. Throws if a
// row is no distribution.
void draw_outcomes(const Tensor& weights, FunctionRef<double(int)> uniform, Tensor& y, int samples);

}  // namespace wasmgrad
