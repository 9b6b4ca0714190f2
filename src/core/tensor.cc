#include "core/tensor.h"

#include <cstring>
#include <utility>

#include "core/compact.h"
#include "core/error.h"
#include "core/limits.h"
#include "core/parallel.h"

namespace wasmgrad {

Tensor::Tensor(BufferRef buffer, DType dtype, const Shape& shape)
    : buffer_(std::move(buffer)), dtype_(dtype), size_(checked_size(shape)), shape_(shape) {
  check_size();
  if (compact() != nullptr) widen();
}

Tensor Tensor::as_stored(BufferRef buffer, DType dtype, const Shape& shape) {
  Tensor tensor;
  tensor.buffer_ = std::move(buffer);
  tensor.dtype_ = dtype;
  tensor.size_ = checked_size(shape);
  tensor.shape_ = shape;
  tensor.check_size();
  return tensor;
}

void Tensor::check_size() const {
  const Compact* matrix = compact();
  const uint64_t bytes =
      matrix != nullptr ? uint64_t{sizeof(float)} * matrix->rows * matrix->width : buffer_->bytes();
  require(static_cast<uint64_t>(size_) * element_bytes() == bytes,
          "the shape {} does not match the size of its {} data, which has {} elements", shape_,
          dtype_, bytes / element_bytes());
}

void Tensor::widen() {
  const Compact& matrix = *compact();
  Tensor wide = uninitialized(DType::kFloat32, shape_);
  parallel_for(matrix.rows, matrix.width / 2 + 20, [&](int begin, int end) {
    const int first = begin * matrix.width;
    matrix.widen(first, (end - begin) * matrix.width, wide.mutable_data() + first);
  });
  buffer_ = std::move(wide.buffer_);
}

Tensor Tensor::uninitialized(DType dtype, const Shape& shape) {
  Tensor tensor;
  tensor.dtype_ = dtype;
  tensor.size_ = checked_size(shape);
  require(dtype != DType::kString || tensor.size_ <= kMaxStrings,
          "the shape {} is above the limit of {} strings", shape, kMaxStrings);
  tensor.shape_ = shape;
  tensor.buffer_ = BufferRef::create(static_cast<uint64_t>(tensor.size_) * tensor.element_bytes());
  return tensor;
}

Tensor Tensor::zeros(DType dtype, const Shape& shape) {
  Tensor tensor = uninitialized(dtype, shape);
  std::memset(tensor.buffer_->data(), 0, tensor.buffer_->bytes());
  return tensor;
}

Tensor Tensor::scalar(float value) {
  Tensor tensor = uninitialized(DType::kFloat32, {});
  *tensor.mutable_data() = value;
  return tensor;
}

Tensor Tensor::reshaped(const Shape& shape) const { return {buffer_, dtype_, shape}; }

void require_dtype(const Tensor& tensor, DType dtype, const char* name) {
  require(tensor.dtype() == dtype, "{} must be {}, but is {}", name, dtype, tensor.dtype());
}

void require_rank(const Tensor& tensor, int rank, const char* name) {
  require(tensor.rank() == rank, "{} must have rank {}, but has shape {}", name, rank,
          tensor.shape());
}

void require_shape(const Tensor& tensor, const Shape& shape, const char* name) {
  require(tensor.shape() == shape, "{} must have shape {}, but has shape {}", name, shape,
          tensor.shape());
}

}  // namespace wasmgrad
