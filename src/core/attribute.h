#pragma once

#include <initializer_list>
#include <span>
#include <string_view>

#include "core/dtype.h"
#include "core/shape.h"

namespace wasmgrad {

// One attribute of a call, as the glue sent it. Booleans arrive as 0 and 1, nested lists flat, and
// text as character codes. Each reader throws, with the attribute's name, on any other form.
class Attribute {
 public:
  // The glue gets this numbering from the manifest.
  enum class Form : unsigned char { kAbsent, kNumber, kList, kText };

  Attribute() = default;
  Attribute(const char* name, Form form, std::span<const double> values)
      : name_(name), form_(form), values_(values) {}

  const char* name() const { return name_; }
  bool present() const { return form_ != Form::kAbsent; }
  bool is_list() const { return form_ == Form::kList; }
  bool is_text() const { return form_ == Form::kText; }

  double number() const;
  double number_or(double fallback) const { return present() ? number() : fallback; }
  int integer() const;
  int integer_or(int fallback) const { return present() ? integer() : fallback; }
  // An absent flag is false.
  bool flag() const { return number_or(0) != 0; }

  // A number reads as a list of one.
  std::span<const double> numbers() const;
  int integer_at(int index) const;
  Dims integers() const;
  // Gives exactly `count` integers. A single number is repeated. If the attribute is absent,
  // `fallback` is.
  Dims integers(int count, int fallback) const;
  // Integers that pass checked_size.
  Shape shape() const;

  std::span<const double> text() const;
  bool equals(std::string_view text) const;
  // The index of the option that the text equals. The first option is the default.
  int choice(std::initializer_list<const char*> options) const;
  // The same, for an attribute that must be present.
  int index_among(std::span<const char* const> options) const;
  DType dtype_or(DType fallback) const;

 private:
  const char* name_ = "";
  Form form_ = Form::kAbsent;
  std::span<const double> values_;
};

}  // namespace wasmgrad
