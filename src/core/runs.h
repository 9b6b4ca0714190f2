// The innermost loops of data movement: equal runs of bytes at even steps. The size of the moves is
// chosen once for all the runs, so a run of a few bytes costs about a cycle.
#pragma once

#include <cstddef>

#include "simd/vec.h"

namespace wasmgrad {

// About this many bytes, read and then written, stay in the L1 cache.
inline constexpr int kBlockBytes = 16 << 10;

struct Runs {
  size_t bytes;
  int count = 1;
  ptrdiff_t target_step = 0;  // In bytes; negative is fine.
  ptrdiff_t source_step = 0;
};

// The source and the target must not overlap. Very long runs are shared among threads.
void copy_runs(std::byte* target, const std::byte* source, const Runs& runs);

// An element of 1, 2, 4 or 8 bytes, repeated through a vector.
ByteVec pattern_of(const void* element, size_t bytes);

// Each run holds a whole number of the pattern's elements.
void fill_runs(std::byte* target, ByteVec pattern, const Runs& runs);

}  // namespace wasmgrad
