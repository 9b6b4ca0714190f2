// Maps that do the work of two cheap ones in one loop. A step of a chain loads and stores all its
// operands, which costs more than the arithmetic of a product or a sum. The pairs are those that
// optimizers and gated cells are made of. Each keeps both roundings.
#pragma once

#include <span>

#include "core/map.h"

namespace wasmgrad {

// It stands for the map `outer` with the map `inner` as its input number `input`. The function
// takes the inner map's inputs, and then the outer map's other inputs.
struct Compound {
  const char* inner;
  const char* outer;
  int input;
  MapFunction function;
};

std::span<const Compound> compounds();

// The map of RealDiv, for the passes. They are compiled for size, so they must hold no loop.
const MapFunction& division_map();

}  // namespace wasmgrad
