#include "kernels/reduction/axes.h"

namespace wasmgrad {

ReductionPlan plan_reduction(const Shape& shape, const Call& call) {
  const bool keep_dims = call.attribute("keepDims").flag();
  for (const char* name : {"axis", "reductionIndices"}) {
    const Attribute& axes = call.attribute(name);
    if (axes.present()) return {shape, axes.integers(), keep_dims};
  }
  Dims all;
  for (int axis = 0; axis < shape.size(); ++axis) all.push_back(axis);
  return {shape, all, keep_dims};
}

}  // namespace wasmgrad
