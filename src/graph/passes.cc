#include "graph/passes.h"

namespace wasmgrad::graph {
namespace {

struct Stage {
  std::string_view pass;
  void (*run)(Graph&);
};

// A pass may have several stages. docs/jit.md lists the names.
constexpr Stage kStages[] = {
    {"dead-nodes", remove_dead_nodes},
    {"constants", fold_constants},
    {"equal-nodes", merge_equal_nodes},
    {"weights", fold_into_weights},
    {"recurrent", stack_recurrent_terms},
    {"dead-nodes", remove_dead_nodes},
    {"epilogues", fuse_epilogues},
    {"chains", lower_to_maps},
    {"broadcasts", forward_broadcasts},
    {"equal-nodes", merge_equal_nodes},
    {"dead-nodes", remove_dead_nodes},
    {"adam", fuse_adam},
    {"compounds", merge_compounds},
    {"chains", fuse_chains},
    // Which buffers can be written again is known only at replay: see Program::bind_chain.
    {"in-place", nullptr},
};

}  // namespace

Passes pass_named(std::string_view name) {
  for (Passes bit = 1; const Stage& stage : kStages) {
    if (stage.pass == name) return bit;
    bit <<= 1;
  }
  fail("there is no pass named '{}'", name);
}

void optimize(Graph& graph, Passes passes) {
  for (const auto& [pass, run] : kStages) {
    if (run != nullptr && (passes & pass_named(pass)) != 0) run(graph);
  }
}

}  // namespace wasmgrad::graph
