// Barriers that keep LLVM from rearranging a microkernel. It sees unlimited registers in wasm,
// while the engine has 15 vector registers and about 11 others to give on x86.
#pragma once

#include "simd/vec.h"

namespace wasmgrad {

// Keeps a multiply-add, and the loads before it, where the source has them.
[[gnu::always_inline]] inline void pin(Vec& sum) { asm volatile("" : "+r"(sum) : : "memory"); }

// Hides how a pointer was computed. LLVM would otherwise keep an offset for each load from it, or
// trade the loads' constant offsets for an addition each.
template <typename T>
[[gnu::always_inline]] inline T* opaque(T* pointer) {
  asm("" : "+r"(pointer));
  return pointer;
}

}  // namespace wasmgrad
