#include "ops/matmul.h"

#include "core/copy.h"
#include "core/error.h"
#include "core/parallel.h"
#include "linalg/gemm.h"
#include "ops/cast.h"
#include "ops/elementwise.h"

namespace wasmgrad {
namespace {

constexpr int kMaxOuterProductColumns = 128;

class MatMul {
 public:
  MatMul(const Tensor& a, const Tensor& b, bool transpose_a, bool transpose_b)
      : a_(a), b_(b), transpose_a_(transpose_a), transpose_b_(transpose_b), output_(a.shape()) {
    require(a.rank() >= 2 && b.rank() >= 2, "both inputs need rank 2 or more, but are {} and {}",
            a.shape(), b.shape());
    rows_ = a.dim(transpose_a ? -1 : -2);
    depth_ = a.dim(transpose_a ? -2 : -1);
    columns_ = b.dim(transpose_b ? -2 : -1);
    require(depth_ == b.dim(transpose_b ? -1 : -2),
            "the inner dimensions of {} and {} must match, with transposeA={} and transposeB={}",
            a.shape(), b.shape(), transpose_a ? "true" : "false", transpose_b ? "true" : "false");
    // The usual product has a single B, or one for each A, and needs no broadcasting.
    const bool keeps_batch =
        b.rank() == 2 || (a.rank() == 3 && b.rank() == 3 && a.dim(0) == b.dim(0));
    if (!keeps_batch) output_ = broadcast_shapes(batch_of(a), batch_of(b)) + Shape{0, 0};
    output_[output_.size() - 2] = rows_;
    output_.back() = columns_;
  }

  const Shape& output() const { return output_; }

  Tensor floats(const Epilogue& epilogue) const {
    const Tensor& a = a_;
    const Tensor& b = b_;
    if (a.dtype() != DType::kFloat32 || b.dtype() != DType::kFloat32) {
      return matmul(as_float(a), as_float(b), transpose_a_, transpose_b_, epilogue);
    }
    if (a.compact() != nullptr) return with_compact_a();
    // Outer products are quicker as one broadcast, except for a single one of a middling width.
    const bool suits_gemm =
        b.size() == columns_ && columns_ >= kLanes && columns_ <= kMaxOuterProductColumns;
    if (depth_ == 1 && epilogue.does_nothing() && !suits_gemm && b.compact() == nullptr) {
      const Tensor column = a.reshaped(batch_of(a) + Shape{rows_, 1});
      const Tensor row = b.reshaped(batch_of(b) + Shape{1, columns_});
      return apply<functor::Multiply>(column, row);
    }
    Tensor y = Tensor::uninitialized(DType::kFloat32, output_);
    if (y.size() == 0) return y;
    Product product{.rows = rows_,
                    .columns = columns_,
                    .depth = depth_,
                    .a = {a.data(), a.dim(-1), transpose_a_},
                    .b = {b.compact() != nullptr ? nullptr : b.data(), b.dim(-1), transpose_b_},
                    .c = y.mutable_data(),
                    .epilogue = epilogue,
                    .compact_b = b.compact()};
    if (b.size() == depth_ * columns_) product.weights = b.buffer();
    if (product.weights != nullptr && (!transpose_a_ || y.size() == rows_ * columns_)) {
      product.rows = y.size() / columns_;
      gemm(product);
    } else {
      const Iteration batch = iteration();
      product.batch = &batch;
      gemm(product);
    }
    return y;
  }

  // Exact, modulo 2^32.
  Tensor integers() const {
    const Tensor a = cast(a_, DType::kInt32);
    const Tensor b = cast(transpose_b_ ? with_matrices_transposed(b_) : b_, DType::kInt32);
    Tensor y = Tensor::uninitialized(DType::kInt32, output_);
    if (y.size() == 0) return y;
    const Iteration batch = iteration();
    const int a_step = transpose_a_ ? rows_ : 1;
    parallel_for(y.size() / columns_, int64_t{depth_} * columns_ / 2 + 20, [&](int begin, int end) {
      for (int row = begin; row < end; ++row) {
        const Cursor cursor(batch, row / rows_);
        const auto* left =
            a.data<uint32_t>() + cursor.offset(0) + row % rows_ * (transpose_a_ ? 1 : depth_);
        for (int j = 0; j < columns_; j += kLanes) {
          const auto* right = b.data<uint32_t>() + cursor.offset(1) + j;
          UVec sum = 0;
          for (int k = 0; k < depth_; ++k) {
            sum += left[k * a_step] * load<UVec>(right + k * columns_);
          }
          store_first(y.mutable_data<uint32_t>() + row * columns_ + j, sum, columns_ - j);
        }
      }
    });
    return y;
  }

  Tensor run() const {
    return promote(a_.dtype(), b_.dtype()) == DType::kFloat32 ? floats({}) : integers();
  }

 private:
  static Shape batch_of(const Tensor& x) { return x.shape().slice(0, x.rank() - 2); }

  static Tensor with_matrices_transposed(const Tensor& x) {
    return transposed(x.reshaped({batch_of(x).product(), x.dim(-2), x.dim(-1)}), {0, 2, 1});
  }

  // The GEMM reads only B in a compact form, so this is the transpose of B^T A^T.
  Tensor with_compact_a() const {
    // Reshaping widens b, if it is compact too.
    const Tensor y = matmul(b_.reshaped(b_.shape()), a_, !transpose_b_, !transpose_a_);
    return (y.size() == 0 ? y : with_matrices_transposed(y)).reshaped(output_);
  }

  Iteration iteration() const {
    Iteration batch{output_.slice(0, output_.size() - 2)};
    for (const Tensor* x : {&a_, &b_}) {
      Dims strides = broadcast_strides(batch_of(*x), batch.extents);
      for (int& stride : strides) stride *= x->dim(-2) * x->dim(-1);
      batch.add_operand(strides);
    }
    batch.collapse();
    return batch;
  }

  const Tensor& a_;
  const Tensor& b_;
  bool transpose_a_;
  bool transpose_b_;
  int rows_;
  int columns_;
  int depth_;
  Shape output_;
};

}  // namespace

Tensor matmul(const Tensor& a, const Tensor& b, bool transpose_a, bool transpose_b) {
  return MatMul(a, b, transpose_a, transpose_b).run();
}

Tensor matmul(const Tensor& a, const Tensor& b, bool transpose_a, bool transpose_b,
              const Epilogue& epilogue) {
  return MatMul(a, b, transpose_a, transpose_b).floats(epilogue);
}

Shape matmul_shape(const Tensor& a, const Tensor& b, bool transpose_a, bool transpose_b) {
  return MatMul(a, b, transpose_a, transpose_b).output();
}

}  // namespace wasmgrad
