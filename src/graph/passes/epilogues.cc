// Moves a bias, a residual addition and an activation into the product or convolution before them,
// which applies them while its result is still in registers.
#include <algorithm>
#include <array>
#include <utility>

#include "graph/passes.h"
#include "graph/passes/products.h"

namespace wasmgrad::graph {
namespace {

constexpr std::array<std::pair<std::string_view, std::string_view>, 4> kActivations = {
    {{"Relu", "relu"}, {"Relu6", "relu6"}, {"LeakyRelu", "leakyrelu"}, {"Prelu", "prelu"}}};

class EpilogueFuser {
 public:
  explicit EpilogueFuser(Graph& graph) : graph_(graph), sole_uses_(graph) {}

  void run() {
    for (Node& node : graph_.nodes) {
      if (node.calls("Add") || (node.calls("AddN") && node.inputs.size() == 2)) {
        // The later product is tried first, since the earlier one then stays where it is.
        const int later = static_cast<int>(node.inputs[1].value > node.inputs[0].value);
        if (!absorb_addition(node, later)) absorb_addition(node, 1 - later);
      }
      for (const auto& [kernel, activation] : kActivations) {
        if (node.calls(kernel)) absorb_activation(node, activation);
      }
    }
    graph_.erase_removed_nodes();
  }

 private:
  bool absorb_addition(Node& add, int side) {
    Node* product = sole_uses_.product_feeding(add, side);
    if (product == nullptr) return false;
    const Operand term = add.inputs[1 - side];
    Node fused = as_fused_product(graph_, *product);
    if (!fused.inputs[kBias] && is_per_channel(graph_, term, add, *product)) {
      fused.inputs[kBias] = graph_.reshaped(term, {graph_[term].size});
    } else if (!fused.inputs[kAddend] && graph_[term].size == graph_[add.outputs[0]].size) {
      fused.inputs[kAddend] = term;
    } else {
      return false;
    }
    replace_pair(*product, add, std::move(fused));
    return true;
  }

  void absorb_activation(Node& node, std::string_view activation) {
    Node* product = sole_uses_.product_feeding(node, 0);
    const Operand slope = node.input("alpha");
    if (product == nullptr || (slope && !is_per_channel(graph_, slope, node, *product))) return;
    const std::vector<double> name(activation.begin(), activation.end());
    const Attribute& leak = node.attribute("alpha");
    Node fused = graph_.with_attributes(
        as_fused_product(graph_, *product),
        {{"activation", Attribute::Form::kText, name},
         leak.present() ? Attribute("leakyreluAlpha", Attribute::Form::kNumber, leak.numbers())
                        : Attribute("leakyreluAlpha", Attribute::Form::kAbsent, {})});
    fused.inputs[kSlope] = slope ? graph_.reshaped(slope, {graph_[slope].size}) : Operand{};
    replace_pair(*product, node, std::move(fused));
  }

  Graph& graph_;
  SoleUses sole_uses_;
};

}  // namespace

void fuse_epilogues(Graph& graph) { EpilogueFuser(graph).run(); }

}  // namespace wasmgrad::graph
