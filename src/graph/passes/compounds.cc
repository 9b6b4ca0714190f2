// Merges two cheap maps into one loop where the first feeds only the second.
#include "ops/compounds.h"

#include <algorithm>
#include <utility>

#include "graph/passes.h"
#include "graph/passes/matcher.h"

namespace wasmgrad::graph {
namespace {

bool merge(const Compound& compound, const Match& match) {
  const auto& [outer, input, inner] = match;
  if (!inner.is_map()) return false;
  outer.inputs.erase(outer.inputs.begin() + input);
  outer.inputs.insert(outer.inputs.begin(), inner.inputs.begin(), inner.inputs.end());
  outer.function = compound.function;
  return true;
}

}  // namespace

void merge_compounds(Graph& graph) {
  const Matcher matcher(graph);
  for (Node& node : graph.nodes) {
    const auto merges = [&](const Compound& compound) {
      return matcher.rewrite(node, {compound.outer, compound.input, compound.inner},
                             [&](const Match& match) { return merge(compound, match); });
    };
    // A compound may be the outer map of another.
    while (node.is_map() && std::ranges::any_of(compounds(), merges)) {
    }
  }
  graph.erase_removed_nodes();
}

}  // namespace wasmgrad::graph
