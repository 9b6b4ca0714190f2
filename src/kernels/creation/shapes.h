#pragma once

#include "core/tensor.h"

namespace wasmgrad {

// The shape that an int32 vector holds. Throws, with `name` in the message, if it is not one.
Shape shape_in(const Tensor& vector, const char* name);

}  // namespace wasmgrad
