// Errors for bad input. The ABI catches them and the glue prefixes the kernel's name.
#pragma once

#include <concepts>
#include <exception>
#include <initializer_list>
#include <span>
#include <string_view>

namespace wasmgrad {

enum class DType : unsigned char;

// The text lives in one static buffer, so that an error can be raised with the heap full.
class Error : public std::exception {
 public:
  explicit Error(bool verbatim) : verbatim_(verbatim) {}

  const char* what() const noexcept override;
  // Whether the message must reach the user without the kernel's name before it.
  bool is_verbatim() const { return verbatim_; }

 private:
  bool verbatim_;
};

// One value for a "{}" in a message. It erases the value's type, which keeps the many call sites
// small.
class MessagePart {
 public:
  MessagePart(std::integral auto value) : MessagePart(static_cast<double>(value)) {}
  MessagePart(double value) : kind_(Kind::kNumber), number_(value) {}
  MessagePart(const char* text) : MessagePart(std::string_view(text)) {}
  MessagePart(std::string_view text) : kind_(Kind::kText), text_(text) {}
  // A shape, or any other list of ints.
  template <std::convertible_to<std::span<const int>> List>
  MessagePart(const List& list) : kind_(Kind::kList), list_(list) {}
  MessagePart(DType dtype);

  void append_to_message() const;

 private:
  enum class Kind : unsigned char { kNumber, kText, kList };

  Kind kind_;
  union {
    double number_;
    std::string_view text_;
    std::span<const int> list_;
  };
};

// Replaces each "{}" with the next part. The text lasts until the next message is formatted.
std::string_view format_message(const char* format, std::initializer_list<MessagePart> parts);

[[noreturn]] void throw_error(const char* format, std::initializer_list<MessagePart> parts);
[[noreturn]] void throw_verbatim(const char* format, std::initializer_list<MessagePart> parts);

template <typename... Parts>
[[noreturn, gnu::noinline, gnu::cold]] void fail(const char* format, const Parts&... parts) {
  throw_error(format, {MessagePart(parts)...});
}

// require(axis < rank, "axis {} is out of range for rank {}", axis, rank);
template <typename... Parts>
[[gnu::always_inline]] inline void require(bool condition, const char* format,
                                           const Parts&... parts) {
  if (!condition) [[unlikely]] {
    fail(format, parts...);
  }
}

// For the few messages that tfjs's specs compare whole. The glue puts the kernel's name in the
// error's `name`, and leaves the message as it is.
template <typename... Parts>
void require_verbatim(bool condition, const char* format, const Parts&... parts) {
  if (!condition) [[unlikely]] {
    throw_verbatim(format, {MessagePart(parts)...});
  }
}

}  // namespace wasmgrad
