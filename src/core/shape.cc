#include "core/shape.h"

#include <algorithm>

#include "core/error.h"

namespace wasmgrad {

Dims::Dims(std::initializer_list<int> values) {
  for (const int value : values) push_back(value);
}

Dims Dims::filled(int count, int value) {
  Dims dims;
  for (int i = 0; i < count; ++i) dims.push_back(value);
  return dims;
}

void Dims::push_back(int value) {
  require(size_ < kMaxRank, "the rank is above the limit of {}", kMaxRank);
  values_[size_++] = value;
}

void Dims::insert(int index, int value) {
  push_back(value);
  std::copy_backward(begin() + index, end() - 1, end());
  values_[index] = value;
}

Dims Dims::operator+(const Dims& tail) const {
  Dims joined = *this;
  for (const int value : tail) joined.push_back(value);
  return joined;
}

void Dims::erase(int index) {
  std::copy(begin() + index + 1, end(), begin() + index);
  --size_;
}

Dims Dims::slice(int first, int last) const {
  Dims part;
  for (int i = first; i < last; ++i) part.push_back(values_[i]);
  return part;
}

bool Dims::operator==(const Dims& other) const {
  if (size_ != other.size_) return false;
  for (int i = 0; i < size_; ++i) {
    if (values_[i] != other.values_[i]) return false;
  }
  return true;
}

int Dims::product(int first, int last) const {
  int result = 1;
#pragma clang loop vectorize(disable) unroll(disable)
  for (int i = first; i < last; ++i) result *= values_[i];
  return result;
}

int checked_size(const Shape& shape) {
  int64_t nonzero_product = 1;
  bool empty = false;
  for (const int dimension : shape) {
    require(dimension >= 0, "the shape {} has a negative dimension", shape);
    empty |= dimension == 0;
    nonzero_product *= std::max(dimension, 1);
    require(nonzero_product <= kMaxElements, "the shape {} is above the limit of {} elements",
            shape, kMaxElements);
  }
  return empty ? 0 : static_cast<int>(nonzero_product);
}

int checked_dimension(int64_t value) {
  require(value >= 0, "a dimension of {} is negative", value);
  require(value <= kMaxElements, "a dimension of {} is above the limit of {} elements", value,
          kMaxElements);
  return static_cast<int>(value);
}

Dims contiguous_strides(const Shape& shape) {
  Dims strides = shape;
  int stride = 1;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    strides[axis] = stride;
    stride *= shape[axis];
  }
  return strides;
}

int normalize_axis(int axis, int rank) {
  require(axis >= -rank && axis < rank, "axis {} is out of range for rank {}", axis, rank);
  return axis < 0 ? axis + rank : axis;
}

Shape broadcast_shapes(const Shape& a, const Shape& b) {
  const bool a_is_longer = a.size() >= b.size();
  Shape result = a_is_longer ? a : b;
  const Shape& shorter = a_is_longer ? b : a;
  const int offset = result.size() - shorter.size();
  for (int axis = 0; axis < shorter.size(); ++axis) {
    int& dimension = result[offset + axis];
    require(dimension == shorter[axis] || dimension == 1 || shorter[axis] == 1,
            "Operands could not be broadcast together with shapes {} and {}", a, b);
    if (dimension == 1) dimension = shorter[axis];
  }
  return result;
}

void require_broadcast(const Shape& shape, const Shape& target) {
  const int offset = target.size() - shape.size();
  for (int axis = 0; axis < shape.size(); ++axis) {
    require(offset >= 0 && (shape[axis] == 1 || shape[axis] == target[offset + axis]),
            "the shape {} cannot be broadcast to {}", shape, target);
  }
}

Dims broadcast_strides(const Shape& shape, const Shape& target) {
  require_broadcast(shape, target);
  const int offset = target.size() - shape.size();
  Dims strides = Dims::filled(target.size(), 0);
  int stride = 1;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    if (shape[axis] != 1) strides[offset + axis] = stride;
    stride *= shape[axis];
  }
  return strides;
}

}  // namespace wasmgrad
