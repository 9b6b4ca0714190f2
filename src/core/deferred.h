// Fuses chains of elementwise kernels, such as an optimizer's update, by running them later.
//
// A deferred map has checked its inputs and allocated its output, so only the arithmetic waits, and
// that cannot fail. A chain then runs a cache-sized chunk at a time, and a result that was disposed
// in the meantime is never stored. The bits are those of running each map at once.
#pragma once

#include <initializer_list>

#include "core/map.h"

namespace wasmgrad {

// Maps of fewer elements run at once. It is at least 2, so a scalar can always be read.
void set_fusion_threshold(int elements);

// Set while a kernel runs that reads its large inputs through `map` alone. Anything else that reads
// a tensor must call run_deferred first.
void allow_deferring(bool allowed);

// The map's output, or no tensor if the map must run now: its inputs are then ready.
Tensor try_to_defer(const MapFunction& function, std::initializer_list<const Tensor*> inputs,
                    const Shape& shape);

// Returns whether there was anything to run.
bool run_deferred();

}  // namespace wasmgrad
