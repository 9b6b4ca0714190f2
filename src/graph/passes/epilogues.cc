// Moves a bias, a residual addition and an activation into the product or convolution before them,
// which applies them while its result is still in registers.
#include <algorithm>
#include <utility>

#include "graph/passes.h"
#include "graph/passes/products.h"
#include "ops/fused_activation.h"

namespace wasmgrad::graph {
namespace {

class EpilogueFuser {
 public:
  explicit EpilogueFuser(Graph& graph) : graph_(graph), matcher_(graph) {}

  void run() {
    for (Node& node : graph_.nodes) {
      for (const char* addition : {"Add", "AddN"}) {
        matcher_.rewrite(node, {addition}, [&](const Match& m) { return absorb_addition(m); });
      }
      for (const FusedActivation& activation : fused_activations()) {
        if (activation.rectifier == Rectifier::kNone) continue;
        matcher_.rewrite(node, {activation.kernel},
                         [&](const Match& m) { return absorb_activation(m, activation.name); });
      }
    }
    graph_.erase_removed_nodes();
  }

 private:
  bool absorb_addition(const Match& match) {
    const auto& [add, side, product] = match;
    if (add.inputs.size() != 2 || !follows_product(graph_, match)) return false;
    const Operand term = add.inputs[1 - side];
    Node fused = as_fused_product(graph_, product);
    if (!can_precede(fused.inputs[kAddend])) return false;
    if (!fused.inputs[kBias] && is_per_channel(graph_, term, add, product)) {
      fused.inputs[kBias] = graph_.reshaped(term, {graph_[term].size});
    } else if (!fused.inputs[kAddend] && graph_[term].size == graph_[add.outputs[0]].size) {
      fused.inputs[kAddend] = term;
    } else {
      return false;
    }
    replace_by_product(add, std::move(fused));
    return true;
  }

  // A bias is added before the addend, which changes the order of two additions. That is allowed
  // only if the addend is a product too, as in x W + h U + b, since all of it is then one sum of
  // products.
  bool can_precede(Operand addend) const {
    if (!addend) return true;
    const Node* producer = matcher_.sole_producer(addend);
    return producer != nullptr && is_linear_product(graph_, *producer) &&
           !producer->input("addend");
  }

  bool absorb_activation(const Match& match, std::string_view activation) {
    if (!follows_product(graph_, match)) return false;
    Node& node = match.outer;
    const Operand slope = node.input("alpha");
    if (slope && !is_per_channel(graph_, slope, node, match.inner)) return false;
    const std::vector<double> name(activation.begin(), activation.end());
    const Attribute& leak = node.attribute("alpha");
    Node fused = graph_.with_attributes(
        as_fused_product(graph_, match.inner),
        {{"activation", Attribute::Form::kText, name},
         leak.present() ? Attribute("leakyreluAlpha", Attribute::Form::kNumber, leak.numbers())
                        : Attribute("leakyreluAlpha", Attribute::Form::kAbsent, {})});
    fused.inputs[kSlope] = slope ? graph_.reshaped(slope, {graph_[slope].size}) : Operand{};
    replace_by_product(node, std::move(fused));
    return true;
  }

  Graph& graph_;
  Matcher matcher_;
};

}  // namespace

void fuse_epilogues(Graph& graph) { EpilogueFuser(graph).run(); }

}  // namespace wasmgrad::graph
