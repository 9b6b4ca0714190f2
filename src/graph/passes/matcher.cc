#include "graph/passes/matcher.h"

#include <algorithm>
#include <iterator>

namespace wasmgrad::graph {
namespace {

// Their two inputs may change places, with no change of the result.
constexpr std::string_view kCommutative[] = {"Add", "AddN", "Multiply"};

bool commutes(const Node& node) {
  return node.inputs.size() == 2 && std::ranges::count(kCommutative, node.name()) > 0;
}

bool has_name(const Node& node, std::string_view name) {
  return name.empty() || node.name() == name;
}

}  // namespace

Matcher::Matcher(Graph& graph)
    : graph_(graph), producers_(graph.producers()), use_counts_(graph.use_counts()) {}

bool Matcher::rewrite(Node& node, const Pattern& pattern,
                      FunctionRef<bool(const Match&)> replace) const {
  if (!has_name(node, pattern.outer) || pattern.input >= std::ssize(node.inputs)) return false;
  const auto matches_at = [&](int input) {
    Node* inner = sole_producer(node.inputs[input]);
    if (inner == nullptr || !has_name(*inner, pattern.inner) || !replace({node, input, *inner})) {
      return false;
    }
    inner->kernel = nullptr;
    return true;
  };
  if (!commutes(node)) return matches_at(pattern.input);
  // The later input is tried first, since the node that makes the other then stays where it is.
  const int later = static_cast<int>(node.inputs[1].value > node.inputs[0].value);
  return matches_at(later) || matches_at(1 - later);
}

Node* Matcher::sole_producer(Operand x) const {
  // A value that the pass itself has added has no entry.
  if (!x || x.strides != nullptr || x.value >= std::ssize(producers_)) return nullptr;
  if (use_counts_[x.value] != 1 || producers_[x.value] == kNone) return nullptr;
  Node& producer = graph_.nodes[producers_[x.value]];
  return producer.outputs.size() == 1 ? &producer : nullptr;
}

}  // namespace wasmgrad::graph
