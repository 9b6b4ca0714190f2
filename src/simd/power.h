// Powers, with IEEE 754's results for special values. They work in double precision and round once,
// so a result that float32 can hold, such as 10^3, is exact.
#pragma once

#include "simd/vec.h"

namespace wasmgrad {

Vec pow(Vec base, Vec exponent);

// Squares repeatedly, which is quicker than pow for a small exponent.
Vec pow_whole(Vec base, int exponent);

// Wraps on overflow. A negative power is truncated, so it is 0 unless the base is 1 or -1.
IVec pow(IVec base, IVec exponent);

}  // namespace wasmgrad
