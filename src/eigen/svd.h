// The thin singular value decomposition, with a check of Eigen's result.
#pragma once

#include <optional>

#include "eigen/double_matrix.h"
#include "eigen/factorizations.h"

namespace wasmgrad::eigen {

// The matrix must be finite, and not empty. Gives nothing if no method decomposes it.
std::optional<SingularFactors> svd(const DoubleMatrix& a);

}  // namespace wasmgrad::eigen
