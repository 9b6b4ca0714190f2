// The gradient of an embedding is zero but for the rows that a step has gathered, and SGD and
// Adagrad leave a row without a gradient as it is. So this pass updates only the gathered rows:
//
//   x' = Update(ScatterAdd(dy, ids), x)
//   becomes
//   x' = OverwriteRows(x, Update(RowTotals(dy, ids), GatherOrZero(x, ids)), ids)
//
// The optimizer's state goes the same way as x. A repeated id writes the same row again.
#include <utility>

#include "graph/passes.h"
#include "graph/passes/matcher.h"
#include "ops/update.h"

namespace wasmgrad::graph {
namespace {

// With more ids than this share of the rows, it is quicker to sweep the whole table.
constexpr int kMinRowsPerId = 4;

class UpdateNarrower {
 public:
  explicit UpdateNarrower(Graph& graph) : graph_(graph), matcher_(graph) {}

  void run() {
    std::vector<std::vector<Node>> replacements(graph_.nodes.size());
    for (size_t i = 0; i < replacements.size(); ++i) {
      matcher_.rewrite(graph_.nodes[i], {.inner = "ScatterAdd"}, [&](const Match& match) {
        if (is_sparse(match.outer, match.inner)) replacements[i] = narrow(match.outer, match.inner);
        return !replacements[i].empty();
      });
    }
    std::vector<Node> nodes;
    for (size_t i = 0; i < replacements.size(); ++i) {
      if (replacements[i].empty()) nodes.push_back(std::move(graph_.nodes[i]));
      for (Node& node : replacements[i]) nodes.push_back(std::move(node));
    }
    graph_.nodes = std::move(nodes);
    graph_.erase_removed_nodes();
  }

 private:
  bool is_sparse(const Node& node, const Node& scatter) const {
    const Update* update = find_update(node.name());
    if (update == nullptr || !update->skips_zeros || scatter.outputs[0] != node.inputs[0]) {
      return false;
    }
    const Shape& table = *scatter.outputs[0].shape;
    const int axis = scatter.attribute("axis").integer_or(0);
    return (axis == 0 || axis == -table.size()) &&
           graph_[scatter.input("indices")].size <= table[0] / kMinRowsPerId;
  }

  std::vector<Node> narrow(Node update, const Node& scatter) {
    const Operand dy = scatter.input("x");
    const Operand ids = scatter.input("indices");
    std::vector<Node> nodes;
    const auto rows_from = [&](const char* kernel, Operand source) {
      const Operand rows = graph_.add_value(DType::kFloat32, *dy.shape);
      nodes.push_back(graph_.call(kernel_named(kernel), {source, ids}, {rows}));
      return rows;
    };
    std::vector<Node> writes;
    update.inputs[0] = rows_from("RowTotals", dy);
    for (size_t i = 0; i < update.outputs.size(); ++i) {
      const Operand table = update.inputs[kFirstUpdated + i];
      const Operand new_rows = graph_.add_value(DType::kFloat32, *dy.shape);
      writes.push_back(
          graph_.call(kernel_named("OverwriteRows"), {table, new_rows, ids}, {update.outputs[i]}));
      update.inputs[kFirstUpdated + i] = rows_from("GatherOrZero", table);
      update.outputs[i] = new_rows;
    }
    nodes.push_back(std::move(update));
    for (Node& write : writes) nodes.push_back(std::move(write));
    return nodes;
  }

  Graph& graph_;
  Matcher matcher_;
};

}  // namespace

void narrow_sparse_updates(Graph& graph) { UpdateNarrower(graph).run(); }

}  // namespace wasmgrad::graph
