// The passes over a graph. Each has a file in passes/.
//
// A pass keeps the bits of every elementwise op. It may change only how the sums of a product
// round, by their order or by folding a bias or a scale into them.
#pragma once

#include <span>
#include <string_view>

#include "graph/graph.h"

namespace wasmgrad::graph {

// A set of passes, one bit each.
using Passes = unsigned;
inline constexpr Passes kAllPasses = ~0U;

// Each name once, in the order in which the passes first run.
std::span<const char* const> pass_names();

// Throws if no pass has this name.
Passes pass_named(std::string_view name);

// If it is set, it is called after each pass. The tests set it to `verify`.
inline void (*after_each_pass)(const Graph& graph, const char* pass) = nullptr;

// Runs the chosen passes, in their fixed order.
void optimize(Graph& graph, Passes passes);

void fold_constants(Graph& graph);
void merge_equal_nodes(Graph& graph);
void remove_dead_nodes(Graph& graph);
void fold_into_weights(Graph& graph);
void stack_recurrent_terms(Graph& graph);
void narrow_sparse_updates(Graph& graph);
void fuse_epilogues(Graph& graph);
void lower_to_maps(Graph& graph);
void forward_broadcasts(Graph& graph);
void merge_compounds(Graph& graph);
void fuse_chains(Graph& graph);
void delay_updates(Graph& graph);

}  // namespace wasmgrad::graph
