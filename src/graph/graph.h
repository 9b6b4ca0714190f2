// A recorded step as a list of kernel calls, which the passes rewrite.
//
//   Graph graph;
//   const Operand x = graph.add_input(DType::kFloat32, {2, 3});
//   const Operand y = graph.add_value(DType::kFloat32, {2, 3});
//   graph.nodes.push_back(graph.call(kernel_named("Relu"), {x}, {y}));
//   graph.outputs.push_back(y.value);
//   Program program(std::move(graph));
//
// Every value is defined once, before its uses. A reshape is no node: each use of a value names the
// shape in which it reads it.
#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "core/kernel.h"
#include "core/map.h"
#include "graph/hash_index.h"

namespace wasmgrad::graph {

// An index into Graph::values.
using ValueId = int;
// Stands for no value, and for no node.
inline constexpr int kNone = -1;

struct Value {
  DType dtype;
  int size;
  // Null unless the value is the same at every replay.
  BufferRef constant;

  bool is_held() const { return constant.get() != nullptr; }
  // The passes take compact weights for an input, since what they made of them would be float32.
  bool is_constant() const { return is_held() && constant->compact() == nullptr; }
  int64_t bytes() const { return int64_t{size} * element_bytes(dtype); }
};

// One use or definition of a value. The graph stores equal Dims once, so pointers can be compared.
struct Operand {
  ValueId value = kNone;
  const Shape* shape = nullptr;
  // Only for an input of a map or a chain. It is then read at these strides over `shape`, which has
  // as many elements as the output. Null means that it is read whole, in order.
  const Dims* strides = nullptr;

  // False for an optional input that was left out.
  explicit operator bool() const { return value != kNone; }
  bool operator==(const Operand&) const = default;
};

using Operands = std::vector<Operand>;

class Chain;

// A kernel call, a map, or a chain of maps. The last two keep the kernel that they came from, which
// an error names.
struct Node {
  const Kernel* kernel = nullptr;
  Operands inputs;
  Operands outputs;
  // Equal lists are stored once, like Dims.
  std::span<const Attribute> attributes;
  MapFunction function{};
  Chain* chain = nullptr;

  bool is_map() const { return function.loop != nullptr; }
  bool is_call() const { return !is_map() && chain == nullptr; }
  // Of its kernel or its map, or else "chain".
  std::string_view name() const;
  bool calls(std::string_view name) const { return is_call() && kernel->name == name; }
  // Whether it does the same to the same inputs.
  bool repeats(const Node& other) const {
    return kernel == other.kernel && function.loop == other.function.loop &&
           inputs == other.inputs && attributes.data() == other.attributes.data();
  }
  // A name that the kernel does not declare reads as absent.
  Operand input(std::string_view name) const;
  const Attribute& attribute(std::string_view name) const;
};

class Graph {
 public:
  Graph();
  Graph(Graph&&) noexcept;
  ~Graph();

  std::vector<Value> values;
  // In the order in which they run.
  std::vector<Node> nodes;
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;

  Operand add_value(DType dtype, const Shape& shape);
  Operand add_input(DType dtype, const Shape& shape);
  Operand add_constant(const Tensor& tensor);
  Chain* add_chain(Chain chain);

  // A node that calls the kernel. Each of its attributes is the first of `attributes` by that name.
  Node call(const Kernel& kernel, Operands inputs, Operands outputs,
            std::span<const Attribute> attributes = {});
  // A copy of a call, with some attributes changed.
  Node with_attributes(const Node& node, std::initializer_list<Attribute> changes);

  // A pass removes a node by clearing its kernel, and calls this at its end.
  void erase_removed_nodes();

  const Dims* intern(const Dims& dims);
  Operand reshaped(Operand operand, const Shape& shape) { return {operand.value, intern(shape)}; }

  const Value& operator[](Operand operand) const { return values[operand.value]; }
  // The operand's tensor if it is a constant, and else none.
  Tensor constant(Operand operand) const;

  // These have an entry per value. Being an output counts as a use, after the last node.
  std::vector<int> use_counts() const;
  std::vector<int> last_uses() const;
  std::vector<int> producers() const;

 private:
  struct AttributeList {
    const Kernel* kernel;
    std::vector<double> words;
    std::vector<Attribute> attributes;
  };

  std::span<const Attribute> intern(const Kernel& kernel, std::span<const Attribute> attributes);

  std::vector<std::unique_ptr<Dims>> dims_;
  HashIndex dims_index_;
  std::vector<std::unique_ptr<AttributeList>> attribute_lists_;
  HashIndex attribute_index_;
  std::vector<std::unique_ptr<Chain>> chains_;
};

const Kernel& kernel_named(std::string_view name);

// Runs a call on these tensors.
Tensors run_call(const Node& node, std::span<const Tensor> inputs);

}  // namespace wasmgrad::graph
