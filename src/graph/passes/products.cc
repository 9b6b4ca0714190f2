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

bool follows_product(const Graph& graph, const Match& match) {
  const auto& [node, input, product] = match;
  return is_linear_product(graph, product) && is_all_float(graph, node) &&
         graph[node.inputs[input]].size == graph[node.outputs[0]].size;
}

void replace_by_product(Node& node, Node fused) {
  fused.outputs[0].value = node.outputs[0].value;
  node = std::move(fused);
}

}  // namespace wasmgrad::graph
