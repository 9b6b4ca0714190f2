#include "kernels/normalization/statistics.h"

#include <cmath>

#include "ops/fill.h"

namespace wasmgrad {

double epsilon_of(const Call& call) {
  const double epsilon = call.attribute("epsilon").number();
  require(std::isfinite(epsilon) && epsilon >= 0, "epsilon must be finite and >= 0, but is {}",
          epsilon);
  return epsilon;
}

Tensor parameter_of(const Call& call, const char* name, double fallback) {
  const Tensor& given = call.input(name);
  const Shape shape = {channels_of(call)};
  // Nothing reads it if x is empty, and its channels may then be very many.
  if (!given)
    return filled(DType::kFloat32, call.input("x").size() > 0 ? shape : Shape{0}, fallback);
  require_shape(given, shape, name);
  return given;
}

int channels_of(const Call& call) {
  const Tensor& x = call.input("x");
  require(x.rank() > 0, "x must have an axis of channels, but is a scalar");
  return x.dim(-1);
}

const Statistics* saved_statistics(const Call& call, int sets) {
  require_shape(call.input("dy"), call.input("x").shape(), "dy");
  const Tensor& statistics = call.input("statistics");
  require_shape(statistics, statistics_shape(sets), "statistics");
  return statistics.data<Statistics>();
}

}  // namespace wasmgrad
