// The innermost loops of data movement. They copy or fill runs of consecutive bytes that have one
// length and are evenly spaced. The size of the moves is chosen once for all the runs, so a run of
// a few bytes costs about a cycle.
#pragma once

#include <array>
#include <bit>
#include <cstddef>

#include "simd/vec.h"

namespace wasmgrad {

// A block of about this many bytes stays in the L1 cache while it is read and written.
inline constexpr int kBlockBytes = 16 << 10;

struct ByteRuns {
  size_t bytes;
  int count = 1;
  ptrdiff_t target_step = 0;  // In bytes; negative is fine.
  ptrdiff_t source_step = 0;
};

// The source and the target must not overlap. Very long runs are shared among threads.
void copy_runs(std::byte* target, const std::byte* source, const ByteRuns& runs);

// Copies one run. It is quicker than memcpy for a short one, since wasm's own bulk copy is a call
// into the engine.
void copy_bytes(std::byte* target, const std::byte* source, size_t bytes);

// One element, repeated through a vector.
template <typename Element>
inline ByteVec splat(const std::byte* element) {
  using Lanes = Element __attribute__((ext_vector_type(sizeof(ByteVec) / sizeof(Element))));
  return std::bit_cast<ByteVec>(Lanes(load<Element>(element)));
}

// A vector that repeats one element. As an array it passes between functions through memory. That
// matters, since the revectorizer of Node 26 aborts the process on two adjacent stores of a vector
// that is a parameter or the result of a call.
struct Pattern {
  std::array<std::byte, sizeof(ByteVec)> bytes{};

  ByteVec vector() const { return load<ByteVec>(bytes.data()); }
};

// For an element of 1, 2, 4 or 8 bytes.
Pattern pattern_of(const void* element, size_t bytes);

// Each run holds a whole number of the pattern's elements.
void fill_runs(std::byte* target, const Pattern& pattern, const ByteRuns& runs);

}  // namespace wasmgrad
