// Gathering along one axis, and its adjoint, which sums by index.
#include <limits>

#include "core/kernel.h"
#include "ops/gather_scatter.h"
#include "ops/indices.h"
#include "ops/partial_write.h"

namespace wasmgrad {
namespace {

struct GatherPlan {
  RowSelection selection;
  Shape gathered;
};

// The checks and their order are those that tfjs's specs pin.
GatherPlan plan_gather(const Call& call, const Shape& table) {
  const Tensor& indices = call.input(1);
  const int axis = normalize_axis(call.attribute("axis").integer_or(0), table.size());
  int batch_dims = call.attribute("batchDims").integer_or(0);
  require(batch_dims >= -indices.rank() && batch_dims <= indices.rank(),
          "Expect batchDims in the range of [{}, {}], but got {}", -indices.rank(), indices.rank(),
          batch_dims);
  if (batch_dims < 0) batch_dims += indices.rank();
  require(batch_dims <= axis, "batchDims ({}) must be less than or equal to axis ({})", batch_dims,
          axis);
  for (int i = 0; i < batch_dims; ++i) {
    require(table[i] == indices.dim(i), "x.shape[{}]: {} should be equal to indices.shape[{}]: {}",
            i, table[i], i, indices.dim(i));
  }
  return {{.indices = indices.data<int>(),
           .count = indices.shape().product(batch_dims),
           .rows = table[axis],
           .inner = table.product(axis + 1),
           .batches = table.product(0, batch_dims),
           .outer = table.product(batch_dims, axis)},
          table.slice(0, axis) + indices.shape().slice(batch_dims) + table.slice(axis + 1)};
}

Tensor gather(const Call& call) {
  const auto [selection, shape] = plan_gather(call, call.input(0).shape());
  const int bad = find_outside(call.input(1), 0, selection.rows - 1);
  if (bad >= 0) {
    fail("the index value {} is not in [0, {}]", selection.indices[bad], selection.rows - 1);
  }
  return gather_rows(call.input(0), selection, shape);
}

// Like GatherV2, but an index out of range reads zeros. It is the gradient of the segment sums,
// which skip such an index.
Tensor gather_or_zero(const Call& call) {
  const auto [selection, shape] = plan_gather(call, call.input(0).shape());
  return gather_rows(call.input(0), selection, shape);
}

// The adjoint of both gathers, for an input of the given shape.
Tensor scatter_add(const Call& call) {
  const Shape shape = call.attribute("shape").shape();
  const auto [selection, gathered] = plan_gather(call, shape);
  require_shape(call.input(0), gathered, "x");
  return sum_rows(call.input(0), selection, shape);
}

// The ids cover the leading axes of x. A negative id drops its slice.
Tensor unsorted_segment_sum(const Call& call) {
  const Tensor& x = call.input(0);
  const Tensor& ids = call.input(1);
  const int segments = call.attribute("numSegments").integer();
  require(segments >= 0, "numSegments must not be negative, but is {}", segments);
  require(ids.rank() <= x.rank() && ids.shape() == x.shape().slice(0, ids.rank()),
          "the shape of x, {}, must start with that of segmentIds, {}", x.shape(), ids.shape());
  const int bad = find_outside(ids, std::numeric_limits<int>::min(), segments - 1);
  if (bad >= 0) {
    fail("the segment id {} is not below numSegments, {}", ids.data<int>()[bad], segments);
  }
  const Shape shape = Dims{segments} + x.shape().slice(ids.rank());
  return sum_rows(x, leading_rows(ids, shape), shape);
}

// OverwriteRows puts `rows` in the places that GatherOrZero would read them from. Of the rows with
// one index, the last stays.
Tensor rows_to_overwrite(const Call& call) {
  const Tensor& x = call.input("x");
  const Tensor& indices = call.input("indices");
  require(x.rank() > 0, "x must not be a scalar");
  const Shape shape = indices.shape() + x.shape().slice(1);
  require_shape(call.input("rows"), shape, "rows");
  return gather_rows(x, leading_rows(indices, x.shape()), shape);
}

void write_in_place(const Call& call) {
  const Tensor& x = call.input("x");
  write_rows(x, call.input("rows"), leading_rows(call.input("indices"), x.shape()));
}

constexpr PartialWrite kRowWrite = {rows_to_overwrite, write_in_place};

constexpr Kernel kKernels[] = {
    {"GatherOrZero", {{"x", kNumeric}, {"indices", kInt}}, {"axis", "batchDims"}, gather_or_zero},
    {"GatherV2",
     {{"x", kAny, Arity::kOne, kReadsCompact}, {"indices", kInt}},
     {"axis", "batchDims"},
     gather,
     kChecksValues},
    {.name = "OverwriteRows",
     .inputs = {{"x", kFloat}, {"rows", kFloat}, {"indices", kInt}},
     .body = write_part_of_copy,
     .partial_write = &kRowWrite},
    {"ScatterAdd",
     {{"x", kFloat | kComplex}, {"indices", kInt}},
     {"shape", "axis", "batchDims"},
     scatter_add},
    {"UnsortedSegmentSum",
     {{"x", kNumeric}, {"segmentIds", kInt}},
     {"numSegments"},
     unsorted_segment_sum,
     kChecksValues},
};
const Registration registration(kKernels);

}  // namespace
}  // namespace wasmgrad
