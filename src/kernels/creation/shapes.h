#pragma once

#include "core/tensor.h"

namespace wasmgrad {

// The dimensions in an int32 vector, unchecked. Throws, with `name` in the message, on other ranks.
Shape shape_in(const Tensor& vector, const char* name);

}  // namespace wasmgrad
