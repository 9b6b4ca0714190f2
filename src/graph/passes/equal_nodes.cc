// Common subexpression elimination: of two equal nodes, the second uses the results of the first.
#include <algorithm>
#include <cstring>
#include <numeric>

#include "graph/passes.h"

namespace wasmgrad::graph {
namespace {

constexpr int64_t kSmallBytes = 1 << 10;

class Merger {
 public:
  explicit Merger(Graph& graph)
      : graph_(graph),
        last_uses_(graph.last_uses()),
        producers_(graph.producers()),
        replacements_(graph.values.size()) {
    std::iota(replacements_.begin(), replacements_.end(), 0);
  }

  void run() {
    merge_scalars();
    HashIndex index;
    for (int i = 0; i < static_cast<int>(graph_.nodes.size()); ++i) {
      Node& node = graph_.nodes[i];
      for (Operand& input : node.inputs) {
        if (input) input.value = replacements_[input.value];
      }
      if (node.kernel->has(kRandom)) continue;
      int& first = index.find_or_add(hash_of(node), i,
                                     [&](int other) { return node.repeats(graph_.nodes[other]); });
      if (first != i && is_cheap_to_keep(graph_.nodes[first], i)) {
        replace(node, graph_.nodes[first]);
      } else {
        first = i;
      }
    }
    for (ValueId& output : graph_.outputs) output = replacements_[output];
    graph_.erase_removed_nodes();
  }

 private:
  // tfjs makes a new tensor for each number in the code.
  void merge_scalars() {
    HashIndex index;
    for (ValueId id = 0; id < static_cast<ValueId>(graph_.values.size()); ++id) {
      const Value& value = graph_.values[id];
      if (!value.is_constant() || value.size != 1 || value.bytes() != sizeof(uint32_t)) continue;
      replacements_[id] =
          index.find_or_add(load<uint32_t>(value.constant->data()), id,
                            [&](int other) { return graph_.values[other].dtype == value.dtype; });
    }
  }

  static uint32_t hash_of(const Node& node) {
    uint32_t hash = mix(mix(0, node.kernel), node.attributes.data());
    for (const Operand input : node.inputs) hash = mix(mix(hash, input.value), input.shape);
    return hash;
  }

  // Merging keeps the first node's results alive until the second's last use. That would undo a
  // checkpoint, which computes a value again so as not to keep it. So a result must be alive then
  // anyway, or small, or no larger than the weights or arguments that it is made from.
  bool is_cheap_to_keep(const Node& first, int now) const {
    int64_t allowance = kSmallBytes;
    for (const Operand input : first.inputs) {
      if (input && producers_[input.value] == kNone) allowance += graph_[input].bytes();
    }
    for (const Operand output : first.outputs) {
      if (last_uses_[output.value] < now) allowance -= graph_[output].bytes();
    }
    return allowance >= 0;
  }

  void replace(Node& second, const Node& first) {
    for (size_t i = 0; i < second.outputs.size(); ++i) {
      const ValueId kept = first.outputs[i].value;
      replacements_[second.outputs[i].value] = kept;
      last_uses_[kept] = std::max(last_uses_[kept], last_uses_[second.outputs[i].value]);
    }
    second.kernel = nullptr;
  }

  Graph& graph_;
  std::vector<int> last_uses_;
  std::vector<int> producers_;
  std::vector<ValueId> replacements_;
};

}  // namespace

void merge_equal_nodes(Graph& graph) { Merger(graph).run(); }

}  // namespace wasmgrad::graph
