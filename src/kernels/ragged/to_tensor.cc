// Pads or cuts a ragged tensor to a dense shape.
#include <algorithm>
#include <span>

#include "core/function_ref.h"
#include "core/kernel.h"
#include "kernels/ragged/splits.h"
#include "ops/gather_scatter.h"
#include "ops/indices.h"

namespace wasmgrad {
namespace {

// js/runtime/kernels/ragged.ts uses the same numbering.
enum PartitionType : unsigned char { kFirstDimSize, kValueRowIds, kRowSplits };

// One ragged axis, which divides its items among the rows above it.
struct Partition {
  const Tensor& tensor;
  int type;

  // Returns the number of items.
  int check(int rows) const {
    if (type == kRowSplits) {
      const int items = checked_last_split(tensor);
      require(*tensor.data<int>() == 0, "row splits must start at 0");
      require(tensor.size() - 1 <= rows, "row splits describe {} rows, but there are {}",
              tensor.size() - 1, rows);
      return items;
    }
    require(type == kValueRowIds, "FIRST_DIM_SIZE can only be the first partition");
    require_dtype(tensor, DType::kInt32, "row ids");
    require_rank(tensor, 1, "row ids");
    const int* ids = tensor.data<int>();
    const int bad = find_outside(tensor, 0, rows - 1);
    if (bad >= 0) fail("the row id {} is not in [0, {})", ids[bad], rows);
    require(std::is_sorted(ids, ids + tensor.size()), "row ids must be sorted");
    return tensor.size();
  }

  // Calls visit(row, begin, end) for the rows in order. It may skip empty ones.
  void for_each_row(FunctionRef<void(int, int, int)> visit) const {
    if (type == kValueRowIds) return for_each_segment(tensor, visit);
    const int* splits = tensor.data<int>();
    for (int row = 0; row + 1 < tensor.size(); ++row) visit(row, splits[row], splits[row + 1]);
  }
};

class RaggedAxes {
 public:
  RaggedAxes(std::span<const Tensor> tensors, const Dims& types, int value_count)
      : tensors_(tensors), types_(types) {
    require(!types.empty() && tensors.size() == static_cast<size_t>(types.size()),
            "rowPartitionTensors and rowPartitionTypes must have one length, of 1 or more");
    require(types[0] != kValueRowIds, "VALUE_ROWIDS needs FIRST_DIM_SIZE before it");
    int rows = tensors[0].size() - 1;
    if (types[0] == kFirstDimSize) {
      require_dtype(tensors[0], DType::kInt32, "FIRST_DIM_SIZE");
      require(tensors[0].size() == 1, "FIRST_DIM_SIZE must be one number");
      rows = checked_dimension(*tensors[0].data<int>());
      tensors_ = tensors.subspan(1);
      types_.erase(0);
    }
    counts_ = {rows};
    for (int level = 0; level < size(); ++level) {
      counts_.push_back(partition(level).check(counts_.back()));
    }
    require(counts_.back() == value_count,
            "the row partitions describe {} values, but there are {}", counts_.back(), value_count);
  }

  int size() const { return types_.size(); }

  // The smallest dense dimensions that hold every row.
  Shape bounds() const {
    Shape bounds{counts_[0]};
    for (int level = 0; level < size(); ++level) {
      int longest = 0;
      partition(level).for_each_row(
          [&](int, int begin, int end) { longest = std::max(longest, end - begin); });
      bounds.push_back(longest);
    }
    return bounds;
  }

  // For each value, its row in the dense tensor with the ragged axes merged, or -1 if it is cut.
  Tensor slots(const Shape& dense) const {
    Tensor slots;
    for (int level = 0; level < size(); ++level) {
      const Tensor above = slots;
      slots = Tensor::uninitialized(DType::kInt32, {counts_[level + 1]});
      int* slot = slots.mutable_data<int>();
      const int width = dense[level + 1];
      partition(level).for_each_row([&](int row, int begin, int end) {
        const int outermost = row < dense[0] ? row : -1;
        const int parent = above ? above.data<int>()[row] : outermost;
        const int kept = parent < 0 ? 0 : std::min(end - begin, width);
        for (int i = 0; i < end - begin; ++i) slot[begin + i] = i < kept ? parent * width + i : -1;
      });
    }
    return slots;
  }

 private:
  Partition partition(int level) const { return {tensors_[level], types_[level]}; }

  std::span<const Tensor> tensors_;
  Dims types_;
  Dims counts_;  // The number of outermost rows, and then of the items at each level.
};

// A dimension of -1 takes its natural length, and a scalar -1 stands for all of them.
Shape dense_shape(const Tensor& requested, const Shape& bounds, const Shape& element) {
  require_dtype(requested, DType::kInt32, "shape");
  const Shape natural = bounds + element;
  if (requested.rank() == 0 && *requested.data<int>() == -1) return natural;
  Shape shape = shape_in(requested, "shape");
  bool fits = shape.size() == natural.size();
  for (int axis = 0; fits && axis < shape.size(); ++axis) {
    if (shape[axis] == -1) shape[axis] = natural[axis];
    fits = axis < bounds.size() || shape[axis] == natural[axis];
  }
  require(fits, "the shape {} and ragged values that span {} are incompatible", shape, natural);
  return shape;
}

// Takes the shape, the values, the default value and the partitions: see
// js/runtime/kernels/ragged.ts.
Tensor ragged_to_tensor(const Call& call) {
  require(call.inputs().size() > 3, "rowPartitionTensors must not be empty");
  const Tensor& values = call.input(1);
  const Tensor& default_value = call.input(2);
  require(values.rank() > 0, "values must have rank 1 or more");
  require_dtype(default_value, values.dtype(), "defaultValue");
  const RaggedAxes axes(call.inputs().subspan(3), call.attribute("rowPartitionTypes").integers(),
                        values.dim(0));
  require(axes.size() > 0, "FIRST_DIM_SIZE needs a partition after it");
  const Shape element = values.shape().slice(1);
  require_broadcast(default_value.shape(), element);
  const Shape shape = dense_shape(call.input(0), axes.bounds(), element);
  if (checked_size(shape) == 0) return Tensor::zeros(values.dtype(), shape);

  const Tensor slots = axes.slots(shape);
  const RowSelection selection{slots.data<int>(), slots.size(), shape.product(0, axes.size() + 1),
                               element.product()};
  return overwrite_rows(default_value, values, selection, shape);
}

constexpr Kernel kKernels[] = {
    {"RaggedTensorToTensor",
     {{"tensors", kAny, Arity::kList}},
     {"rowPartitionTypes"},
     ragged_to_tensor,
     kDataDependentShape | kChecksValues},
};
const Registration registration(kKernels);

}  // namespace
}  // namespace wasmgrad
