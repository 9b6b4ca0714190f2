// The LU factorisation with partial pivoting, for solving and for determinants.
#pragma once

#include "core/buffer.h"
#include "eigen/double_matrix.h"

namespace wasmgrad {

// The number fraction * 2^exponent, in which a long product cannot overflow.
struct Determinant {
  double fraction;
  int exponent;
};

class Lu {
 public:
  // Overwrites a, which must be square and finite.
  explicit Lu(const DoubleMatrix& a);

  // Whether a pivot is zero, within kPivotTolerance. The other methods need this to be false.
  bool is_singular() const;

  DoubleMatrix solve(const DoubleMatrix& b) const;

  Determinant determinant() const;

 private:
  DoubleMatrix factors_;
  Scratch<int> places_;
  int permutation_sign_;
};

}  // namespace wasmgrad
