#include "kernels/elementwise/dispatch.h"

#include <algorithm>
#include <array>

namespace wasmgrad {
namespace {

Tensor map_all(const MapFunction& function, std::span<const Tensor> x) {
  if (x.size() == 1) return map(function, {x.data()});
  return x.size() == 2 ? map(function, {x.data(), &x[1]}) : map(function, {x.data(), &x[1], &x[2]});
}

}  // namespace

Tensor map_as(DType dtype, const MapFunction& function, std::span<const Tensor> inputs) {
  if (std::ranges::all_of(inputs, [&](const Tensor& x) { return x.dtype() == dtype; })) {
    return map_all(function, inputs);
  }
  std::array<Tensor, 3> copies;
  for (size_t i = 0; i < inputs.size(); ++i) copies[i] = cast(inputs[i], dtype);
  return map_all(function, {copies.data(), inputs.size()});
}

Tensor map_promoted(const Overloads& overloads, std::span<const Tensor> inputs) {
  DType dtype = inputs[0].dtype();
  for (const Tensor& x : inputs) dtype = promote(dtype, x.dtype());
  if (dtype == DType::kFloat32) return map_as(dtype, overloads.floats, inputs);
  if (dtype == DType::kComplex64) return map_as(dtype, overloads.complexes, inputs);
  if (dtype != DType::kBool) return map_as(dtype, overloads.ints, inputs);
  return cast(map_as(DType::kInt32, overloads.ints, inputs), DType::kBool);
}

Tensor scalar_attribute(const Call& call, const char* name, double fallback) {
  return Tensor::scalar(static_cast<float>(call.attribute(name).number_or(fallback)));
}

}  // namespace wasmgrad
