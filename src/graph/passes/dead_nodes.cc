// Removes the nodes and constants on which no output depends. A kernel that checks values stays,
// because its error is a result too.
#include <algorithm>
#include <ranges>

#include "graph/passes.h"

namespace wasmgrad::graph {

void remove_dead_nodes(Graph& graph) {
  std::vector<int> is_live(graph.values.size(), 0);
  for (const ValueId output : graph.outputs) is_live[output] = 1;
  for (Node& node : std::views::reverse(graph.nodes)) {
    const bool is_used =
        std::ranges::any_of(node.outputs, [&](Operand y) { return is_live[y.value] != 0; });
    if (!is_used && !node.kernel->has(kChecksValues)) {
      node.kernel = nullptr;
      continue;
    }
    for (const Operand input : node.inputs) {
      if (input) is_live[input.value] = 1;
    }
  }
  graph.erase_removed_nodes();
  for (size_t i = 0; i < is_live.size(); ++i) {
    if (is_live[i] == 0) graph.values[i].constant = {};
  }
}

}  // namespace wasmgrad::graph
