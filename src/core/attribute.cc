#include "core/attribute.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/error.h"

namespace wasmgrad {

double Attribute::number() const {
  require(numbers().size() == 1, "{} must be one number, but has {}", name_, values_.size());
  return values_[0];
}

int Attribute::integer() const {
  number();
  return integer_at(0);
}

std::span<const double> Attribute::numbers() const {
  require(present(), "the attribute {} is missing", name_);
  require(!is_text(), "{} must be numeric, but is a string", name_);
  return values_;
}

int Attribute::integer_at(int index) const {
  require(static_cast<size_t>(index) < numbers().size(), "{} has too few values: {}", name_,
          values_.size());
  const double value = values_[index];
  require(value == std::trunc(value) && value >= -0x1p31 && value < 0x1p31,
          "{} must hold 32-bit integers, but has {}", name_, value);
  return static_cast<int>(value);
}

Dims Attribute::integers() const {
  const auto count = static_cast<int>(numbers().size());
  require(count <= kMaxRank, "{} has {} values, above the rank limit of {}", name_, count,
          kMaxRank);
  Dims result;
  for (int i = 0; i < count; ++i) result.push_back(integer_at(i));
  return result;
}

Dims Attribute::integers(int count, int fallback) const {
  if (!is_list()) return Dims::filled(count, integer_or(fallback));
  require(values_.size() == static_cast<size_t>(count), "{} must have {} values, but has {}", name_,
          count, values_.size());
  return integers();
}

Shape Attribute::shape() const {
  const Shape result = integers();
  checked_size(result);
  return result;
}

std::span<const double> Attribute::text() const {
  require(present(), "the attribute {} is missing", name_);
  require(is_text(), "{} must be a string", name_);
  return values_;
}

bool Attribute::equals(std::string_view text) const {
  return is_text() && std::equal(values_.begin(), values_.end(), text.begin(), text.end());
}

int Attribute::choice(std::initializer_list<const char*> options) const {
  return present() ? index_among(options) : 0;
}

DType Attribute::dtype_or(DType fallback) const {
  return present() ? static_cast<DType>(index_among(kDTypeNames)) : fallback;
}

int Attribute::index_among(std::span<const char* const> options) const {
  std::array<char, 40> given{};
  const size_t length = std::min(text().size(), given.size());
  for (size_t i = 0; i < options.size(); ++i) {
    if (equals(options[i])) return static_cast<int>(i);
  }
  for (size_t i = 0; i < length; ++i) {
    given[i] = values_[i] >= ' ' && values_[i] <= '~' ? static_cast<char>(values_[i]) : '?';
  }
  fail("{} cannot be '{}'", name_, std::string_view(given.data(), length));
}

}  // namespace wasmgrad
