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
  float* target = y.mutable_data();
#pragma clang loop unroll(disable)
  for (int left = y.size(); left > 0; left -= kLanes, values += kLanes, target += kLanes) {
    store_first(target, narrow(load<Wide>(values), load<Wide>(values + 2)), left);
  }
  return y;
}

}  // namespace wasmgrad
