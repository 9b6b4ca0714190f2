#include "xnn/operator.h"

#include <malloc.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <optional>
#include <utility>

#include "core/buffer.h"
#include "core/error.h"
#include "core/memory.h"

namespace wasmgrad::xnn {
namespace {

static_assert(kOverreadBytes >= XNN_EXTRA_BYTES);

// The size of an allocation that has failed since the last check. XNNPACK's status does not always
// tell: without its row of zeros, a convolution is deleted and reported as a success.
std::optional<uint64_t> refused;

void* allocate_or_note(uint64_t bytes) {
  void* block = try_allocate(bytes);
  if (block == nullptr) refused = bytes;
  return block;
}

void* allocate_plain(void*, size_t bytes) { return allocate_or_note(bytes); }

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
  auto* block = static_cast<uint8_t*>(allocate_or_note(uint64_t{bytes} + alignment));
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
  if (const std::optional<uint64_t> bytes = std::exchange(refused, {})) fail_out_of_memory(*bytes);
  require(status == xnn_status_success, "XNNPACK refused the call, with status {}",
          static_cast<int>(status));
}

}  // namespace wasmgrad::xnn
