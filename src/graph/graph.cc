#include "graph/graph.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "graph/replay/chain.h"

namespace wasmgrad::graph {
namespace {

const Attribute& find_attribute(std::span<const Attribute> attributes, std::string_view name) {
  static constexpr Attribute kAbsent;
  const auto found = std::ranges::find(attributes, name, &Attribute::name);
  return found != attributes.end() ? *found : kAbsent;
}

std::pair<Attribute::Form, std::span<const double>> contents_of(const Attribute& attribute) {
  using enum Attribute::Form;
  if (!attribute.present()) return {kAbsent, {}};
  if (attribute.is_text()) return {kText, attribute.text()};
  return {attribute.is_list() ? kList : kNumber, attribute.numbers()};
}

// Compares bits, so that NaN equals NaN, and 0 differs from -0.
uint64_t word_bits(double word) { return std::bit_cast<uint64_t>(word); }

}  // namespace

std::string_view Node::name() const {
  if (chain != nullptr) return "chain";
  return is_map() ? function.name : kernel->name;
}

Operand Node::input(std::string_view name) const {
  for (size_t i = 0; i < inputs.size() && i < kMaxNamedInputs; ++i) {
    if (kernel->inputs[i].name != nullptr && kernel->inputs[i].name == name) return inputs[i];
  }
  return {};
}

const Attribute& Node::attribute(std::string_view name) const {
  return find_attribute(attributes, name);
}

Graph::Graph() = default;
Graph::Graph(Graph&&) noexcept = default;
Graph::~Graph() = default;

Operand Graph::add_value(DType dtype, const Shape& shape) {
  values.push_back({dtype, checked_size(shape)});
  return {static_cast<ValueId>(values.size()) - 1, intern(shape)};
}

Operand Graph::add_input(DType dtype, const Shape& shape) {
  const Operand input = add_value(dtype, shape);
  inputs.push_back(input.value);
  return input;
}

Operand Graph::add_constant(const Tensor& tensor) {
  const Operand operand = add_value(tensor.dtype(), tensor.shape());
  values.back().constant = BufferRef::share(tensor.buffer());
  return operand;
}

Chain* Graph::add_chain(Chain chain) {
  return chains_.emplace_back(std::make_unique<Chain>(std::move(chain))).get();
}

Node Graph::call(const Kernel& kernel, Operands inputs, Operands outputs,
                 std::span<const Attribute> attributes) {
  if (kernel.inputs[0].arity != Arity::kList) {
    inputs.resize(std::ranges::count_if(kernel.inputs,
                                        [](const Input& input) { return input.name != nullptr; }));
  }
  return {&kernel, std::move(inputs), std::move(outputs), intern(kernel, attributes)};
}

Node Graph::with_attributes(const Node& node, std::initializer_list<Attribute> changes) {
  std::vector<Attribute> attributes = changes;
  for (const Attribute& attribute : node.attributes) attributes.push_back(attribute);
  return call(*node.kernel, node.inputs, node.outputs, attributes);
}

void Graph::erase_removed_nodes() {
  std::erase_if(nodes, [](const Node& node) { return node.kernel == nullptr; });
}

const Dims* Graph::intern(const Dims& dims) {
  uint32_t hash = dims.size();
  for (const int dimension : dims) hash = mix(hash, dimension);
  const int count = static_cast<int>(dims_.size());
  const int position =
      dims_index_.find_or_add(hash, count, [&](int i) { return *dims_[i] == dims; });
  if (position == count) dims_.push_back(std::make_unique<Dims>(dims));
  return dims_[position].get();
}

std::span<const Attribute> Graph::intern(const Kernel& kernel,
                                         std::span<const Attribute> attributes) {
  // The words are each attribute's form, its count of values, and its values.
  std::vector<double> words;
  for (const char* name : kernel.attributes) {
    if (name == nullptr) break;
    const Attribute& attribute = find_attribute(attributes, name);
    const auto [form, values] = contents_of(attribute);
    words.push_back(static_cast<double>(form));
    words.push_back(values.size());
    for (const double value : values) words.push_back(value);
  }
  if (words.empty()) return {};

  uint32_t hash = mix(0, &kernel);
  for (const double word : words) hash = mix(hash, word_bits(word) >> 32);
  const int count = static_cast<int>(attribute_lists_.size());
  const int position = attribute_index_.find_or_add(hash, count, [&](int i) {
    const AttributeList& list = *attribute_lists_[i];
    return list.kernel == &kernel &&
           std::ranges::equal(list.words, words, {}, word_bits, word_bits);
  });
  if (position == count) {
    auto list = std::make_unique<AttributeList>(&kernel, std::move(words));
    for (size_t at = 0; at < list->words.size();) {
      const auto form = static_cast<Attribute::Form>(list->words[at++]);
      const auto length = static_cast<size_t>(list->words[at++]);
      list->attributes.emplace_back(kernel.attributes[list->attributes.size()], form,
                                    std::span(list->words).subspan(at, length));
      at += length;
    }
    attribute_lists_.push_back(std::move(list));
  }
  return attribute_lists_[position]->attributes;
}

Tensor Graph::constant(Operand operand) const {
  if (!operand || !(*this)[operand].is_constant()) return {};
  return {(*this)[operand].constant, (*this)[operand].dtype, *operand.shape};
}

std::vector<int> Graph::use_counts() const {
  std::vector<int> counts(values.size(), 0);
  for (const Node& node : nodes) {
    for (const Operand input : node.inputs) {
      if (input) ++counts[input.value];
    }
  }
  for (const ValueId output : outputs) ++counts[output];
  return counts;
}

std::vector<int> Graph::last_uses() const {
  std::vector<int> last(values.size(), kNone);
  const int count = static_cast<int>(nodes.size());
  for (int i = 0; i < count; ++i) {
    for (const Operand input : nodes[i].inputs) {
      if (input) last[input.value] = i;
    }
  }
  for (const ValueId output : outputs) last[output] = count;
  return last;
}

std::vector<int> Graph::producers() const {
  std::vector<int> producer(values.size(), kNone);
  for (int i = 0; const Node& node : nodes) {
    for (const Operand output : node.outputs) producer[output.value] = i;
    ++i;
  }
  return producer;
}

const Kernel& kernel_named(std::string_view name) {
  for (const Kernel* kernel : registered_kernels()) {
    if (kernel->name == name) return *kernel;
  }
  fail("there is no kernel named {}", name);
}

Tensors run_call(const Node& node, std::span<const Tensor> inputs) {
  const Call call(*node.kernel, inputs, node.attributes);
  const KernelBody& body = node.kernel->body;
  return body.multiple != nullptr ? body.multiple(call) : Tensors{body.single(call)};
}

}  // namespace wasmgrad::graph
