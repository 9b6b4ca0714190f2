// The table of the formats in which weights can be stored: see core/compact.h.
#pragma once

#include <array>

#include "core/compact.h"

namespace wasmgrad::formats {

extern const Format int8;
extern const Format float16;

inline constexpr std::array kAll = {&int8, &float16};

}  // namespace wasmgrad::formats
