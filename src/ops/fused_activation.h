// The activations that a fused product or convolution takes. The kernels, the pass "epilogues" and,
// through the manifest, the gradient rules all read this one table.
#pragma once

#include <span>

#include "core/attribute.h"
#include "core/map.h"
#include "linalg/epilogue.h"

namespace wasmgrad {

struct FusedActivation {
  // The value of the attribute `activation`.
  const char* name;
  // The kernel that applies it alone, and that kernel's map. "linear" has neither.
  const char* kernel = nullptr;
  MapFunction function{};
  // How a product's epilogue applies it, if it can. With kPrelu, the map also takes the slope.
  Rectifier rectifier = Rectifier::kNone;
};

std::span<const FusedActivation> fused_activations();

// An absent attribute means "linear". Throws on an unknown name.
const FusedActivation& fused_activation(const Attribute& name);

}  // namespace wasmgrad
