#include "ops/row_function.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/copy.h"
#include "core/parallel.h"

namespace wasmgrad {
namespace {

// Short rows are transposed a chunk at a time, in fours.
constexpr int kChunk = 1024;
using Chunk = std::array<float, kChunk + 2 * kLanes * kLanes>;

// Writes up to three vectors too many. Lanes past the last row repeat a row.
void to_lanes(float* lanes, const float* x, int rows, int length) {
  for (int row = 0; row < rows; row += kLanes, x += kLanes * length, lanes += kLanes * length) {
    const float* x1 = row + 1 < rows ? x + length : x;
    const float* x2 = row + 2 < rows ? x1 + length : x;
    const float* x3 = row + 3 < rows ? x2 + length : x;
#pragma clang loop unroll(disable)
    for (int i = 0; i < length; i += kLanes) {
      Vec a = load(x + i), b = load(x1 + i), c = load(x2 + i), d = load(x3 + i);
      transpose(a, b, c, d);
      store(lanes + i * kLanes, a);
      store(lanes + (i + 1) * kLanes, b);
      store(lanes + (i + 2) * kLanes, c);
      store(lanes + (i + 3) * kLanes, d);
    }
  }
}

// Writes whole fours of rows, and up to three floats more. Each row's ragged end goes first, so
// that what it spills into the next row is overwritten.
void from_lanes(float* y, const float* lanes, int rows, int length) {
  for (int row = 0; row < rows; row += kLanes, y += kLanes * length, lanes += kLanes * length) {
#pragma clang loop unroll(disable)
    for (int i = (length - 1) / kLanes * kLanes; i >= 0; i -= kLanes) {
      Vec a = load(lanes + i * kLanes), b = load(lanes + (i + 1) * kLanes);
      Vec c = load(lanes + (i + 2) * kLanes), d = load(lanes + (i + 3) * kLanes);
      transpose(a, b, c, d);
      store(y + i, a);
      store(y + length + i, b);
      store(y + 2 * length + i, c);
      store(y + 3 * length + i, d);
    }
  }
}

void run_short_rows(RowFunction::Loop loop, const float* a, const float* b, float* y, int rows,
                    int length) {
  alignas(Vec) Chunk first, second, results;
  const int chunk_rows = kChunk / length / kLanes * kLanes;
  for (int row = 0; row < rows; row += chunk_rows) {
    const int count = std::min(chunk_rows, rows - row);
    to_lanes(first.data(), a + row * length, count, length);
    if (b != a) to_lanes(second.data(), b + row * length, count, length);
    loop(first.data(), (b != a ? second : first).data(), results.data(), ceil_div(count, kLanes),
         length);
    from_lanes(first.data(), results.data(), count, length);
    copy_bytes(reinterpret_cast<std::byte*>(y + row * length),
               reinterpret_cast<const std::byte*>(first.data()), count * length * sizeof(float));
  }
}

Tensor swapped_with_last(const Tensor& x, int axis) {
  if (!x) return x;
  Dims order;
  for (int i = 0; i < x.rank(); ++i) order.push_back(i);
  std::swap(order[axis], order.back());
  return transposed(x, order);
}

}  // namespace

Tensor map_rows(const RowFunction& function, const Tensor& a, const Tensor& b, int axis) {
  axis = normalize_axis(axis, a.rank());
  if (a.size() == 0) return a;
  if (a.shape().product(axis + 1) > 1) {
    return swapped_with_last(
        map_rows(function, swapped_with_last(a, axis), swapped_with_last(b, axis), -1), axis);
  }
  Tensor y = Tensor::uninitialized(DType::kFloat32, a.shape());
  const int length = a.dim(axis);
  parallel_for(a.size() / length, int64_t{length} * 2, [&](int begin, int end) {
    const float* first = a.data() + begin * length;
    const float* second = b ? b.data() + begin * length : first;
    float* results = y.mutable_data() + begin * length;
    if (length > ShortRows::kMaxLength) {
      function.long_rows(first, second, results, end - begin, length);
    } else {
      run_short_rows(function.short_rows, first, second, results, end - begin, length);
    }
  });
  return y;
}

}  // namespace wasmgrad
