#include "graph/passes.h"

#include <algorithm>
#include <array>
#include <iterator>

namespace wasmgrad::graph {
namespace {

struct Stage {
  const char* pass;
  void (*run)(Graph&);
};

// A pass may have several stages. docs/jit.md lists the names. Only "chains" makes maps, so without
// it "broadcasts" and "compounds" have nothing to do.
constexpr Stage kStages[] = {
    {"dead-nodes", remove_dead_nodes},
    {"constants", fold_constants},
    {"equal-nodes", merge_equal_nodes},
    {"weights", fold_into_weights},
    {"recurrent", stack_recurrent_terms},
    {"dead-nodes", remove_dead_nodes},
    {"sparse-updates", narrow_sparse_updates},
    {"epilogues", fuse_epilogues},
    {"chains", lower_to_maps},
    {"broadcasts", forward_broadcasts},
    {"equal-nodes", merge_equal_nodes},
    {"dead-nodes", remove_dead_nodes},
    {"compounds", merge_compounds},
    {"chains", fuse_chains},
    // Which buffers can be written again is known only at replay: see Program::is_reusable.
    {"in-place", delay_updates},
};

struct Names {
  std::array<const char*, std::size(kStages)> list{};
  size_t count = 0;
};

constexpr Names kNames = [] {
  Names names;
  for (const Stage& stage : kStages) {
    const auto is_same = [&](std::string_view name) { return name == stage.pass; };
    if (std::ranges::none_of(std::span(names.list).first(names.count), is_same)) {
      names.list[names.count++] = stage.pass;
    }
  }
  return names;
}();

}  // namespace

std::span<const char* const> pass_names() { return std::span(kNames.list).first(kNames.count); }

Passes pass_named(std::string_view name) {
  for (Passes bit = 1; const char* pass : pass_names()) {
    if (pass == name) return bit;
    bit <<= 1;
  }
  fail("there is no pass named '{}'", name);
}

void optimize(Graph& graph, Passes passes) {
  for (const auto& [pass, run] : kStages) {
    if ((passes & pass_named(pass)) == 0) continue;
    run(graph);
    if (after_each_pass != nullptr) after_each_pass(graph, pass);
  }
}

}  // namespace wasmgrad::graph
