// Grows the heap in steps. The C library would add single pages, so that each new pattern of free
// blocks made it creep, and every growth costs the glue and the workers new views.
#include <algorithm>
#include <cstddef>

namespace {

constexpr size_t kPageBytes = 65536;
// A quarter more than is needed, up to 16 MiB. Pages cost no real memory until they are written.
constexpr size_t kSpareFraction = 4;
constexpr size_t kMostSparePages = 256;

bool grow_by(size_t pages) {
  return __builtin_wasm_memory_grow(0, pages) != static_cast<size_t>(-1);
}

}  // namespace

extern "C" {

void emscripten_notify_memory_growth(size_t memory);

// The linker puts this in the place of emscripten_resize_heap, which malloc calls.
// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming)
int __wrap_emscripten_resize_heap(size_t bytes) {
  const size_t needed = (bytes - 1) / kPageBytes + 1;
  const size_t present = __builtin_wasm_memory_size(0);
  // A full 4 GiB is 0 as a size_t, and then the C library asks for what it has.
  if (needed <= present) return 1;
  const size_t spare = std::min(needed / kSpareFraction, kMostSparePages);
  if (!grow_by(needed - present + spare) && !grow_by(needed - present)) return 0;
  emscripten_notify_memory_growth(0);
  return 1;
}

}  // extern "C"
