// The passes over a graph. Each has a file in passes/, and changes a result's rounding at most.
#pragma once

#include <string_view>

#include "graph/graph.h"

namespace wasmgrad::graph {

// A set of passes, one bit each.
using Passes = unsigned;
inline constexpr Passes kAllPasses = ~0U;

// Throws if no pass has this name.
Passes pass_named(std::string_view name);

// Runs the chosen passes, in their fixed order.
void optimize(Graph& graph, Passes passes);

void fold_constants(Graph& graph);
void merge_equal_nodes(Graph& graph);
void remove_dead_nodes(Graph& graph);
void fold_into_weights(Graph& graph);
void stack_recurrent_terms(Graph& graph);
void fuse_epilogues(Graph& graph);
void lower_to_maps(Graph& graph);
void forward_broadcasts(Graph& graph);
void fuse_adam(Graph& graph);
void merge_compounds(Graph& graph);
void fuse_chains(Graph& graph);

}  // namespace wasmgrad::graph
