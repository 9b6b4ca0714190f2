#pragma once

#include "core/kernel.h"
#include "ops/reduce.h"

namespace wasmgrad {

// Reads the attributes `axis` and `keepDims`. Max calls its axes `reductionIndices`. Without axes,
// all are reduced.
ReductionPlan plan_reduction(const Shape& shape, const Call& call);

}  // namespace wasmgrad
