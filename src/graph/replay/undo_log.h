// What a program has overwritten in its caller's buffers, so that it can put that back if a later
// node fails.
#pragma once

#include <span>
#include <vector>

#include "graph/graph.h"

namespace wasmgrad::graph {

class UndoLog {
 public:
  // Notes the part that this call of a PartialWrite is about to replace. The buffer of the first
  // input must stay alive until `undo` or `clear`.
  void add(const Node& node, std::span<const Tensor> inputs, const Tensor& old_part);

  // Takes back all the writes, the last one first.
  void undo() noexcept;
  void clear() noexcept { entries_.clear(); }

 private:
  struct Entry {
    const Node* node;
    // It holds no reference, since a second write needs the buffer to have no other owner.
    Buffer* target;
    // The inputs of the call that writes the old part back, without the first.
    Tensors inputs;
  };

  std::vector<Entry> entries_;
};

}  // namespace wasmgrad::graph
