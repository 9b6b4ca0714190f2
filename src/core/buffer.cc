#include "core/buffer.h"

#include <sanitizer/asan_interface.h>

#include <algorithm>
#include <cstring>
#include <new>

#include "core/memory.h"

namespace wasmgrad {
namespace {

constexpr size_t kAlignment = 16;

// To ASan, a buffer's header, data and padding are one block. So its build forbids a gap in front
// of the data, and checks a pattern in the padding, which may be read. The pattern is a NaN, and
// also fills the data, to show up elements that a kernel forgot to write: tests/fuzz looks for it.
constexpr bool kGuarded = __has_feature(address_sanitizer);
constexpr size_t kGapBytes = kGuarded ? 64 : 0;
constexpr uint32_t kPattern = 0x7fc5a3b7;

[[clang::no_sanitize("address", "undefined")]] void fill_pattern(std::byte* data, size_t bytes) {
  auto* words = reinterpret_cast<uint32_t*>(data);
  for (size_t i = 0; i <= bytes / sizeof kPattern; ++i) words[i] = kPattern;
}

[[clang::no_sanitize("address", "undefined")]] bool has_pattern(const std::byte* data, size_t begin,
                                                                size_t end) {
  for (size_t i = begin; i < end; ++i) {
    if (data[i] != static_cast<std::byte>(kPattern >> i % sizeof kPattern * 8)) return false;
  }
  return true;
}

// Beyond any heap. A count that was negative or has overflowed must not wrap to a small block.
constexpr uint64_t kAbsurdBytes = uint64_t{1} << 62;

uint64_t last_id = 0;

}  // namespace

Buffer* Buffer::create(uint64_t bytes) {
  constexpr size_t kOverhead = sizeof(Buffer) + kGapBytes + kAlignment + kOverreadBytes;
  void* block = allocate(std::min(bytes, kAbsurdBytes) + kOverhead);
  return new (block) Buffer(static_cast<size_t>(bytes));
}

Buffer::Buffer(size_t bytes)
    : id_(++last_id), data_(reinterpret_cast<std::byte*>(this + 1) + kGapBytes), bytes_(bytes) {
  data_ += -reinterpret_cast<uintptr_t>(data_) % kAlignment;
  if (kGuarded) {
    ASAN_POISON_MEMORY_REGION(data_ - kGapBytes, kGapBytes);
    fill_pattern(data_, bytes + kOverreadBytes);
  } else {
    // Spare lanes compute on the padding. An old integer there is a subnormal float, and would make
    // a narrow product several times slower on some processors.
    std::memset(data_ + bytes, 0, kOverreadBytes);
  }
}

void Buffer::release() noexcept {
  if (--references_ > 0) return;
  if (kGuarded && !has_pattern(data_, bytes_, bytes_ + kOverreadBytes)) __builtin_trap();
  renew();
  deallocate(this);
}

void Buffer::renew() noexcept {
  while (cache_record_.entries != nullptr) delete cache_record_.entries;
  cache_record_ = {};
  id_ = ++last_id;
}

BufferRef::~BufferRef() {
  if (buffer_ != nullptr) buffer_->release();
}

}  // namespace wasmgrad
