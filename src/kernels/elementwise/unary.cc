#include "kernels/elementwise/unary.h"

namespace wasmgrad {

Tensor map_as_float(const MapFunction& function, const Call& call) {
  const Tensor first = as_float(call.input(0));
  if (call.inputs().size() == 1) return map(function, {&first});
  const Tensor second = as_float(call.input(1));
  if (call.inputs().size() == 2) return map(function, {&first, &second});
  const Tensor third = as_float(call.input(2));
  return map(function, {&first, &second, &third});
}

}  // namespace wasmgrad
