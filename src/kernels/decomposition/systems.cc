#include "kernels/decomposition/systems.h"

#include "core/error.h"
#include "core/iteration.h"
#include "kernels/decomposition/matrices.h"

namespace wasmgrad {

Tensor solve_systems(const Tensor& a, const Tensor& b, FunctionRef<bool(int)> prepare,
                     FunctionRef<DoubleMatrix(int)> solve) {
  const Shape a_batch = batch_of(a, "a");
  const Shape b_batch = batch_of(b, "b");
  require(b.dim(-2) == a.dim(-2), "b must have {} rows as a has, but has {}", a.dim(-2), b.dim(-2));
  Iteration batch{.extents = broadcast_shapes(a_batch, b_batch)};
  const Shape shape = batch.extents + Shape{a.dim(-1), b.dim(-1)};
  // With no equations, the least solution is zero.
  if (a.size() == 0 || b.size() == 0) return Tensor::zeros(DType::kFloat32, shape);

  Tensor x = all_nan(shape);
  batch.add_operand(broadcast_strides(a_batch, batch.extents));
  batch.add_operand(broadcast_strides(b_batch, batch.extents));
  Cursor cursor(batch, 0);
  int prepared = -1;
  bool is_solvable = false;
  for (int i = 0, count = matrices_to_compute(batch.extents, x); i < count; ++i, cursor.next()) {
    if (cursor.offset(0) != prepared) {
      prepared = cursor.offset(0);
      is_solvable = prepare(prepared);
    }
    if (is_solvable) write_matrix(solve(cursor.offset(1)), x, i);
  }
  return x;
}

}  // namespace wasmgrad
