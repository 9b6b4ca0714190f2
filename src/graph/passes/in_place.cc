// Moves each optimizer's update whose results no node reads to the end. Nothing can fail there, so
// the program may write it over the variable.
#include <algorithm>
#include <utility>

#include "graph/passes.h"
#include "ops/update.h"

namespace wasmgrad::graph {

void delay_updates(Graph& graph) {
  std::vector<int> readers = graph.use_counts();
  for (const ValueId output : graph.outputs) --readers[output];
  std::vector<Node> delayed;
  for (Node& node : graph.nodes) {
    const auto is_read = [&](Operand y) { return readers[y.value] > 0; };
    if (find_update(node.name()) != nullptr && std::ranges::none_of(node.outputs, is_read)) {
      delayed.push_back(std::exchange(node, {}));
    }
  }
  graph.erase_removed_nodes();
  for (Node& node : delayed) graph.nodes.push_back(std::move(node));
}

}  // namespace wasmgrad::graph
