// A graph that has been through the passes, and its replay.
#pragma once

#include <span>
#include <vector>

#include "graph/graph.h"
#include "graph/passes.h"

namespace wasmgrad::graph {

struct Argument {
  Buffer* buffer;
  // The caller holds one reference, and gives it up if the replay succeeds. So if there is no other
  // reference, a result may be written over the buffer.
  int is_donated;
};

class Program {
 public:
  explicit Program(Graph graph, Passes passes = kAllPasses);

  const Graph& graph() const { return graph_; }

  // One per input of the graph, to be filled in before each replay.
  std::span<Argument> arguments() { return arguments_; }

  // Gives the caller one reference to each output's buffer. If it throws, no buffer has changed.
  std::span<Buffer* const> replay();

  // The kernel that was running when the last replay threw.
  const Kernel* running_kernel() const { return running_; }

 private:
  int find_commit_point() const;
  void run_node(int index);
  void call_kernel(const Node& node);
  void bind_chain(int index);
  bool is_reusable(int index, int input) const;
  void release_dead_values(int index);
  void release_all() noexcept;

  Graph graph_;
  bool works_in_place_;
  std::vector<int> last_uses_;
  // The nodes from here on are chains that may write over donated buffers.
  int commit_point_;
  std::vector<Argument> arguments_;
  std::vector<Buffer*> results_;

  // The state of a replay. The first two have an entry per value.
  std::vector<BufferRef> buffers_;
  std::vector<uint8_t> is_donated_;
  Tensors call_inputs_;
  const Kernel* running_ = nullptr;
};

}  // namespace wasmgrad::graph
