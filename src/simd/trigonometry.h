// The circular functions and their inverses, in radians. They keep the promises of math.h.
#pragma once

#include "simd/vec.h"

namespace wasmgrad {

Vec sin(Vec x);
Vec cos(Vec x);
Vec tan(Vec x);

Vec asin(Vec x);
Vec acos(Vec x);
Vec atan(Vec x);
// The angle of the point (x, y), with C's results for zeros and infinities.
Vec atan2(Vec y, Vec x);

}  // namespace wasmgrad
