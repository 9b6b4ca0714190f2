#include "graph/replay/program.h"

#include <algorithm>
#include <utility>

#include "graph/replay/chain.h"

namespace wasmgrad::graph {

Graph Program::optimized(Graph graph, Passes passes) {
  optimize(graph, passes);
  return graph;
}

Program::Program(Graph graph, Passes passes)
    : graph_(optimized(std::move(graph), passes)),
      shared_constants_(graph_),
      works_in_place_((passes & pass_named("in-place")) != 0),
      last_uses_(graph_.last_uses()) {
  for (const Node& node : graph_.nodes) {
    const Update* update = find_update(node.name());
    update_indices_.push_back(update != nullptr ? static_cast<int>(updates_.size()) : kNone);
    if (update != nullptr) updates_.push_back({update});
  }
  arguments_.resize(graph_.inputs.size());
  results_.resize(graph_.outputs.size());
  is_donated_.resize(graph_.values.size());
  buffers_.reserve(graph_.values.size());
  for (const Value& value : graph_.values) buffers_.push_back(value.constant);
  size_t most_inputs = 0;
  for (const Node& node : graph_.nodes) most_inputs = std::max(most_inputs, node.inputs.size());
  call_inputs_.reserve(most_inputs);
}

// Only an allocation can make a chain or an update fail, and `bind` makes those.
bool Program::cannot_fail(int index) const {
  return graph_.nodes[index].chain != nullptr || update_indices_[index] != kNone;
}

// The first node that is an input's last use, among those at the very end that cannot fail.
int Program::find_commit_point() const {
  const int count = static_cast<int>(graph_.nodes.size());
  int first_safe = count;
  while (first_safe > 0 && cannot_fail(first_safe - 1)) --first_safe;
  int point = count;
  for (const ValueId input : graph_.inputs) {
    if (last_uses_[input] >= first_safe && is_donated_[input] != 0) {
      point = std::min(point, last_uses_[input]);
    }
  }
  return point;
}

std::span<Buffer* const> Program::replay() {
  struct Cleanup {
    Program& program;
    ~Cleanup() { program.release_all(); }
  } const cleanup{*this};

  for (size_t i = 0; i < arguments_.size(); ++i) {
    const ValueId input = graph_.inputs[i];
    buffers_[input] = BufferRef::share(arguments_[i].buffer);
    is_donated_[input] = static_cast<uint8_t>(arguments_[i].is_donated);
  }
  const int count = static_cast<int>(graph_.nodes.size());
  commit_point_ = find_commit_point();
  for (int i = 0; i < commit_point_; ++i) run_node(i);
  // All the allocations come before the first write.
  for (int i = commit_point_; i < count; ++i) bind(i);
  undo_log_.clear();
  for (int i = commit_point_; i < count; ++i) run_bound(i);

  for (size_t i = 0; i < results_.size(); ++i) {
    results_[i] = buffers_[graph_.outputs[i]].get();
    results_[i]->retain();
  }
  return results_;
}

void Program::run_node(int index) {
  if (cannot_fail(index)) {
    bind(index);
    run_bound(index);
    widened_.clear();
  } else if (can_write_part(index)) {
    write_part(graph_.nodes[index]);
  } else {
    call_kernel(graph_.nodes[index]);
  }
  release_dead_values(index);
}

Call Program::prepare_call(const Node& node) {
  running_ = node.kernel;
  for (const Operand input : node.inputs) {
    if (input) {
      call_inputs_.push_back(node.kernel->input_tensor(call_inputs_.size(), buffers_[input.value],
                                                       graph_[input].dtype, *input.shape));
    } else {
      call_inputs_.emplace_back();
    }
  }
  return {*node.kernel, call_inputs_, node.attributes};
}

void Program::call_kernel(const Node& node) {
  const auto keep = [&](std::span<const Tensor> results) {
    // Chains trust the recorded sizes, so a kernel that broke them must not get further.
    const auto is_as_recorded = [&](const Tensor& result, Operand output) {
      return result.size() == graph_[output].size && result.dtype() == graph_[output].dtype;
    };
    require(std::ranges::equal(results, node.outputs, is_as_recorded),
            "its result has another shape than when it was recorded");
    for (size_t i = 0; i < results.size(); ++i) {
      buffers_[node.outputs[i].value] = BufferRef::share(results[i].buffer());
    }
  };
  const Call call = prepare_call(node);
  if (node.kernel->body.multiple != nullptr) {
    keep(node.kernel->body.multiple(call));
  } else {
    const Tensor result = node.kernel->body.single(call);
    keep({&result, 1});
  }
  call_inputs_.clear();
}

// A part as large as the whole would gain nothing, and reading it might make no copy.
bool Program::can_write_part(int index) const {
  const Node& node = graph_.nodes[index];
  return node.kernel->partial_write != nullptr && is_last_owner(index, 0) &&
         graph_[node.inputs[1]].size < graph_[node.inputs[0]].size;
}

void Program::write_part(const Node& node) {
  const Call call = prepare_call(node);
  const ValueId target = node.inputs[0].value;
  const Tensor old_part = node.kernel->partial_write->read(call);
  if (is_donated_[target] != 0) undo_log_.add(node, call_inputs_, old_part);
  buffers_[target]->renew();
  node.kernel->partial_write->write(call);
  call_inputs_.clear();
  buffers_[node.outputs[0].value] = std::move(buffers_[target]);
  is_donated_[node.outputs[0].value] = is_donated_[target];
}

// Tells a chain or an update where its inputs and outputs are.
void Program::bind(int index) {
  running_ = graph_.nodes[index].kernel;
  if (update_indices_[index] != kNone) {
    bind_update(index);
  } else {
    bind_chain(index);
  }
}

std::byte* Program::input_data(Operand input) {
  const BufferRef& buffer = buffers_[input.value];
  if (buffer->compact() == nullptr) return buffer->data();
  return widened_.emplace_back(buffer, DType::kFloat32, Shape{graph_[input].size}).buffer()->data();
}

void Program::bind_chain(int index) {
  const Node& node = graph_.nodes[index];
  const int input_count = static_cast<int>(node.inputs.size());
  for (int i = 0; i < input_count; ++i) {
    node.chain->bind_input(i, input_data(node.inputs[i]));
  }
  for (int output = 0; output < static_cast<int>(node.outputs.size()); ++output) {
    int input = 0;
    while (input < input_count &&
           !(node.chain->can_overwrite(output, input) && is_reusable(index, input))) {
      ++input;
    }
    node.chain->bind_output(output,
                            bind_output(index, output, input < input_count ? input : kNone));
  }
}

void Program::bind_update(int index) {
  const Node& node = graph_.nodes[index];
  const auto data = [&](int input) {
    return reinterpret_cast<const float*>(input_data(node.inputs[input]));
  };
  UpdateOperands& operands = updates_[update_indices_[index]].operands;
  operands = {.gradient = data(0), .settings = data(1), .size = graph_[node.outputs[0]].size};
  for (int i = 0; i < static_cast<int>(node.outputs.size()); ++i) {
    const int input = kFirstUpdated + i;
    operands.old_values[i] = data(input);
    operands.new_values[i] =
        reinterpret_cast<float*>(bind_output(index, i, is_reusable(index, input) ? input : kNone));
  }
}

// Gives an output the buffer of the input that it overwrites, or a new one if that is kNone.
std::byte* Program::bind_output(int index, int output, int overwritten) {
  const Node& node = graph_.nodes[index];
  BufferRef& buffer = buffers_[node.outputs[output].value];
  if (overwritten != kNone) {
    buffer = std::move(buffers_[node.inputs[overwritten].value]);
    buffer->renew();
  } else {
    buffer = BufferRef::create(graph_[node.outputs[output]].bytes());
  }
  return buffer->data();
}

void Program::run_bound(int index) const {
  if (update_indices_[index] == kNone) return graph_.nodes[index].chain->run();
  const auto& [update, operands] = updates_[update_indices_[index]];
  update->run(operands);
}

// Whether nothing will see the old contents of this input once the node has run.
bool Program::is_last_owner(int index, int input) const {
  const Operands& inputs = graph_.nodes[index].inputs;
  const ValueId value = inputs[input].value;
  const Buffer* buffer = buffers_[value].get();
  if (!works_in_place_ || last_uses_[value] != index || buffer == nullptr) return false;
  const int owners = is_donated_[value] != 0 ? 2 : 1;
  return buffer->references() == owners && !graph_.values[value].is_held() &&
         buffer->compact() == nullptr && std::ranges::count(inputs, value, &Operand::value) == 1;
}

bool Program::is_reusable(int index, int input) const {
  const ValueId value = graph_.nodes[index].inputs[input].value;
  return is_last_owner(index, input) && (is_donated_[value] == 0 || index >= commit_point_);
}

void Program::release_dead_values(int index) {
  const Node& node = graph_.nodes[index];
  for (const Operand input : node.inputs) {
    if (input && last_uses_[input.value] == index && !graph_[input].is_held()) {
      buffers_[input.value] = {};
    }
  }
  for (const Operand output : node.outputs) {
    if (last_uses_[output.value] == kNone) buffers_[output.value] = {};
  }
}

void Program::release_all() noexcept {
  call_inputs_.clear();
  widened_.clear();
  undo_log_.undo();
  std::ranges::fill(is_donated_, 0);
  for (size_t i = 0; i < buffers_.size(); ++i) {
    if (buffers_[i].get() != nullptr && !graph_.values[i].is_held()) buffers_[i] = {};
  }
}

}  // namespace wasmgrad::graph
