// The QR decomposition of the matrices in the last two axes, by Householder reflections.
//
// The work is done on transposes, in which each column is contiguous. Reflection j is
// I - tau[j] v v^T, where v is zero above row j and 1 in it. The rest of v takes the place of the
// entries of column j that the reflection zeroes.
#include <algorithm>
#include <array>
#include <cmath>

#include "core/copy.h"
#include "core/kernel.h"
#include "core/parallel.h"
#include "ops/cast.h"
#include "simd/accumulate.h"
#include "simd/vec.h"

namespace wasmgrad {
namespace {

// Reflections are applied a panel of this many at a time, which stays in the L2 cache.
constexpr int kPanelWidth = 32;
// A panel is applied to this many columns at a time, which stay in the L1 cache and share its
// loads.
constexpr int kGroupWidth = 4;
// A dot product is summed in float32 over this many terms, and in double precision beyond.
constexpr int kDotSegment = 512;

// Applies one reflection to kColumns columns, `stride` apart. All pointers start at its first row.
template <int kColumns>
void reflect(const float* v, double tau, int length, float* columns, int stride) {
  const int whole = length / kLanes * kLanes;
  std::array<double, kColumns> dots{};
  for (int i = 0; i < whole;) {
    std::array<Vec, kColumns> sums{};
#pragma clang loop unroll_count(2)
    for (const int end = i + std::min(whole - i, kDotSegment); i < end; i += kLanes) {
      for (int c = 0; c < kColumns; ++c) {
        sums[c] = madd(load(v + i), load(columns + c * stride + i), sums[c]);
      }
    }
    for (int c = 0; c < kColumns; ++c) dots[c] += sum_lanes(sums[c]);
  }
#pragma clang loop unroll(disable)
  for (int c = 0; c < kColumns; ++c) {
    float* column = columns + c * stride;
#pragma clang loop unroll(disable) vectorize(disable)
    for (int i = whole; i < length; ++i) dots[c] += v[i] * column[i];
    add_scaled(column, v, static_cast<float>(-tau * dots[c]), length);
  }
}

// One matrix, while it is decomposed in place.
struct Householder {
  int rows;
  int columns;
  float* transpose;
  double* tau;
  float* diagonal;  // Of R.

  int reflections() const { return std::min(rows, columns); }

  // As in tfjs, R's diagonal entry is negative where the column's own is positive.
  void make_reflection(int j) const {
    float* v = transpose + j * rows + j;
    const int length = rows - j;
    double squares = 0;  // No float32 can overflow or underflow it.
#pragma clang loop unroll(disable) vectorize(disable)
    for (int i = 0; i < length; ++i) squares += double{v[i]} * v[i];
    const double beta = v[0] > 0 ? -std::sqrt(squares) : std::sqrt(squares);
    diagonal[j] = static_cast<float>(beta);
    // A column of zeros needs no reflection.
    tau[j] = beta == 0 ? 0 : 1 - v[0] / beta;
    const double scale = beta == 0 ? 0 : 1 / (v[0] - beta);
#pragma clang loop unroll(disable) vectorize(disable)
    for (int i = 1; i < length; ++i) v[i] = static_cast<float>(v[i] * scale);
    v[0] = 1;
  }

  // Applies the reflections from `first` to `last`, in either direction, to `count` columns.
  void apply(int first, int last, float* targets, int count) const {
    const int step = first <= last ? 1 : -1;
    const int64_t cycles = int64_t{rows - first} * (std::abs(last - first) + 1) * kGroupWidth / 2;
    parallel_for(ceil_div(count, kGroupWidth), cycles, [&](int begin, int end) {
      for (int column = begin * kGroupWidth; column < std::min(end * kGroupWidth, count);) {
        const bool is_group = count - column >= kGroupWidth;
        const auto loop = is_group ? reflect<kGroupWidth> : reflect<1>;
        for (int j = first; j != last + step; j += step) {
          loop(transpose + j * rows + j, tau[j], rows - j, targets + column * rows + j, rows);
        }
        column += is_group ? kGroupWidth : 1;
      }
    });
  }

