#include "xnn/operator.h"

#include <malloc.h>

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "core/buffer.h"
#include "core/error.h"
#include "core/memory.h"

namespace wasmgrad::xnn {
namespace {

static_assert(kOverreadBytes >= XNN_EXTRA_BYTES);

size_t last_request = 0;

void* allocate_plain(void*, size_t bytes) {
  last_request = bytes;
  return try_allocate(bytes);
}

void* reallocate_plain(void*, void* block, size_t bytes) {
  void* moved = allocate_plain(nullptr, bytes);
  if (moved != nullptr && block != nullptr) {
    std::memcpy(moved, block, std::min(bytes, malloc_usable_size(block)));
    deallocate(block);
  }
  return moved;
}

void deallocate_plain(void*, void* block) { deallocate(block); }

// The byte before an aligned block holds its distance from the real one.
void* allocate_aligned(void*, size_t alignment, size_t bytes) {
  last_request = bytes;
  auto* block = static_cast<uint8_t*>(try_allocate(uint64_t{bytes} + alignment));
  if (block == nullptr) return nullptr;
  const size_t distance = alignment - reinterpret_cast<uintptr_t>(block) % alignment;
  block[distance - 1] = static_cast<uint8_t>(distance);
  return block + distance;
}

void deallocate_aligned(void*, void* block) {
  auto* aligned = static_cast<uint8_t*>(block);
  if (aligned != nullptr) deallocate(aligned - aligned[-1]);
}

}  // namespace

void initialize() {
  static constexpr xnn_allocator kAllocator{nullptr,          allocate_plain,   reallocate_plain,
                                            deallocate_plain, allocate_aligned, deallocate_aligned};
  static const xnn_status status = xnn_initialize(&kAllocator);
  check(status);
}

void check(xnn_status status) {
  if (status == xnn_status_out_of_memory) fail_out_of_memory(last_request);
  require(status == xnn_status_success, "XNNPACK refused the call, with status {}",
          static_cast<int>(status));
}

}  // namespace wasmgrad::xnn
