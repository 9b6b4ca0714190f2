// Solves R X = B or R^T X = B by substitution, for the gradient of the QR decomposition. Only the
// upper triangle of R is read, and a zero on its diagonal gives infinity or NaN.
#include <algorithm>

#include "core/kernel.h"
#include "core/parallel.h"
#include "ops/fill.h"
#include "simd/accumulate.h"

namespace wasmgrad {
namespace {

// The columns of B are independent, and are solved in strips of this many, which stay in the cache.
constexpr int kStripWidth = 128;

// Solves `width` columns of x in place. Its rows are `stride` apart.
void substitute(const float* r, int size, bool transpose, float* x, int width, int stride) {
  for (int done = 0; done < size; ++done) {
    const int i = transpose ? done : size - 1 - done;
    float* row = x + i * stride;
    for (int k = 0; k < done; ++k) {
      const int j = transpose ? k : size - 1 - k;
      add_scaled(row, x + j * stride, transpose ? -r[j * size + i] : -r[i * size + j], width);
    }
    for (int c = 0; c < width; c += kLanes) {
      store_first(row + c, load(row + c) / r[i * size + i], width - c);
    }
  }
}

Tensor triangular_solve(const Call& call) {
  const Tensor& r = call.input("r");
  const Tensor& b = call.input("b");
  require(b.rank() >= 2, "b must have rank 2 or more, but has shape {}", b.shape());
  const int size = b.dim(-2);
  const int columns = b.dim(-1);
  require_shape(r, b.shape().slice(0, b.rank() - 1) + Shape{size}, "r");
  const bool transpose = call.attribute("transpose").flag();
  Tensor x = writable_copy(b, b.shape());
  if (x.size() == 0) return x;

  const int strips = ceil_div(columns, kStripWidth);
  const int64_t cycles = int64_t{size} * size * ceil_div(std::min(columns, kStripWidth), kLanes);
  parallel_for(x.size() / (size * columns) * strips, cycles, [&](int begin, int end) {
    for (int task = begin; task < end; ++task) {
      const int matrix = task / strips;
      const int column = task % strips * kStripWidth;
      substitute(r.data() + matrix * size * size, size, transpose,
                 x.mutable_data() + matrix * size * columns + column,
                 std::min(columns - column, kStripWidth), columns);
    }
  });
  return x;
}

constexpr Kernel kKernels[] = {
    {"TriangularSolve", {{"r", kFloat}, {"b", kFloat}}, {"transpose"}, triangular_solve}};
const Registration registration(kKernels);

}  // namespace
}  // namespace wasmgrad
