// Finds the largest tap of each window, and moves values to and from the winners. The gradients of
// max pooling and of dilation, of every order, are such moves.
#pragma once

#include "core/tensor.h"
#include "core/window.h"

namespace wasmgrad {

// The tensor that positions point into.
enum class Among : unsigned char { kInput, kFilter };

struct Winners {
  Tensor values;
  Tensor positions;  // Flat int32 offsets, or -1 where no tap won.
};

// Without a filter this is max pooling, which skips NaN. With one, of x's dtype and the shape
// [height, width, channels], it is dilation: each tap adds its filter value, and NaN wins.
// As in tfjs, a tie goes to the first tap in two dimensions, and to the last in three.
Winners find_winners(const Window& window, const Tensor& x, const Tensor& filter = {},
                     Among among = Among::kInput);

// The values at the positions, and zero for -1.
Tensor take_at(const Tensor& positions, const Tensor& values);

// The adjoint of take_at, for values of the given shape.
Tensor add_at(const Tensor& positions, const Tensor& dy, const Shape& shape, Among among);

}  // namespace wasmgrad
