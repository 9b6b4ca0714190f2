// What the passes that work on maps share.
#pragma once

#include "graph/graph.h"

namespace wasmgrad::graph {

// The input of a map that reads a value of the shape `from` as if it were broadcast to `to`.
Operand broadcast_operand(Graph& graph, ValueId value, const Shape& from, const Shape& to);

}  // namespace wasmgrad::graph
