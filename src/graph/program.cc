#include "graph/program.h"

#include <algorithm>
#include <utility>

#include "graph/chain.h"

namespace wasmgrad::graph {

Program::Program(Graph graph, Passes passes)
    : graph_(std::move(graph)), works_in_place_((passes & pass_named("in-place")) != 0) {
  optimize(graph_, passes);
  last_uses_ = graph_.last_uses();
  commit_point_ = find_commit_point();
  arguments_.resize(graph_.inputs.size());
  results_.resize(graph_.outputs.size());
  is_donated_.resize(graph_.values.size());
  buffers_.reserve(graph_.values.size());
  for (const Value& value : graph_.values) buffers_.push_back(value.constant);
  size_t most_inputs = 0;
  for (const Node& node : graph_.nodes) most_inputs = std::max(most_inputs, node.inputs.size());
  call_inputs_.reserve(most_inputs);
}

// The first chain that is an input's last use, among the chains at the very end. An optimizer's
// update is such a run of chains.
int Program::find_commit_point() const {
  const int count = static_cast<int>(graph_.nodes.size());
  int first_chain = count;
  while (first_chain > 0 && graph_.nodes[first_chain - 1].chain != nullptr) --first_chain;
  int point = count;
  for (const ValueId input : graph_.inputs) {
    if (last_uses_[input] >= first_chain) point = std::min(point, last_uses_[input]);
  }
  return point;
}

std::span<Buffer* const> Program::replay() {
  struct Cleanup {
    Program& program;
    ~Cleanup() { program.release_all(); }
  } const cleanup{*this};

  bool has_donations = false;
  for (size_t i = 0; i < arguments_.size(); ++i) {
    const ValueId input = graph_.inputs[i];
    buffers_[input] = BufferRef::share(arguments_[i].buffer);
    is_donated_[input] = static_cast<uint8_t>(arguments_[i].is_donated);
    has_donations |= arguments_[i].is_donated != 0;
  }
  const int count = static_cast<int>(graph_.nodes.size());
  const int commit_point = has_donations ? commit_point_ : count;
  for (int i = 0; i < commit_point; ++i) run_node(i);
  // Only an allocation can make a chain fail, so all of them come before the first write.
  for (int i = commit_point; i < count; ++i) bind_chain(i);
  for (int i = commit_point; i < count; ++i) graph_.nodes[i].chain->run();

  for (size_t i = 0; i < results_.size(); ++i) {
    results_[i] = buffers_[graph_.outputs[i]].get();
    results_[i]->retain();
  }
  return results_;
}

void Program::run_node(int index) {
  const Node& node = graph_.nodes[index];
  if (node.chain != nullptr) {
    bind_chain(index);
    node.chain->run();
  } else {
    call_kernel(node);
  }
  release_dead_values(index);
}

void Program::call_kernel(const Node& node) {
  running_ = node.kernel;
  for (const Operand input : node.inputs) {
    if (input) {
      call_inputs_.emplace_back(buffers_[input.value], graph_[input].dtype, *input.shape);
    } else {
      call_inputs_.emplace_back();
    }
  }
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
  const Call call(*node.kernel, call_inputs_, node.attributes);
  if (node.kernel->body.multiple != nullptr) {
    keep(node.kernel->body.multiple(call));
  } else {
    const Tensor result = node.kernel->body.single(call);
    keep({&result, 1});
  }
  call_inputs_.clear();
}

// Gives each output of a chain a buffer: that of an input which dies here, or else a new one.
void Program::bind_chain(int index) {
  const Node& node = graph_.nodes[index];
  running_ = node.kernel;
  const int input_count = static_cast<int>(node.inputs.size());
  for (int i = 0; i < input_count; ++i) {
    node.chain->bind_input(i, buffers_[node.inputs[i].value]->data());
  }
  for (int output = 0; output < static_cast<int>(node.outputs.size()); ++output) {
    int input = works_in_place_ ? 0 : input_count;
    while (input < input_count &&
           !(node.chain->can_overwrite(output, input) && is_reusable(index, input))) {
      ++input;
    }
    BufferRef& buffer = buffers_[node.outputs[output].value];
    if (input < input_count) {
      buffer = std::move(buffers_[node.inputs[input].value]);
      buffer->renew();
    } else {
      buffer = BufferRef::create(graph_[node.outputs[output]].bytes());
    }
    node.chain->bind_output(output, buffer->data());
  }
}

bool Program::is_reusable(int index, int input) const {
  const Operands& inputs = graph_.nodes[index].inputs;
  const ValueId value = inputs[input].value;
  const Buffer* buffer = buffers_[value].get();
  if (last_uses_[value] != index || buffer == nullptr) return false;
  const int owners = is_donated_[value] != 0 && index >= commit_point_ ? 2 : 1;
  return buffer->references() == owners && !graph_.values[value].is_constant() &&
         std::ranges::count(inputs, value, &Operand::value) == 1;
}

void Program::release_dead_values(int index) {
  const Node& node = graph_.nodes[index];
  for (const Operand input : node.inputs) {
    if (input && last_uses_[input.value] == index && !graph_[input].is_constant()) {
      buffers_[input.value] = {};
    }
  }
  for (const Operand output : node.outputs) {
    if (last_uses_[output.value] == kNone) buffers_[output.value] = {};
  }
}

void Program::release_all() noexcept {
  call_inputs_.clear();
  for (size_t i = 0; i < buffers_.size(); ++i) {
    if (buffers_[i].get() != nullptr && !graph_.values[i].is_constant()) buffers_[i] = {};
  }
}

}  // namespace wasmgrad::graph
