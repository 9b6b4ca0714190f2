#pragma once

#include <string>

#include "graph/graph.h"

namespace wasmgrad::graph {

// The graph as text, with a line per input and per node:
//
//   %0 float32[12] = input
//   %2 float32[4,2] = BatchMatMul(%0, float32[6])
//   %4 float32[4,2] = chain<Tanh, Multiply>(%2, 0.5)
//   return %4
//
// A constant appears as its value if it is one float, and else as its dtype and size.
std::string print(const Graph& graph);

}  // namespace wasmgrad::graph