  void decompose() const {
    for (int begin = 0; begin < reflections(); begin += kPanelWidth) {
      const int end = std::min(begin + kPanelWidth, reflections());
      for (int j = begin; j < end; ++j) {
        make_reflection(j);
        apply(j, j, transpose + (j + 1) * rows, end - j - 1);
      }
      apply(begin, end - 1, transpose + end * rows, columns - end);
    }
  }

  // Both writers start from zeros.
  void write_r(float* r) const {
    for (int i = 0; i < reflections(); ++i, r += columns) {
      r[i] = diagonal[i];
#pragma clang loop unroll(disable) vectorize(disable)
      for (int j = i + 1; j < columns; ++j) r[j] = transpose[j * rows + i];
    }
  }

  // Reflects the first `count` columns of the identity, last reflection first. In that order, a
  // panel leaves the columns before it as they are.
  void write_transposed_q(float* q, int count) const {
#pragma clang loop unroll(disable) vectorize(disable)
    for (int i = 0; i < count; ++i) q[i * rows + i] = 1;
    for (int end = reflections(); end > 0; end -= kPanelWidth) {
      const int begin = std::max(end - kPanelWidth, 0);
      apply(end - 1, begin, q + begin * rows, count - begin);
    }
  }
};

// The transposes of a batch of matrices, in a buffer of their own.
Tensor transposes_of(const Tensor& x, int batch, int rows, int columns) {
  const Shape shape{batch, columns, rows};
  Tensor y = Tensor::uninitialized(DType::kFloat32, shape);
  copy_box(shape, x, {0, {rows * columns, 1, columns}}, y, {0, contiguous_strides(shape)});
  return y;
}

Tensors qr(const Call& call) {
  const Tensor x = as_float(call.input("x"));
  require(x.rank() >= 2, "x must have rank >= 2, but got rank {}", x.rank());
  const int rows = x.dim(-2);
  const int columns = x.dim(-1);
  const int reflections = std::min(rows, columns);
  const int inner = call.attribute("fullMatrices").flag() ? rows : reflections;
  const Shape leading = x.shape().slice(0, x.rank() - 2);
  const Shape q_shape = leading + Shape{rows, inner};
  const Tensor r = Tensor::zeros(DType::kFloat32, leading + Shape{inner, columns});
  const Tensor transposed_q = Tensor::zeros(DType::kFloat32, leading + Shape{inner, rows});
  if (transposed_q.size() == 0) return {transposed_q.reshaped(q_shape), r};

  const int batch = leading.product();
  const Tensor work = transposes_of(x, batch, rows, columns);
  const Scratch<double> tau(int64_t{batch} * reflections);
  const Scratch<float> diagonal(int64_t{batch} * reflections);
  const auto run = [&](int begin, int end) {
    for (int i = begin; i < end; ++i) {
      const Householder matrix{.rows = rows,
                               .columns = columns,
                               .transpose = work.mutable_data() + i * rows * columns,
                               .tau = tau.data() + i * reflections,
                               .diagonal = diagonal.data() + i * reflections};
      matrix.decompose();
      matrix.write_r(r.mutable_data() + i * inner * columns);
      matrix.write_transposed_q(transposed_q.mutable_data() + i * inner * rows, inner);
    }
  };
  // Threads share the matrices if there are enough, and otherwise the columns of each.
  if (batch < thread_count()) {
    run(0, batch);
  } else {
    parallel_for(batch, int64_t{rows} * columns * inner, run);
  }
  return {transposes_of(transposed_q, batch, inner, rows).reshaped(q_shape), r};
}

constexpr Kernel kKernels[] = {{"Qr", {{"x", kRealOrBool}}, {"fullMatrices"}, qr}};
const Registration registration(kKernels);

}  // namespace
}  // namespace wasmgrad
