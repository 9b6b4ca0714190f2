// The one allocator. It counts every byte, keeps the user's limit, and drops caches before it
// gives up. Only the calling thread may use it.
#pragma once

#include <cstddef>
#include <cstdint>

namespace wasmgrad {

// Null if there is no room, even with the caches dropped.
void* try_allocate(uint64_t bytes) noexcept;

// Throws an Error that says how much was asked for and how much is in use.
void* allocate(uint64_t bytes);
[[noreturn]] void fail_out_of_memory(uint64_t bytes);

void deallocate(void* block) noexcept;

// All live allocations, caches included.
size_t bytes_allocated();
// What the limit leaves. The heap may have less.
uint64_t bytes_available();

// Later allocations fail if they would take bytes_allocated() past this.
void set_memory_limit(uint64_t bytes);

// Sets the function that frees the caches when memory runs short.
using Reclaimer = void (*)() noexcept;
void set_reclaimer(Reclaimer reclaimer);

}  // namespace wasmgrad
