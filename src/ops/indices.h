// Reads int32 tensors that hold indices, segment ids or a shape.
#pragma once

#include "core/function_ref.h"
#include "core/tensor.h"

namespace wasmgrad {

// The position of the first index outside [lowest, highest], or -1.
int find_outside(const Tensor& indices, int lowest, int highest);

// Calls visit(id, begin, end) for each stretch of equal ids.
void for_each_segment(const Tensor& ids, FunctionRef<void(int, int, int)> visit);

// The dimensions in a vector, unchecked. Throws, with `name` in the message, on other ranks.
Shape shape_in(const Tensor& vector, const char* name);

}  // namespace wasmgrad
