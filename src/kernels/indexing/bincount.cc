// Histograms of integers.
#include "core/kernel.h"
#include "ops/cast.h"
#include "ops/gather_scatter.h"
#include "ops/indices.h"

namespace wasmgrad {
namespace {

// Counts in int32, since a float stops counting at 2^24.
Tensor count_items(const RowSelection& selection, const Shape& shape) {
  Tensor counts = Tensor::zeros(DType::kInt32, shape);
  if (counts.size() == 0) return counts;
  const int* value = selection.indices;
  int* bins = counts.mutable_data<int>();
  const int size = selection.rows;
  for (int batch = 0; batch < selection.batches; ++batch, bins += size) {
    for (const int* end = value + selection.count; value != end; ++value) {
      if (*value < size) ++bins[*value];
    }
  }
  return counts;
}

// One histogram for all of x, or one for each of its rows. A value of `size` or more is skipped.
Tensor histograms(const Call& call, bool per_row) {
  const Tensor& x = call.input(0);
  const Tensor& weights = call.input(1);
  const int size = call.attribute("size").integer();
  require(size >= 0, "size must not be negative, but is {}", size);
  require(weights.size() == 0 || weights.size() == x.size(),
          "weights must be empty or match x, {}, but has shape {}", x.shape(), weights.shape());
  const int bad = find_outside(x, 0, kMaxElements);
  if (bad >= 0) fail("x must be non-negative, but has {}", x.data<int>()[bad]);

  const RowSelection selection{.indices = x.data<int>(),
                               .count = per_row ? x.dim(1) : x.size(),
                               .rows = size,
                               .inner = 1,
                               .batches = per_row ? x.dim(0) : 1};
  const Shape shape = per_row ? Shape{x.dim(0), size} : Shape{size};
  const bool binary = call.attribute("binaryOutput").flag();
  const Tensor sums = binary || weights.size() == 0 ? count_items(selection, shape)
                                                    : sum_rows(weights, selection, shape);
  return cast(binary ? cast(sums, DType::kBool) : sums, weights.dtype());
}

Tensor bincount(const Call& call) { return histograms(call, false); }

Tensor dense_bincount(const Call& call) {
  const Tensor& x = call.input(0);
  require(x.rank() <= 2, "x must have rank 2 or less, but has shape {}", x.shape());
  return histograms(call, x.rank() == 2);
}

constexpr Kernel kKernels[] = {
    {"Bincount", {{"x", kInt}, {"weights", kRealOrBool}}, {"size"}, bincount, kChecksValues},
    {"DenseBincount",
     {{"x", kInt}, {"weights", kRealOrBool}},
     {"size", "binaryOutput"},
     dense_bincount,
     kChecksValues},
};
const Registration registration(kKernels);

}  // namespace
}  // namespace wasmgrad
