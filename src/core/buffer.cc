#include "core/buffer.h"

#include <algorithm>
#include <cstring>
#include <new>

#include "core/cache.h"
#include "core/memory.h"

namespace wasmgrad {
namespace {

constexpr size_t kAlignment = 16;

// ASan cannot see a write into the padding, so its build checks a pattern there. The pattern is a
// NaN, and also fills new buffers, to show up elements that a kernel forgot to write.
constexpr bool kGuarded = __has_feature(address_sanitizer);
constexpr std::byte kGuard{0xff};

uint64_t last_id = 0;

}  // namespace

Buffer* Buffer::create(uint64_t bytes) {
  void* block = allocate(sizeof(Buffer) + kAlignment + bytes + kOverreadBytes);
  return new (block) Buffer(static_cast<size_t>(bytes));
}

Buffer::Buffer(size_t bytes)
    : id_(++last_id), data_(reinterpret_cast<std::byte*>(this + 1)), bytes_(bytes) {
  data_ += -reinterpret_cast<uintptr_t>(data_) % kAlignment;
  if constexpr (kGuarded) std::fill_n(data_, bytes + kOverreadBytes, kGuard);
}

void Buffer::release() noexcept {
  if (--references_ > 0) return;
  if constexpr (kGuarded) {
    if (std::count(data_ + bytes_, data_ + bytes_ + kOverreadBytes, kGuard) != kOverreadBytes) {
      __builtin_trap();
    }
  }
  if (watched_) evict_from_cache(id_);
  deallocate(this);
}

BufferRef::~BufferRef() {
  if (buffer_ != nullptr) buffer_->release();
}

}  // namespace wasmgrad
