// tfjs's values for attributes that a call leaves out. The manifest passes them on to the glue.
#pragma once

namespace wasmgrad {

inline constexpr double kDefaultLeakyReluAlpha = 0.2;
inline constexpr double kDefaultBatchNormEpsilon = 0.001;

}  // namespace wasmgrad
