#pragma once

#include <cstddef>

#include "core/buffer.h"
#include "core/dtype.h"
#include "core/shape.h"

namespace wasmgrad {

// A contiguous, row-major view of a whole buffer. Copies share the buffer.
class Tensor {
 public:
  // No tensor, as for an optional input that was left out. It converts to false.
  Tensor() = default;
  // Throws unless the shape fills the buffer exactly. Of a compact buffer it makes a float32 copy,
  // so code that knows no formats never meets one.
  Tensor(BufferRef buffer, DType dtype, const Shape& shape);
  // The same, but a compact buffer stays as it is. Such a tensor has no `data`, only `compact`.
  static Tensor as_stored(BufferRef buffer, DType dtype, const Shape& shape);

  // These throw on a shape past the limits, and when out of memory.
  static Tensor uninitialized(DType dtype, const Shape& shape);
  static Tensor zeros(DType dtype, const Shape& shape);
  static Tensor scalar(float value);

  explicit operator bool() const { return buffer_.get() != nullptr; }
  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  int rank() const { return shape_.size(); }
  int size() const { return size_; }
  // A negative axis counts from the end.
  int dim(int axis) const { return shape_[axis < 0 ? axis + rank() : axis]; }
  int element_bytes() const { return wasmgrad::element_bytes(dtype_); }
  Buffer* buffer() const { return buffer_.get(); }
  const Compact* compact() const { return buffer_->compact(); }

  template <typename T = float>
  const T* data() const {
    return reinterpret_cast<const T*>(buffer_->data());
  }
  // A kernel may write only to a tensor that it has allocated itself.
  template <typename T = float>
  T* mutable_data() const {
    return reinterpret_cast<T*>(buffer_->data());
  }

  void reset() { buffer_ = {}; }

  // Shares the buffer, or widens a compact one. Throws if the sizes differ.
  Tensor reshaped(const Shape& shape) const;

 private:
  void check_size() const;
  void widen();

  BufferRef buffer_;
  DType dtype_ = DType::kFloat32;
  int size_ = 0;
  Shape shape_;
};

// Checks on inputs, with `name` in the message.
void require_dtype(const Tensor& tensor, DType dtype, const char* name);
void require_rank(const Tensor& tensor, int rank, const char* name);
void require_shape(const Tensor& tensor, const Shape& shape, const char* name);

}  // namespace wasmgrad
