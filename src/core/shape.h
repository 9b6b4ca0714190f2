#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <limits>

namespace wasmgrad {

inline constexpr int kMaxRank = 16;
inline constexpr int kMaxElements = std::numeric_limits<int>::max();

// Up to kMaxRank ints, held inline: a shape, strides, or a list of axes.
class Dims {
 public:
  Dims() = default;
  Dims(std::initializer_list<int> values);
  static Dims filled(int count, int value);

  int size() const { return size_; }
  bool empty() const { return size_ == 0; }
  int& operator[](int index) { return values_[index]; }
  int operator[](int index) const { return values_[index]; }
  int& back() { return values_[size_ - 1]; }
  int back() const { return values_[size_ - 1]; }
  int* begin() { return values_.data(); }
  int* end() { return begin() + size_; }
  const int* begin() const { return values_.data(); }
  const int* end() const { return begin() + size_; }

  // These throw past kMaxRank.
  void push_back(int value);
  void insert(int index, int value);
  Dims operator+(const Dims& tail) const;

  void erase(int index);
  Dims slice(int first, int last) const;
  Dims slice(int first) const { return slice(first, size_); }
  bool operator==(const Dims& other) const;

  // The product of any part of a tensor's shape fits an int: see checked_size.
  int product(int first, int last) const;
  int product(int first = 0) const { return product(first, size_); }

 private:
  int size_ = 0;
  std::array<int, kMaxRank> values_{};
};

using Shape = Dims;

// The element count. Throws on a negative dimension, or if the dimensions other than zeros multiply
// to more than kMaxElements.
int checked_size(const Shape& shape);

// Narrows a dimension that was computed in 64 bits. Throws outside [0, kMaxElements].
int checked_dimension(int64_t value);

// Row-major strides, in elements.
Dims contiguous_strides(const Shape& shape);

// Maps [-rank, rank) to [0, rank). Throws outside it.
int normalize_axis(int axis, int rank);

// The shape that both broadcast to. Throws if there is none.
Shape broadcast_shapes(const Shape& a, const Shape& b);

// Throws unless `shape` broadcasts to `target`.
void require_broadcast(const Shape& shape, const Shape& target);

// Strides that read a contiguous `shape` as if broadcast to `target`. Throws if it does not fit.
Dims broadcast_strides(const Shape& shape, const Shape& target);

// For a >= 0 and b > 0.
constexpr int ceil_div(int a, int b) { return a / b + static_cast<int>(a % b != 0); }
constexpr int round_up(int a, int multiple) { return ceil_div(a, multiple) * multiple; }

}  // namespace wasmgrad
