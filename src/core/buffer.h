#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

namespace wasmgrad {

// Vector loops may read this far past the end of any buffer. They never write there.
inline constexpr int kOverreadBytes = 64;

struct Compact;

// Something that was made from a buffer's contents, and is deleted with them. Its destructor takes
// it out of the buffer's list.
struct Attachment {
  virtual ~Attachment() = default;

  Attachment* next = nullptr;
};

// What the cache of packed weights keeps with each buffer: see cache.cc.
struct CacheRecord {
  uint64_t last_use = 0;
  Attachment* entries = nullptr;
  uint16_t first_use_hash = 0;
  bool is_reused = false;
};

// A reference-counted block of 16-byte aligned bytes. Once a kernel has returned it, its id stands
// for its contents, which do not change. Ids are never reused.
class Buffer {
 public:
  // Uninitialised, with one reference.
  static Buffer* create(uint64_t bytes);

  void retain() { ++references_; }
  void release() noexcept;
  int references() const { return references_; }

  // Not for a compact buffer.
  std::byte* data() const {
    if (__has_feature(address_sanitizer) && is_compact_) __builtin_trap();
    return data_;
  }
  size_t bytes() const { return bytes_; }
  uint64_t id() const { return id_; }

  // Null unless it holds float32 values in a compact format: see compact.h.
  const Compact* compact() const {
    return is_compact_ ? reinterpret_cast<Compact*>(data_) : nullptr;
  }
  // For its maker, once it has filled it with a Compact. It is never written again.
  void mark_compact() { is_compact_ = true; }

  // Lets the holder of the only reference overwrite the contents. It gives the buffer a new id, and
  // evicts what was cached from the old contents.
  void renew() noexcept;

  CacheRecord& cache_record() { return cache_record_; }

 private:
  explicit Buffer(size_t bytes);

  uint64_t id_;
  CacheRecord cache_record_;
  std::byte* data_;
  size_t bytes_;
  int references_ = 1;
  bool is_compact_ = false;
};

// Owns one reference to a buffer, or none.
class BufferRef {
 public:
  BufferRef() = default;
  static BufferRef create(uint64_t bytes) { return BufferRef(Buffer::create(bytes)); }
  static BufferRef share(Buffer* buffer) {
    buffer->retain();
    return BufferRef(buffer);
  }

  BufferRef(const BufferRef& other) : buffer_(other.buffer_) {
    if (buffer_ != nullptr) buffer_->retain();
  }
  BufferRef(BufferRef&& other) noexcept : buffer_(std::exchange(other.buffer_, nullptr)) {}
  BufferRef& operator=(BufferRef other) noexcept {
    std::swap(buffer_, other.buffer_);
    return *this;
  }
  ~BufferRef();

  Buffer* get() const { return buffer_; }
  Buffer* operator->() const { return buffer_; }

 private:
  explicit BufferRef(Buffer* buffer) : buffer_(buffer) {}

  Buffer* buffer_ = nullptr;
};

// Uninitialised working memory for plain values, aligned and padded like a tensor's.
template <typename T>
class Scratch {
 public:
  Scratch() = default;
  explicit Scratch(int64_t count)
      : buffer_(BufferRef::create(static_cast<uint64_t>(count) * sizeof(T))),
        data_(reinterpret_cast<T*>(buffer_->data())) {}

  T* data() const { return data_; }
  T& operator[](size_t index) const { return data_[index]; }

 private:
  BufferRef buffer_;
  T* data_ = nullptr;
};

}  // namespace wasmgrad
