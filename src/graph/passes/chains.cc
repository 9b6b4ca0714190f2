// The last stage of the pass "chains": gathers maps of one size into chains.
//
// A map joins the open groups whose results it reads. A group stays open, and so runs later than
// its maps did, until a node outside it needs one of its results. An open group reads only values
// that are complete, so closing it at any time gives a valid order.
#include <algorithm>
#include <utility>

#include "graph/passes.h"
#include "graph/replay/chain.h"

namespace wasmgrad::graph {
namespace {

// This bounds the work per node. The oldest group is closed first.
constexpr size_t kMaxOpenGroups = 16;
// Delaying a group keeps its inputs alive. Below this size, that does not matter.
constexpr int kSmallSize = 1 << 12;

struct Group {
  // Indices of nodes, each after those that it reads.
  std::vector<int> maps;
  Operands inputs;
};

class Fuser {
 public:
  explicit Fuser(Graph& graph)
      : graph_(graph),
        producers_(graph.producers()),
        last_uses_(graph.last_uses()),
        use_counts_(graph.use_counts()),
        is_open_(graph.nodes.size(), 0) {}

  void run() {
    for (int i = 0; i < static_cast<int>(graph_.nodes.size()); ++i) {
      Node& node = graph_.nodes[i];
      // Only a whole input of a map can come from the map's own chain.
      for (const Operand input : node.inputs) {
        if (!node.is_map() || input.strides != nullptr) close_producer_of(input);
      }
      if (node.is_map()) {
        add_map(i);
      } else {
        close_wasteful_groups(i);
        nodes_.push_back(std::move(node));
      }
    }
    while (!open_.empty()) close(0);
    graph_.nodes = std::move(nodes_);
  }

 private:
  int open_group_of(Operand operand) const {
    const int producer = operand ? producers_[operand.value] : kNone;
    if (producer == kNone || is_open_[producer] == 0) return kNone;
    int group = 0;
    while (std::ranges::count(open_[group].maps, producer) == 0) ++group;
    return group;
  }

  void close_producer_of(Operand operand) {
    if (const int group = open_group_of(operand); group != kNone) close(group);
  }

  static void add_input(Group& group, Operand input) {
    if (std::ranges::count(group.inputs, input) == 0) group.inputs.push_back(input);
  }

  void add_map(int index) {
    const Operands& inputs = graph_.nodes[index].inputs;
    Group joined;
    for (const Operand input : inputs) {
      const int producer = open_group_of_other(joined, input);
      if (producer == kNone) continue;
      const Group& group = open_[producer];
      if (joined.maps.size() + group.maps.size() >= Chain::kMaxSteps ||
          joined.inputs.size() + group.inputs.size() + inputs.size() > Chain::kMaxInputs) {
        close(producer);
        continue;
      }
      for (const int map : group.maps) joined.maps.push_back(map);
      for (const Operand operand : group.inputs) add_input(joined, operand);
      open_.erase(open_.begin() + producer);
    }
    for (const Operand input : inputs) {
      if (step_of(joined, input) == kNone) add_input(joined, input);
    }
    joined.maps.push_back(index);
    is_open_[index] = 1;
    if (open_.size() == kMaxOpenGroups) close(0);
    open_.push_back(std::move(joined));
  }

  int open_group_of_other(const Group& group, Operand operand) const {
    return step_of(group, operand) == kNone ? open_group_of(operand) : kNone;
  }

  int step_of(const Group& group, Operand operand) const {
    const auto found = std::ranges::find(group.maps, producers_[operand.value]);
    return found != group.maps.end() ? static_cast<int>(found - group.maps.begin()) : kNone;
  }

  // Closes each large group that keeps more inputs alive than it has results to store.
  void close_wasteful_groups(int now) {
    for (int group = static_cast<int>(open_.size()) - 1; group >= 0; --group) {
      int surplus = 0;
      for (const Operand input : open_[group].inputs) {
        const bool is_held = producers_[input.value] != kNone && last_uses_[input.value] < now;
        if (is_held && graph_[input].size > kSmallSize) ++surplus;
      }
      for (const int map : open_[group].maps) {
        if (last_uses_[graph_.nodes[map].outputs[0].value] >= now) --surplus;
      }
      if (surplus > 0) close(group);
    }
  }

  void close(int position) {
    const Group group = std::move(open_[position]);
    open_.erase(open_.begin() + position);
    const int input_count = static_cast<int>(group.inputs.size());

    std::vector<Chain::Step> steps;
    std::array<int, Chain::kMaxSteps> uses_inside{};
    for (const int map : group.maps) {
      const Node& node = graph_.nodes[map];
      Chain::Step step{.function = node.function};
      for (const Operand input : node.inputs) {
        const int source = step_of(group, input);
        if (source != kNone) ++uses_inside[source];
        step.arguments[step.argument_count++] =
            source != kNone ? input_count + source
                            : std::ranges::find(group.inputs, input) - group.inputs.begin();
      }
      steps.push_back(step);
      is_open_[map] = 0;
    }

    Node fused{.kernel = graph_.nodes[group.maps[0]].kernel, .inputs = group.inputs};
    for (size_t i = 0; i < steps.size(); ++i) {
      const Operand result = graph_.nodes[group.maps[i]].outputs[0];
      steps[i].is_output = use_counts_[result.value] > uses_inside[i];
      if (steps[i].is_output) fused.outputs.push_back(result);
    }
    // Only a program that has skipped the pass "dead-nodes" has such a group.
    if (fused.outputs.empty()) return;
    std::vector<Chain::Input> inputs;
    for (const Operand input : group.inputs) {
      inputs.push_back({element_bytes(graph_[input].dtype), input.shape, input.strides});
    }
    const int size = graph_[graph_.nodes[group.maps[0]].outputs[0]].size;
    fused.chain = graph_.add_chain(Chain(size, inputs, std::move(steps)));
    nodes_.push_back(std::move(fused));
  }

  Graph& graph_;
  std::vector<int> producers_;
  std::vector<int> last_uses_;
  std::vector<int> use_counts_;
  // Whether each node is a map in an open group.
  std::vector<int> is_open_;
  std::vector<Group> open_;
  std::vector<Node> nodes_;
};

}  // namespace

void fuse_chains(Graph& graph) { Fuser(graph).run(); }

}  // namespace wasmgrad::graph
