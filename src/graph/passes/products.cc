#include "graph/passes/products.h"

#include <algorithm>
#include <utility>

namespace wasmgrad::graph {
namespace {

constexpr std::pair<const char*, const char*> kFusedForms[] = {
    {"BatchMatMul", "_FusedMatMul"},
    {"Conv2D", "FusedConv2D"},
    {"DepthwiseConv2dNative", "FusedDepthwiseConv2D"}};

const char* fused_form_of(const Node& node) {
  for (const auto& [plain, fused] : kFusedForms) {
    if (node.calls(plain) || node.calls(fused)) return fused;
  }
  return nullptr;
}

bool is_all_float(const Graph& graph, const Node& node) {
  return std::ranges::all_of(node.inputs,
                             [&](Operand x) { return !x || graph[x].dtype == DType::kFloat32; });
}

}  // namespace

bool is_product(const Graph& graph, const Node& node) {
  return fused_form_of(node) != nullptr && is_all_float(graph, node) &&
         graph[node.outputs[0]].size > 0 && !node.attribute("dataFormat").equals("NCHW");
}

bool is_linear_product(const Graph& graph, const Node& node) {
  const Attribute& activation = node.attribute("activation");
  return is_product(graph, node) && (!activation.present() || activation.equals("linear"));
}

Node as_fused_product(Graph& graph, const Node& product) {
  return graph.call(kernel_named(fused_form_of(product)), product.inputs, product.outputs,
                    product.attributes);
}

bool is_per_channel(const Graph& graph, Operand input, const Node& node, const Node& product) {
  const int channels = product.outputs[0].shape->back();
  const int size = graph[input].size;
  return size == 1 || (size == channels && input.shape->back() == channels &&
                       node.outputs[0].shape->back() == channels);
}

void replace_pair(Node& product, Node& consumer, Node fused) {
  fused.outputs[0].value = consumer.outputs[0].value;
  consumer = std::move(fused);
  product.kernel = nullptr;
}

Node* SoleUses::producer_of(Operand x) const {
  // A value that the pass itself has added has no entry.
  const bool is_sole_use = x.value < std::ssize(producers_) && use_counts_[x.value] == 1;
  return is_sole_use && producers_[x.value] != kNone ? &graph_.nodes[producers_[x.value]] : nullptr;
}

Node* SoleUses::product_feeding(const Node& node, int input) const {
  const Operand x = node.inputs[input];
  Node* producer = producer_of(x);
  const bool is_open = producer != nullptr && graph_[x].size == graph_[node.outputs[0]].size &&
                       is_all_float(graph_, node) && is_linear_product(graph_, *producer);
  return is_open ? producer : nullptr;
}

}  // namespace wasmgrad::graph
