// A graph that has been through the passes, and its replay.
#pragma once

#include <span>
#include <vector>

#include "graph/graph.h"
#include "graph/passes.h"
#include "graph/replay/undo_log.h"
#include "graph/shared_constants.h"
#include "ops/update.h"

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
  // An update kernel, which a program runs itself so that it can choose the outputs' buffers.
  struct BoundUpdate {
    const Update* update;
    UpdateOperands operands;
  };

  static Graph optimized(Graph graph, Passes passes);
  bool cannot_fail(int index) const;
  int find_commit_point() const;
  void run_node(int index);
  Call prepare_call(const Node& node);
  void call_kernel(const Node& node);
  bool can_write_part(int index) const;
  void write_part(const Node& node);
  void bind(int index);
  std::byte* input_data(Operand input);
  void bind_chain(int index);
  void bind_update(int index);
  std::byte* bind_output(int index, int output, int overwritten);
  void run_bound(int index) const;
  bool is_last_owner(int index, int input) const;
  bool is_reusable(int index, int input) const;
  void release_dead_values(int index);
  void release_all() noexcept;

  Graph graph_;
  SharedConstants shared_constants_;
  bool works_in_place_;
  std::vector<int> last_uses_;
  // Of each node, its place in updates_, or kNone.
  std::vector<int> update_indices_;
  std::vector<BoundUpdate> updates_;
  // The nodes from here on cannot fail, and may write over donated buffers.
  int commit_point_ = 0;
  std::vector<Argument> arguments_;
  std::vector<Buffer*> results_;

  // The state of a replay. The first two have an entry per value.
  std::vector<BufferRef> buffers_;
  std::vector<uint8_t> is_donated_;
  Tensors call_inputs_;
  // The float32 copies of the compact values that the bound chains and updates read.
  Tensors widened_;
  UndoLog undo_log_;
  const Kernel* running_ = nullptr;
};

}  // namespace wasmgrad::graph
