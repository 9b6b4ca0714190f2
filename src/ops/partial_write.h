#pragma once

#include "core/kernel.h"

namespace wasmgrad {

// The body of every kernel that has a PartialWrite.
Tensor write_part_of_copy(const Call& call);

}  // namespace wasmgrad
