// Sums and means of chosen rows, in sorted segments, and their adjoints.
#include <cstdint>

#include "core/kernel.h"
#include "ops/cast.h"
#include "ops/fill.h"
#include "ops/gather_scatter.h"
#include "ops/indices.h"
#include "simd/vec.h"

namespace wasmgrad {
namespace {

// Checks the indices and ids for data of this shape, and returns the shape of the result. tfjs's
// specs depend on the order of the checks.
Shape reduced_shape(const Call& call, Shape shape) {
  const Tensor& indices = call.input(1);
  require(!shape.empty(), "data must have rank 1 or more");
  require_rank(indices, 1, "indices");
  require_shape(call.input(2), indices.shape(), "segmentIds");
  const int* ids = call.input(2).data<int>();
  const int count = indices.size();
  require_verbatim(count == 0 || ids[count - 1] >= 0, "segment ids must be >= 0");
  const int segments = count == 0 ? 0 : checked_dimension(int64_t{ids[count - 1]} + 1);
  for (int i = 0; i + 1 < count; ++i) {
    require_verbatim(ids[i] <= ids[i + 1], "segment ids are not increasing");
    require_verbatim(
        ids[i] >= 0 && ids[i] < segments,
        "Segment id {} out of range [0, {}), possibly because segmentIds input is not sorted.",
        ids[i], segments);
  }
  const int bad = find_outside(indices, 0, shape[0] - 1);
  if (bad >= 0) {
    fail("indices[{}] == {} out of range [0, {})", bad, indices.data<int>()[bad], shape[0]);
  }
  shape[0] = segments;
  return shape;
}

// Divides in place, so the running kernel must have allocated `rows`.
void divide_by_lengths(const Tensor& rows, const Tensor& segment_ids) {
  const int inner = rows.shape().product(1);
  for_each_segment(segment_ids, [&](int id, int begin, int end) {
    float* row = rows.mutable_data() + id * inner;
    const auto length = static_cast<float>(end - begin);
    for (int i = 0; i < inner; i += kLanes) store_first(row + i, load(row + i) / length, inner - i);
  });
}

Tensor segment_sum(const Call& call) {
  const Tensor& data = call.input(0);
  const Shape shape = reduced_shape(call, data.shape());
  return sum_rows(data, leading_rows(call.input(2), shape), shape, call.input(1).data<int>());
}

// Rounds towards zero. The sums have 64 bits, so the mean is right even where int32 would wrap.
Tensor integer_segment_mean(const Call& call) {
  const Tensor data = cast(call.input(0), DType::kInt32);
  Tensor y = Tensor::zeros(DType::kInt32, reduced_shape(call, data.shape()));
  const int* indices = call.input(1).data<int>();
  const int inner = y.shape().product(1);
  for_each_segment(call.input(2), [&](int id, int begin, int end) {
    for (int column = 0; column < inner; ++column) {
      int64_t sum = 0;
      for (int i = begin; i < end; ++i) sum += data.data<int>()[indices[i] * inner + column];
      y.mutable_data<int>()[id * inner + column] = static_cast<int>(sum / (end - begin));
    }
  });
  return y;
}

Tensor segment_mean(const Call& call) {
  if (call.input(0).dtype() != DType::kFloat32) return integer_segment_mean(call);
  Tensor y = segment_sum(call);
  divide_by_lengths(y, call.input(2));
  return y;
}

// `shape` is that of the data.
Tensor segment_gradient(const Call& call, bool mean) {
  const Shape shape = call.attribute("shape").shape();
  Tensor dy = call.input(0);
  require_shape(dy, reduced_shape(call, shape), "dy");
  if (mean) {
    dy = writable_copy(dy, dy.shape());
    divide_by_lengths(dy, call.input(2));
  }
  return sum_rows(dy, leading_rows(call.input(1), shape), shape, call.input(2).data<int>());
}

Tensor segment_sum_gradient(const Call& call) { return segment_gradient(call, false); }
Tensor segment_mean_gradient(const Call& call) { return segment_gradient(call, true); }

constexpr Input kIndices{"indices", kInt};
constexpr Input kIds{"segmentIds", kInt};
constexpr Kernel kKernels[] = {
    {"SparseSegmentMean",
     {{"data", kRealOrBool}, kIndices, kIds},
     {},
     segment_mean,
     kDataDependentShape | kChecksValues},
    {"SparseSegmentMeanGrad",
     {{"dy", kFloat}, kIndices, kIds},
     {"shape"},
     segment_mean_gradient,
     kChecksValues},
    {"SparseSegmentSum",
     {{"data", kNumeric}, kIndices, kIds},
     {},
     segment_sum,
     kDataDependentShape | kChecksValues},
    {"SparseSegmentSumGrad",
     {{"dy", kFloat | kComplex}, kIndices, kIds},
     {"shape"},
     segment_sum_gradient,
     kChecksValues},
};
const Registration registration(kKernels);

}  // namespace
}  // namespace wasmgrad
