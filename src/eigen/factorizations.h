// Eigen's factorisations. A matrix that is factorised must be finite, and none may be empty.
// These functions allocate, so they are not for use inside parallel_for.
#pragma once

#include "eigen/double_matrix.h"

namespace wasmgrad::eigen {

// Replaces the lower triangle of a symmetric matrix by its Cholesky factor. Returns false if a
// pivot is not positive.
bool cholesky(const DoubleMatrix& a);

// Replaces a square matrix by the factors of P A = L U, without the ones on L's diagonal. Row i of
// A is row places[i] of P A. Returns the determinant of P.
int lu(const DoubleMatrix& a, int* places);

// These replace b by T⁻¹ b, where T is a triangle of a. The lower one has ones on its diagonal.
void solve_upper(const DoubleMatrix& a, const DoubleMatrix& b);
void solve_unit_lower(const DoubleMatrix& a, const DoubleMatrix& b);

// Reads the lower triangle of a symmetric matrix, and replaces the matrix by its eigenvectors. The
// values rise. Returns false if the iteration does not converge.
bool eigh(const DoubleMatrix& a, const DoubleMatrix& values);

// The thin decomposition A = U diag(s) Vᵀ, with s falling.
struct SingularFactors {
  DoubleMatrix u;
  DoubleMatrix s;
  DoubleMatrix v;
};

enum class SvdMethod : unsigned char { kDivideAndConquer, kJacobi };

// Fills the factors, or returns false as eigh does. Kernels use the checked one in svd.h.
bool unchecked_svd(const DoubleMatrix& a, SvdMethod method, const SingularFactors& factors);

// C = A Bᵀ.
void multiply_by_transpose(const DoubleMatrix& a, const DoubleMatrix& b, const DoubleMatrix& c);

}  // namespace wasmgrad::eigen
