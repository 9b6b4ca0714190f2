// What the passes that rewrite products and convolutions share.
#pragma once

#include "graph/graph.h"

namespace wasmgrad::graph {

// The inputs of every fused product, by position.
enum ProductInput : unsigned char { kData, kWeights, kBias, kSlope, kAddend };

// Whether this is a float32 matmul or a channels-last 2-D convolution.
bool is_product(const Graph& graph, const Node& node);
// The same, with no activation.
bool is_linear_product(const Graph& graph, const Node& node);

// The same call, of the kernel that also takes a bias, an addend and an activation.
Node as_fused_product(Graph& graph, const Node& product);

// Whether an input of an elementwise node has one value for all channels of the product, or one for
// each.
bool is_per_channel(const Graph& graph, Operand input, const Node& node, const Node& product);

// Puts `fused` in the place of `consumer`, and removes the product.
void replace_pair(Node& product, Node& consumer, Node fused);

// Finds the nodes that can be merged with the one node that uses their result.
class SoleUses {
 public:
  explicit SoleUses(Graph& graph)
      : graph_(graph), producers_(graph.producers()), use_counts_(graph.use_counts()) {}

  // The node that makes this operand, if nothing else uses it. Otherwise null.
  Node* producer_of(Operand x) const;

  // The linear product whose result is this input of the node, if nothing else uses that result,
  // and the node is all float32 and does not broadcast it. Otherwise null.
  Node* product_feeding(const Node& node, int input) const;

 private:
  Graph& graph_;
  std::vector<int> producers_;
  std::vector<int> use_counts_;
};

}  // namespace wasmgrad::graph
