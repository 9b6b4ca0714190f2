// Lets maps read the small source of a broadcast, so that the large copy is never made. Tile makes
// such copies in layer normalisation, and so does the gradient of every sum and mean.
#include <algorithm>
#include <optional>
#include <utility>

#include "graph/passes.h"
#include "graph/passes/maps.h"
#include "ops/compounds.h"
#include "ops/reduce.h"

namespace wasmgrad::graph {
namespace {

class Forwarder {
 public:
  explicit Forwarder(Graph& graph) : graph_(graph), sources_(graph.values.size()) {}

  void run() {
    for (Node& node : graph_.nodes) {
      if (node.is_map()) {
        for (Operand& input : node.inputs) forward(input);
        narrow(node);
      } else if (node.outputs.size() == 1 && graph_[node.outputs[0]].size > 1) {
        note_call(node);
      }
      nodes_.push_back(std::move(node));
    }
    graph_.nodes = std::move(nodes_);
  }

 private:
  void forward(Operand& input) const {
    if (input.strides != nullptr || input.value >= std::ssize(sources_)) return;
    if (sources_[input.value]) input = sources_[input.value];
  }

  void note(const Node& node, ValueId source, const Shape& from) {
    const Operand y = node.outputs[0];
    sources_[y.value] = broadcast_operand(graph_, source, from, *y.shape);
  }

  void note_call(const Node& node) {
    const Operand x = node.inputs.empty() ? Operand{} : node.inputs[0];
    const Shape& shape = *node.outputs[0].shape;
    if (node.calls("BroadcastTo")) {
      note(node, x.value, *x.shape);
    } else if (node.calls("Tile")) {
      const auto is_broadcast = [](int from, int to) { return from == to || from == 1; };
      if (std::ranges::equal(*x.shape, shape, is_broadcast)) note(node, x.value, *x.shape);
    } else if (node.calls("Fill")) {
      const Attribute scalar("shape", Attribute::Form::kList, {});
      const Tensor value = run_call(graph_.with_attributes(node, {scalar}), {})[0];
      note(node, graph_.add_constant(value).value, {});
    } else if ((node.calls("SumGrad") || node.calls("MeanGrad")) &&
               graph_[x].dtype == DType::kFloat32) {
      note_reduction_gradient(node, x);
    }
  }

  void note_reduction_gradient(const Node& node, Operand dy) {
    const Operand y = node.outputs[0];
    if (node.calls("MeanGrad")) {
      const int count = graph_[y].size / graph_[dy].size;
      const Operand terms = graph_.add_constant(Tensor::scalar(static_cast<float>(count)));
      dy = add_map(node.kernel, division_map(), {dy, terms}, graph_[dy].size);
    }
    const Attribute& axes = node.attribute("axis");
    note(node, dy.value,
         axes.present() ? ReductionPlan(*y.shape, axes.integers(), true).kept_shape() : Shape{});
  }

  // A map whose inputs are all broadcast alike gives few distinct results. A new map computes only
  // those. The old one is then dead, unless a kernel needs the whole result.
  void narrow(const Node& node) {
    std::optional<Operand> pattern;
    for (const Operand input : node.inputs) {
      if (graph_[input].size == 1) continue;
      if (input.strides == nullptr) return;
      if (pattern && (input.shape != pattern->shape || input.strides != pattern->strides)) return;
      pattern = input;
    }
    if (graph_[node.outputs[0]].size == 1) return;
    Operand source = pattern.value_or(node.inputs[0]);
    source.value = add_map(node.kernel, node.function, node.inputs, graph_[source].size).value;
    sources_[node.outputs[0].value] = source;
  }

  // Each input has `size` elements, or one.
  Operand add_map(const Kernel* kernel, const MapFunction& function, Operands inputs, int size) {
    for (Operand& x : inputs) x = broadcast_operand(graph_, x.value, {graph_[x].size}, {size});
    const Operand y = graph_.add_value(function.output, {size});
    nodes_.push_back(
        {.kernel = kernel, .inputs = std::move(inputs), .outputs = {y}, .function = function});
    return y;
  }

  Graph& graph_;
  // For a value that is a broadcast, the operand that reads the same elements from its source.
  Operands sources_;
  std::vector<Node> nodes_;
};

}  // namespace

void forward_broadcasts(Graph& graph) { Forwarder(graph).run(); }

}  // namespace wasmgrad::graph
