// Limits that keep a call from exhausting JavaScript's heap, which cannot be caught. Those of a
// shape are in shape.h, and docs/limits.md lists them all.
#pragma once

namespace wasmgrad {

// The inputs of one call, and likewise its outputs.
inline constexpr int kMaxTensors = 1 << 20;

inline constexpr int kMaxStrings = 1 << 25;

}  // namespace wasmgrad
