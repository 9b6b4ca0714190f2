// Sends the standard containers through the one allocator, so that they are counted, keep the
// user's limit, and fail with the same error.
#include <cstddef>

#include "core/memory.h"

void* operator new(size_t bytes) { return wasmgrad::allocate(bytes); }
void operator delete(void* block) noexcept { wasmgrad::deallocate(block); }
void operator delete(void* block, size_t) noexcept { wasmgrad::deallocate(block); }
