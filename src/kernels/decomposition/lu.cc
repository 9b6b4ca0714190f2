#include "kernels/decomposition/lu.h"

#include <cmath>

#include "eigen/factorizations.h"
#include "kernels/decomposition/matrices.h"

namespace wasmgrad {

Lu::Lu(const DoubleMatrix& a)
    : factors_(a), places_(a.rows()), permutation_sign_(eigen::lu(a, places_.data())) {}

bool Lu::is_singular() const {
  for (int k = 0; k < factors_.rows(); ++k) {
    double cancelled = 0;
    for (int j = 0; j < k; ++j) cancelled += std::abs(factors_(k, j) * factors_(j, k));
    if (std::abs(factors_(k, k)) <= kPivotTolerance * cancelled) return true;
  }
  return false;
}

DoubleMatrix Lu::solve(const DoubleMatrix& b) const {
  DoubleMatrix x(b.rows(), b.columns());
  for (int column = 0; column < b.columns(); ++column) {
    for (int row = 0; row < b.rows(); ++row) x(places_[row], column) = b(row, column);
  }
  eigen::solve_unit_lower(factors_, x);
  eigen::solve_upper(factors_, x);
  return x;
}

Determinant Lu::determinant() const {
  Determinant product{static_cast<double>(permutation_sign_), 0};
  for (int k = 0; k < factors_.rows(); ++k) {
    int exponent = 0;
    product.fraction = std::frexp(product.fraction * factors_(k, k), &exponent);
    product.exponent += exponent;
  }
  return product;
}

}  // namespace wasmgrad
