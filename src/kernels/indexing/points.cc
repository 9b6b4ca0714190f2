// Gathers and scatters whose indices are points: coordinates along the leading axes of a tensor.
#include "core/copy.h"
#include "core/kernel.h"
#include "ops/cast.h"
#include "ops/gather_scatter.h"
#include "ops/indices.h"
#include "simd/vec.h"

namespace wasmgrad {
namespace {

// Checks the points, and turns each into a row index of the tensor with its leading axes merged.
class Points {
 public:
  // The last axis of `indices` holds the coordinates.
  Points(const Tensor& indices, const Shape& table) {
    require(indices.rank() >= 1, "indices must have rank 1 or more");
    require(!table.empty(), "the indexed tensor must have rank 1 or more");
    const int depth = indices.dim(-1);
    require(depth <= table.size(), "indices with {} coordinates do not fit the shape {}", depth,
            table);
    const Shape batch = indices.shape().slice(0, indices.rank() - 1);
    list_shape_ = batch + table.slice(depth);
    rows_ = depth == 1 && find_outside(indices, 0, table[0] - 1) < 0
                ? indices
                : flatten(indices.data<int>(), batch, table, depth);
    selection_ = {rows_.data<int>(), rows_.size(), table.product(0, depth), table.product(depth)};
  }

  const RowSelection& selection() const { return selection_; }
  // The shape of the slices at all the points together.
  const Shape& list_shape() const { return list_shape_; }

 private:
  static Tensor flatten(const int* point, const Shape& batch, const Shape& table, int depth) {
    Tensor rows = Tensor::uninitialized(DType::kInt32, batch);
    int* flat = rows.mutable_data<int>();
    const int count = rows.size();
    int i = 0;
    // Pairs go four at a time. The general loop takes the rest, and reports any fault.
    for (; depth == 2 && count - i >= kLanes; i += kLanes, point += 2 * kLanes) {
      const auto a = load<UVec>(point);
      const auto b = load<UVec>(point + kLanes);
      const UVec first = __builtin_shufflevector(a, b, 0, 2, 4, 6);
      const UVec second = __builtin_shufflevector(a, b, 1, 3, 5, 7);
      const unsigned height = table[0];
      const unsigned width = table[1];
      if (any((first >= height) | (second >= width))) break;
      store(flat + i, first * width + second);
    }
    for (; i < count; ++i, point += depth) {
      int row = 0;
      for (int axis = 0; axis < depth; ++axis) {
        if (static_cast<unsigned>(point[axis]) >= static_cast<unsigned>(table[axis])) {
          fail("the index {} is out of range for axis {} of the shape {}", point[axis], axis,
               table);
        }
        row = row * table[axis] + point[axis];
      }
      flat[i] = row;
    }
    return rows;
  }

  Tensor rows_;
  RowSelection selection_{};
  Shape list_shape_;
};

// A scatter reads a vector as points of one coordinate each, where GatherNd reads it as one point.
Points scatter_points(const Tensor& indices, const Shape& table) {
  return {indices.rank() == 1 ? indices.reshaped({indices.size(), 1}) : indices, table};
}

Tensor gather_nd(const Call& call) {
  const Tensor& params = call.input(0);
  const Points points(call.input(1), params.shape());
  return gather_rows(params, points.selection(), points.list_shape());
}

Tensor scatter_nd(const Call& call) {
  const Tensor& updates = call.input(1);
  const Shape shape = call.attribute("shape").shape();
  const Points points = scatter_points(call.input(0), shape);
  require_shape(updates, points.list_shape(), "updates");
  return cast(sum_rows(updates, points.selection(), shape), updates.dtype());
}

// Of the updates to one point, the last stays.
Tensor tensor_scatter_update(const Call& call) {
  const Tensor& tensor = call.input(0);
  const Tensor& updates = call.input(2);
  require_dtype(updates, tensor.dtype(), "updates");
  const Points points = scatter_points(call.input(1), tensor.shape());
  require_shape(updates, points.list_shape(), "updates");
  return overwrite_rows(tensor, updates, points.selection(), tensor.shape());
}

// The gradient of the updates: dy at their points, but zero for one that is overwritten later.
Tensor tensor_scatter_update_gradient(const Call& call) {
  const Tensor& dy = call.input(0);
  const Points points = scatter_points(call.input(1), dy.shape());
  if (dy.size() == 0) return Tensor::zeros(dy.dtype(), points.list_shape());
  RowSelection selection = points.selection();
  const int* rows = selection.indices;
  const Scratch<int> last_update(selection.rows);
  const Scratch<int> surviving(selection.count);
  for (int i = 0; i < selection.count; ++i) last_update[rows[i]] = i;
  for (int i = 0; i < selection.count; ++i) surviving[i] = last_update[rows[i]] == i ? rows[i] : -1;
  selection.indices = surviving.data();
  return gather_rows(dy, selection, points.list_shape());
}

Tensor sparse_to_dense(const Call& call) {
  const Tensor& indices = call.input(0);
  const Tensor& values = call.input(1);
  const Tensor& background = call.input(2);
  const Shape shape = call.attribute("outputShape").shape();
  require(indices.rank() <= 2, "sparseIndices must have rank 2 or less, but has shape {}",
          indices.shape());
  const int count = indices.rank() > 0 ? indices.dim(0) : 1;
  const int depth = indices.rank() > 1 ? indices.dim(1) : 1;
  require(depth == shape.size(), "sparseIndices with {} coordinates do not fit the shape {}", depth,
          shape);
  if (values.rank() > 0) require_shape(values, {count}, "sparseValues");
  require_dtype(background, values.dtype(), "defaultValue");
  require(background.size() == 1, "defaultValue must be one value, but has shape {}",
          background.shape());
  const Points points(indices.reshaped({count, depth}), shape);
  return overwrite_rows(background.reshaped({}), broadcast_to(values, {count}), points.selection(),
                        shape);
}

constexpr Kernel kKernels[] = {
    {"GatherNd", {{"params", kAny}, {"indices", kInt}}, {}, gather_nd, kChecksValues},
    {"ScatterNd", {{"indices", kInt}, {"updates", kNumeric}}, {"shape"}, scatter_nd, kChecksValues},
    {"SparseToDense",
     {{"sparseIndices", kInt}, {"sparseValues", kAny}, {"defaultValue", kAny}},
     {"outputShape"},
     sparse_to_dense,
     kChecksValues},
    {"TensorScatterUpdate",
     {{"tensor", kAny}, {"indices", kInt}, {"updates", kAny}},
     {},
     tensor_scatter_update,
     kChecksValues},
    {"TensorScatterUpdateGrad",
     {{"dy", kFloat | kComplex}, {"indices", kInt}},
     {},
     tensor_scatter_update_gradient,
     kChecksValues},
};
const Registration registration(kKernels);

}  // namespace
}  // namespace wasmgrad
