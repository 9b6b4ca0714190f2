#include "core/memory.h"

#include <malloc.h>

#include <algorithm>
#include <cstdlib>

#include "core/error.h"

namespace wasmgrad {
namespace {

constexpr uint64_t kAddressSpace = uint64_t{1} << 32;

size_t allocated = 0;
uint64_t limit = kAddressSpace;
Reclaimer reclaim = []() noexcept {};

void* allocate_within_limit(uint64_t bytes) {
  if (bytes >= kAddressSpace || allocated + bytes > limit) return nullptr;
  void* block = std::malloc(std::max<size_t>(bytes, 1));
  if (block != nullptr) allocated += malloc_usable_size(block);
  return block;
}

}  // namespace

void* try_allocate(uint64_t bytes) noexcept {
  if (void* block = allocate_within_limit(bytes)) return block;
  reclaim();
  return allocate_within_limit(bytes);
}

void* allocate(uint64_t bytes) {
  void* block = try_allocate(bytes);
  if (block == nullptr) fail_out_of_memory(bytes);
  return block;
}

void fail_out_of_memory(uint64_t bytes) {
  fail("out of memory: asked for {} bytes, with {} bytes in use and a limit of {}", bytes,
       allocated, limit);
}

void deallocate(void* block) noexcept {
  if (block == nullptr) return;
  allocated -= malloc_usable_size(block);
  std::free(block);
}

size_t bytes_allocated() { return allocated; }

uint64_t bytes_available() { return limit - std::min<uint64_t>(allocated, limit); }

void set_memory_limit(uint64_t bytes) {
  limit = std::min(bytes, kAddressSpace);
  if (allocated > limit) reclaim();
}

void set_reclaimer(Reclaimer reclaimer) { reclaim = reclaimer; }

}  // namespace wasmgrad
