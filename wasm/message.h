// How the glue's requests are read, and how errors get back to it.
//
// No exception crosses the boundary: a function that fails returns 0, and last_error() says why.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <span>

#include "core/kernel.h"

namespace wasmgrad {

// A request or a reply of up to this many words uses a static block, and a longer one the heap.
inline constexpr size_t kStaticMessageWords = 1024;

// The kinds of record in a program's request: see programs.cc. The manifest gives the glue their
// numbers.
enum class Record : unsigned char { kInput, kConstant, kCall, kOutput };

// The block of doubles that the glue has filled, and a block for the answer.
const double* request_words();
uint32_t* reserve_reply(size_t words);

void set_last_error(const char* message, bool is_verbatim) noexcept;

template <typename Action>
auto guarded(const Action& action) noexcept -> decltype(action()) {
  try {
    return action();
  } catch (const Error& error) {
    set_last_error(error.what(), error.is_verbatim());
  } catch (const std::exception&) {
    set_last_error("out of memory: a container is above its size limit", false);
  }
  return {};
}

class RequestReader {
 public:
  const double* position() const { return cursor_; }

  uint32_t next() { return static_cast<uint32_t>(*cursor_++); }
  int next_signed() { return static_cast<int>(*cursor_++); }
  DType dtype() { return static_cast<DType>(next()); }
  Buffer* buffer() {
    return reinterpret_cast<Buffer*>(next());
  }  // NOLINT(performance-no-int-to-ptr)

  // The rank, and then the dimensions.
  Shape shape() {
    Shape shape;
    for (uint32_t rank = next(); rank > 0; --rank) {
      const double dimension = *cursor_++;
      require(
          dimension >= 0 && dimension <= kMaxElements && dimension == static_cast<int>(dimension),
          "an input has the invalid dimension {}", dimension);
      shape.push_back(static_cast<int>(dimension));
    }
    return shape;
  }

  // For each attribute that the kernel declares: its form, its count of values, and the values.
  std::span<const Attribute> attributes(const Kernel& kernel) {
    size_t count = 0;
    for (; count < kMaxAttributes && kernel.attributes[count] != nullptr; ++count) {
      const auto form = static_cast<Attribute::Form>(next());
      const uint32_t length = next();
      attributes_[count] = {kernel.attributes[count], form, {cursor_, length}};
      cursor_ += length;
    }
    return {attributes_.data(), count};
  }

 private:
  const double* cursor_ = request_words();
  std::array<Attribute, kMaxAttributes> attributes_;
};

}  // namespace wasmgrad
