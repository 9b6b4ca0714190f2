// A weight that a recurrent net uses at every time step gets a gradient term from each. This pass
// computes the terms of several steps together, from their stacked operands:
//
//   a1ᵀ b1 + a2ᵀ b2                    becomes  [a1; a2]ᵀ [b1; b2]
//   column_sums(b1) + column_sums(b2)  becomes  column_sums([b1; b2])
//
// Column sums are stacked only where such a product reads the same b, which makes them the gradient
// of its bias. Other sums keep their order, and so their bits.
//
// Terms that are concatenations of such terms, as in a GRU, are combined part by part.
#include <algorithm>
#include <ranges>
#include <utility>

#include "graph/passes.h"
#include "graph/passes/products.h"

namespace wasmgrad::graph {
namespace {

// A product is efficient from about this depth on. More would only keep more operands alive.
constexpr int kStackedRows = 128;
constexpr size_t kFewestTerms = 3;
// How many nodes back to look for an equal stack. The sums of one time step lie close together.
constexpr int kNearbyNodes = 64;

using Terms = std::vector<const Node*>;

class TermStacker {
 public:
  explicit TermStacker(Graph& graph)
      : graph_(graph), matcher_(graph), is_product_gradient_(graph.values.size(), 0) {
    for (const Node& node : graph.nodes) {
      if (is_weight_gradient(node)) is_product_gradient_[node.inputs[1].value] = 1;
    }
  }

  void run() {
    // Each run is followed from sum to sum, and is rewritten at the last sum that continues it.
    std::vector<Run> finished(graph_.nodes.size());
    for (int i = 0; const Node& node : graph_.nodes) {
      if (node.calls("Add")) extend_run(node, i, finished);
      ++i;
    }
    for (int i = 0; const Node& node : graph_.nodes) {
      const Run& run = finished[i++];
      if (run.terms.size() < kFewestTerms) {
        nodes_.push_back(node);
        continue;
      }
      const Operand y = node.outputs[0];
      const Operand sum = graph_.reshaped(combine(run.terms), *y.shape);
      if (run.start) {
        nodes_.push_back(
            graph_.call(*node.kernel, {graph_.reshaped(run.start, *y.shape), sum}, {y}));
      } else {
        nodes_.back().outputs[0].value = y.value;
      }
    }
    graph_.nodes = std::move(nodes_);
  }

 private:
  // The value `start`, if there is one, plus the terms.
  struct Run {
    Operand start;
    Terms terms;
  };

  void extend_run(const Node& add, int index, std::vector<Run>& finished) {
    const Operand so_far = add.inputs[0];
    const Node* term = matcher_.sole_producer(add.inputs[1]);
    const int size = graph_[add.outputs[0]].size;
    if (term == nullptr || rows_of(*term) == 0 || graph_[so_far].size != size ||
        graph_[add.inputs[1]].size != size || graph_[so_far].dtype != DType::kFloat32) {
      return;
    }
    Run run{so_far};
    if (const Node* before = matcher_.sole_producer(so_far)) {
      Run& earlier = finished[before - graph_.nodes.data()];
      if (are_alike(*before, *term)) {
        run = {{}, {before}};
      } else if (!earlier.terms.empty() && are_alike(*earlier.terms[0], *term) &&
                 std::ssize(earlier.terms) * rows_of(*term) < kStackedRows) {
        run = std::exchange(earlier, {});
      }
    }
    run.terms.push_back(term);
    finished[index] = std::move(run);
  }

  // How many rows a term sums over, or 0 if it cannot be stacked.
  int rows_of(const Node& term) const {
    if (graph_[term.outputs[0]].dtype != DType::kFloat32) return 0;
    const int size = graph_[term.outputs[0]].size;
    int rows = 0;
    if (is_weight_gradient(term)) {
      rows = graph_[term.inputs[1]].size / term.outputs[0].shape->back();
    } else if (term.calls("Sum") && size > 0 && is_bias_gradient(term)) {
      rows = graph_[term.inputs[0]].size / size;
    } else if (term.calls("Concat")) {
      for (const Operand part : term.inputs) {
        const Node* inner = matcher_.sole_producer(part);
        rows = inner == nullptr || inner->calls("Concat") ? 0 : rows_of(*inner);
        if (rows == 0) break;
      }
    }
    return rows * kFewestTerms <= kStackedRows ? rows : 0;
  }

