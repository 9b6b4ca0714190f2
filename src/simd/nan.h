// Extrema that propagate a NaN in either operand.
#pragma once

#include "simd/vec.h"

namespace wasmgrad {

// Gives NaN where x is NaN, and y elsewhere. It works because a mask of all ones is a NaN.
inline Vec with_nans_of(Vec x, Vec y) { return from_bits(bits_of(y) | is_nan(x)); }

// Wasm's own max and min take eight instructions on x86.
inline Vec maximum(Vec a, Vec b) { return with_nans_of(b, at_least(a, b)); }
inline Vec minimum(Vec a, Vec b) { return with_nans_of(b, at_most(a, b)); }

}  // namespace wasmgrad
