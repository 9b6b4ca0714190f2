#include "core/error.h"

#include <array>
#include <cmath>
#include <cstdint>

#include "core/dtype.h"

namespace wasmgrad {
namespace {

std::array<char, 512> message;
size_t message_length = 0;

void append(char c) {
  if (message_length + 1 < message.size()) message[message_length++] = c;
}

void append(std::string_view text) {
  for (const char c : text) append(c);
}

void append_digits(uint64_t value) {
  if (value >= 10) append_digits(value / 10);
  append(static_cast<char>('0' + value % 10));
}

// Writes up to six decimals. printf would add 10 KB to the binary for this alone.
void append_number(double value) {
  if (std::isnan(value)) return append("NaN");
  if (value < 0) append('-');
  value = std::abs(value);
  if (std::isinf(value)) return append("Infinity");
  int exponent = 0;
  if (value >= 1e13) {
    for (; value >= 10; ++exponent) value /= 10;
  } else if (value > 0 && value < 1e-4) {
    for (; value < 1; --exponent) value *= 10;
  }
  const auto millionths = static_cast<uint64_t>(std::round(value * 1e6));
  append_digits(millionths / 1'000'000);
  uint64_t fraction = millionths % 1'000'000;
  if (fraction != 0) append('.');
  for (uint64_t unit = 100'000; fraction != 0; fraction %= unit, unit /= 10) {
    append_digits(fraction / unit);
  }
  if (exponent != 0) {
    append(exponent > 0 ? "e" : "e-");
    append_digits(std::abs(exponent));
  }
}

}  // namespace

const char* Error::what() const noexcept { return message.data(); }

MessagePart::MessagePart(DType dtype) : MessagePart(dtype_name(dtype)) {}

void MessagePart::append_to_message() const {
  if (kind_ == Kind::kNumber) return append_number(number_);
  if (kind_ == Kind::kText) return append(text_);
  append('[');
  for (size_t i = 0; i < list_.size(); ++i) {
    if (i > 0) append(',');
    append_number(list_[i]);
  }
  append(']');
}

std::string_view format_message(const char* format, std::initializer_list<MessagePart> parts) {
  message_length = 0;
  const MessagePart* next = parts.begin();
  for (const char* c = format; *c != '\0'; ++c) {
    if (c[0] == '{' && c[1] == '}' && next != parts.end()) {
      (next++)->append_to_message();
      ++c;
    } else {
      append(*c);
    }
  }
  message[message_length] = '\0';
  return {message.data(), message_length};
}

void throw_error(const char* format, std::initializer_list<MessagePart> parts) {
  format_message(format, parts);
  throw Error(/*verbatim=*/false);
}

void throw_verbatim(const char* format, std::initializer_list<MessagePart> parts) {
  format_message(format, parts);
  throw Error(/*verbatim=*/true);
}

}  // namespace wasmgrad
