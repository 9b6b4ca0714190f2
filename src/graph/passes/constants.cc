// Constant folding: runs once, now, each call whose inputs are all constants.
#include <algorithm>

#include "graph/passes.h"

namespace wasmgrad::graph {
namespace {

// A folded result stays in memory for the program's life. So a call that makes much out of little,
// such as a large Fill, runs at every replay instead.
constexpr int64_t kSmallBytes = 16 << 10;

bool is_worth_folding(const Graph& graph, const Node& node) {
  int64_t growth = 0;
  for (const Operand input : node.inputs) {
    if (!input) continue;
    if (!graph[input].is_constant()) return false;
    growth -= graph[input].bytes();
  }
  for (const Operand output : node.outputs) growth += graph[output].bytes();
  return growth <= kSmallBytes && !node.kernel->has(kRandom);
}

}  // namespace

void fold_constants(Graph& graph) {
  std::vector<int> uses_left = graph.use_counts();
  for (Node& node : graph.nodes) {
    if (!is_worth_folding(graph, node)) continue;
    Tensors inputs;
    for (const Operand input : node.inputs) inputs.push_back(graph.constant(input));
    for (size_t i = 0; const Tensor& result : run_call(node, inputs)) {
      graph.values[node.outputs[i++].value].constant = BufferRef::share(result.buffer());
    }
    // A long run of folds must not keep all that lies along it.
    for (const Operand input : node.inputs) {
      if (input && --uses_left[input.value] == 0) graph.values[input.value].constant = {};
    }
    node.kernel = nullptr;
  }
  graph.erase_removed_nodes();
}

}  // namespace wasmgrad::graph
