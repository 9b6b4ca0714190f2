// Finds the largest tap of each window, and moves values to and from the winners. The gradients of
// max pooling and of dilation, of every order, are such moves.
#pragma once

#include <cstdint>

#include "core/tensor.h"
#include "core/window.h"

namespace wasmgrad {

// The operand that the winners' positions point into.
enum class Operand : unsigned char { kInput, kFilter };

struct Winners {
  Tensor values;
  Tensor positions;  // Flat int32 offsets, or -1 for a window that lies wholly in the padding.
  Operand operand;
  int64_t max_wins;  // At most how many windows one element can win.
};

// Without a filter this is max pooling, which skips NaN unless the window holds nothing else.
// With one, of x's dtype and the shape
// [height, width, channels], it is dilation: each tap adds its filter value, and NaN wins.
// As in tfjs, a tie goes to the first tap in two dimensions, and to the last in three.
Winners find_winners(const Window& window, const Tensor& x, const Tensor& filter = {},
                     Operand operand = Operand::kInput);

// The elements of `values` at the winners' positions, and zero where no tap won.
Tensor gather_winners(const Winners& winners, const Tensor& values);

// The adjoint of gather_winners, for values of the given shape.
Tensor add_to_winners(const Winners& winners, const Tensor& dy, const Shape& shape);

}  // namespace wasmgrad
