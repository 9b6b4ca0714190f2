// Gives the entries of a sparse tensor their coordinates in another shape.
#include <algorithm>
#include <cstdint>

#include "core/kernel.h"
#include "ops/indices.h"

namespace wasmgrad {
namespace {

// A sparse tensor may stand for far more elements than a dense one can hold.
int64_t dense_size(const Shape& shape) {
  int64_t nonzero_product = 1;
  bool empty = false;
  for (int axis = 0; axis < shape.size(); ++axis) {
    require_verbatim(shape[axis] >= 0, "size {} must be non-negative, not {}", axis, shape[axis]);
    empty |= shape[axis] == 0;
    require(!__builtin_mul_overflow(nonzero_product, int64_t{std::max(shape[axis], 1)},
                                    &nonzero_product),
            "the shape {} has 2^63 elements or more", shape);
  }
  return empty ? 0 : nonzero_product;
}

// Resolves a dimension of -1, and checks the size. tfjs's specs compare parts of the messages.
Shape resolved(Shape shape, int64_t size) {
  int* unknown = nullptr;
  for (int& dimension : shape) {
    if (dimension != -1) continue;
    require(unknown == nullptr, "only one output dimension may be -1");
    unknown = &dimension;
    dimension = 1;
  }
  const int64_t known = dense_size(shape);
  if (unknown == nullptr) {
    require(known == size, "Input to reshape is a tensor with {} dense values, but {} has {}", size,
            shape, known);
    return shape;
  }
  require(known > 0, "-1 cannot be resolved unless all specified input sizes are non-zero");
  require(size % known == 0, "the dense size {} is not a multiple of {}", size, known);
  *unknown = checked_dimension(size / known);
  return shape;
}

Tensors sparse_reshape(const Call& call) {
  const Tensor& indices = call.input(0);
  const Shape from = shape_in(call.input(1), "inputShape");
  const Shape to = resolved(shape_in(call.input(2), "newShape"), dense_size(from));
  require_rank(indices, 2, "inputIndices");
  require_shape(indices, {indices.dim(0), from.size()}, "inputIndices");

  const Tensor shape = Tensor::uninitialized(DType::kInt32, {to.size()});
  std::copy(to.begin(), to.end(), shape.mutable_data<int>());
  const Tensor moved = Tensor::uninitialized(DType::kInt32, {indices.dim(0), to.size()});
  if (from.empty() && to.empty()) return {moved, shape};
  const int* source = indices.data<int>();
  int* target = moved.mutable_data<int>();
  for (int i = 0; i < indices.dim(0); ++i, source += from.size(), target += to.size()) {
    uint64_t position = 0;
    for (int axis = 0; axis < from.size(); ++axis) {
      require(source[axis] >= 0 && source[axis] < from[axis],
              "the index {} is out of range for axis {} of the shape {}", source[axis], axis, from);
      position = position * from[axis] + source[axis];
    }
    for (int axis = to.size() - 1; axis >= 0; --axis) {
      const uint64_t rest = axis > 0 ? position / to[axis] : 0;
      target[axis] = static_cast<int>(position - rest * to[axis]);
      position = rest;
    }
  }
  return {moved, shape};
}

constexpr Kernel kKernels[] = {
    {"SparseReshape",
     {{"inputIndices", kInt}, {"inputShape", kInt}, {"newShape", kInt}},
     {},
     sparse_reshape,
     kChecksValues},
};
const Registration registration(kKernels);

}  // namespace
}  // namespace wasmgrad
