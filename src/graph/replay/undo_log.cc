#include "graph/replay/undo_log.h"

#include <ranges>
#include <utility>

namespace wasmgrad::graph {

void UndoLog::add(const Node& node, std::span<const Tensor> inputs, const Tensor& old_part) {
  Entry entry{&node, inputs[0].buffer(), {inputs.begin(), inputs.end()}};
  entry.inputs[0] = {};
  entry.inputs[1] = old_part;
  entries_.push_back(std::move(entry));
}

void UndoLog::undo() noexcept {
  for (auto& [node, target, inputs] : std::views::reverse(entries_)) {
    inputs[0] = {BufferRef::share(target), inputs[1].dtype(), *node->inputs[0].shape};
    target->renew();
    node->kernel->partial_write->write(Call(*node->kernel, inputs, node->attributes));
  }
  clear();
}

}  // namespace wasmgrad::graph
