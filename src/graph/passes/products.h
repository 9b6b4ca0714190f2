// What the passes that rewrite products and convolutions share.
#pragma once

#include "graph/graph.h"
#include "graph/passes/matcher.h"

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

// Whether the inner node is a linear product, and the outer one is all float32 and does not
// broadcast the product's result.
bool follows_product(const Graph& graph, const Match& match);

// Puts the fused product in the place of the node that followed it.
void replace_by_product(Node& node, Node fused);

}  // namespace wasmgrad::graph