  // Whether it is aᵀ b, for one pair of matrices.
  bool is_weight_gradient(const Node& node) const {
    if (!node.calls("BatchMatMul") || !is_linear_product(graph_, node)) return false;
    const Shape& y = *node.outputs[0].shape;
    return y.product(y.size() - 2) == y.product() && node.attribute("transposeA").flag() &&
           !node.attribute("transposeB").flag();
  }

  // Whether it sums the b of a weight's gradient, over every axis but the last.
  bool is_bias_gradient(const Node& sum) const {
    if (is_product_gradient_[sum.inputs[0].value] == 0) return false;
    const Shape& x = *sum.inputs[0].shape;
    const Attribute& axes = sum.attribute("axis");
    const auto is_last = [&](double axis) { return axis == -1 || axis == x.size() - 1; };
    return axes.present() && !x.empty() && x.back() == graph_[sum.outputs[0]].size &&
           std::ranges::none_of(axes.numbers(), is_last);
  }

  // The second is a term that can be stacked.
  bool are_alike(const Node& a, const Node& b) const {
    const auto is_alike = [&](Operand x, Operand y) {
      if (x.shape != y.shape || graph_[x].dtype != graph_[y].dtype) return false;
      const Node* part = b.calls("Concat") ? matcher_.sole_producer(x) : nullptr;
      return !b.calls("Concat") ||
             (part != nullptr && are_alike(*part, *matcher_.sole_producer(y)));
    };
    return a.kernel == b.kernel && a.attributes.data() == b.attributes.data() &&
           std::ranges::equal(a.inputs, b.inputs, is_alike);
  }

  // Appends the nodes that compute the sum of the terms. The last of them gives the result.
  Operand combine(const Terms& terms) {
    Node node = *terms[0];
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (node.calls("Concat")) {
        Terms parts;
        for (const Node* term : terms) parts.push_back(matcher_.sole_producer(term->inputs[i]));
        node.inputs[i].value = combine(parts).value;
      } else {
        node.inputs[i] = stack(terms, i);
      }
    }
    node.outputs[0] = graph_.add_value(DType::kFloat32, *node.outputs[0].shape);
    if (node.calls("Sum")) {
      constexpr double kRows[] = {0};
      node = graph_.with_attributes(node, {{"axis", Attribute::Form::kList, kRows}});
    }
    nodes_.push_back(std::move(node));
    return nodes_.back().outputs[0];
  }

  // The matrix of the rows of one input of all the terms.
  Operand stack(const Terms& terms, size_t input) {
    const int columns = terms[0]->inputs[input].shape->back();
    const int rows = graph_[terms[0]->inputs[input]].size / columns;
    Operands parts;
    for (const Node* term : terms)
      parts.push_back(graph_.reshaped(term->inputs[input], {rows, columns}));
    // The gradients of a cell's input weights, recurrent weights and bias all read the same stack.
    Node concat = graph_.call(kernel_named("Concat"), std::move(parts), {});
    for (const Node& earlier : nodes_ | std::views::reverse | std::views::take(kNearbyNodes)) {
      if (earlier.repeats(concat)) return earlier.outputs[0];
    }
    const Operand stacked =
        graph_.add_value(DType::kFloat32, {rows * static_cast<int>(terms.size()), columns});
    concat.outputs = {stacked};
    nodes_.push_back(std::move(concat));
    return stacked;
  }

  Graph& graph_;
  Matcher matcher_;
  // For each value, whether it is the b of some aᵀ b.
  std::vector<int> is_product_gradient_;
  std::vector<Node> nodes_;
};

}  // namespace

void stack_recurrent_terms(Graph& graph) { TermStacker(graph).run(); }

}  // namespace wasmgrad::graph
