// The first stage of the pass "chains": replaces each elementwise call by the maps that it makes.
// The kernel itself is run to find them, with a tracer that takes the place of `map`.
#include "graph/passes/maps.h"

#include <algorithm>
#include <utility>

#include "core/map_tracer.h"
#include "graph/passes.h"
#include "graph/replay/chain.h"

namespace wasmgrad::graph {
namespace {

// A longer AddN stays a call.
constexpr size_t kMaxTracedInputs = 32;

class Tracer final : public MapTracer {
 public:
  Tracer(Graph& graph, const Node& call, std::vector<Node>& nodes)
      : graph_(graph), call_(call), nodes_(nodes) {}

  // Appends the call's maps. Returns false if it makes none, as when it returns its input, or if
  // it chooses them by data that only a replay has, as Pow does by a scalar exponent.
  bool lower() {
    Tensors inputs;
    for (const Operand input : call_.inputs) {
      inputs.push_back(!input || graph_[input].is_constant() ? graph_.constant(input)
                                                             : placeholder_for(input));
    }
    const size_t first = nodes_.size();
    const Tensor result = run_call(call_, inputs)[0];
    if (!needs_data_ && nodes_.size() > first &&
        value_of(result) == nodes_.back().outputs[0].value) {
      nodes_.back().outputs = call_.outputs;
      return true;
    }
    nodes_.resize(first);
    return false;
  }

  Tensor trace(const MapFunction& function, std::initializer_list<const Tensor*> inputs,
               const Shape& shape) override {
    // A map of constants simply runs.
    if (std::ranges::all_of(inputs, [&](const Tensor* x) { return has_data(*x); })) return {};
    Node node{.kernel = call_.kernel, .function = function};
    for (const Tensor* x : inputs) {
      const ValueId value = has_data(*x) ? constant_of(*x) : value_of(*x);
      node.inputs.push_back(broadcast_operand(graph_, value, x->shape(), shape));
    }
    node.outputs.push_back(graph_.add_value(function.output, shape));
    nodes_.push_back(std::move(node));
    return placeholder_for(nodes_.back().outputs[0]);
  }

  bool request_data(const Tensor& x) override {
    needs_data_ |= !has_data(x);
    return has_data(x);
  }

 private:
  bool has_data(const Tensor& x) const { return value_of(x) == kNone; }

  // Its data is never read or written.
  Tensor placeholder_for(Operand operand) {
    Tensor placeholder = Tensor::uninitialized(graph_[operand].dtype, *operand.shape);
    placeholders_.push_back({placeholder.buffer()->id(), operand.value});
    return placeholder;
  }

  ValueId value_of(const Tensor& x) const {
    const auto found = std::ranges::find(placeholders_, x.buffer()->id(), &Placeholder::buffer_id);
    return found != placeholders_.end() ? found->value : kNone;
  }

  // The kernel may have made the constant itself, from an attribute.
  ValueId constant_of(const Tensor& x) {
    for (const Operand input : call_.inputs) {
      if (input && graph_[input].constant.get() == x.buffer()) return input.value;
    }
    return graph_.add_constant(x).value;
  }

  struct Placeholder {
    uint64_t buffer_id;
    ValueId value;
  };

  Graph& graph_;
  const Node& call_;
  std::vector<Node>& nodes_;
  std::vector<Placeholder> placeholders_;
  bool needs_data_ = false;
};

bool fits_a_chain(const Graph& graph, const Node& node) {
  const auto fits = [&](Operand operand) {
    return !operand || element_bytes(graph[operand].dtype) <= Chain::kMaxElementBytes;
  };
  return node.kernel->has(kElementwise) && node.inputs.size() <= kMaxTracedInputs &&
         graph[node.outputs[0]].size > 0 && fits(node.outputs[0]) &&
         std::ranges::all_of(node.inputs, fits);
}

}  // namespace

Operand broadcast_operand(Graph& graph, ValueId value, const Shape& from, const Shape& to) {
  const int size = to.product();
  if (from.product() == size) return {value, graph.intern({size})};
  Iteration iteration{.extents = to};
  iteration.add_operand(broadcast_strides(from, to));
  iteration.collapse();
  return {value, graph.intern(iteration.extents), graph.intern(iteration.strides[0])};
}

void lower_to_maps(Graph& graph) {
  std::vector<Node> nodes;
  for (Node& node : graph.nodes) {
    if (!fits_a_chain(graph, node) || !Tracer(graph, node, nodes).lower()) {
      nodes.push_back(std::move(node));
    }
  }
  graph.nodes = std::move(nodes);
}

}  // namespace wasmgrad::graph
