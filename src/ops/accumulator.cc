#include "ops/accumulator.h"

#include <algorithm>

namespace wasmgrad {

Scratch<double> zeroed_doubles(int count) {
  Scratch<double> values(count);
  std::fill_n(values.data(), count, 0.0);
  return values;
}

Tensor rounded_to_float(const double* values, const Shape& shape) {
  Tensor y = Tensor::uninitialized(DType::kFloat32, shape);
  std::transform(values, values + y.size(), y.mutable_data(),
                 [](double value) { return static_cast<float>(value); });
  return y;
}

}  // namespace wasmgrad
