// Checks the rules that every pass relies on, and must keep. The tests run it after each pass.
#pragma once

#include "graph/graph.h"

namespace wasmgrad::graph {

// Throws an error that names the pass, the node and the rule that is broken.
void verify(const Graph& graph, const char* pass);

}  // namespace wasmgrad::graph
