#include "graph/print.h"

#include <utility>

#include "core/compact.h"
#include "graph/replay/chain.h"

namespace wasmgrad::graph {
namespace {

class Printer {
 public:
  explicit Printer(const Graph& graph) : graph_(graph) {}

  std::string print() {
    for (const ValueId input : graph_.inputs) {
      const Value& value = graph_.values[input];
      write("%{} {}[{}] = input\n", {input, value.dtype, value.size});
    }
    for (const Node& node : graph_.nodes) write_node(node);
    write("return");
    for (const char* comma = " "; const ValueId output : graph_.outputs) {
      write(std::exchange(comma, ", "));
      write_value(output);
    }
    return std::move(text_);
  }

 private:
  [[gnu::noinline]] void write(const char* format, std::initializer_list<MessagePart> parts = {}) {
    text_ += format_message(format, parts);
  }

  void write_value(ValueId id) {
    const Value& value = graph_.values[id];
    if (!value.is_held()) return write("%{}", {id});
    if (const Compact* matrix = value.constant->compact()) {
      return write("{}[{}]", {matrix->format->name, value.size});
    }
    if (value.size != 1 || value.dtype != DType::kFloat32) {
      return write("{}[{}]", {value.dtype, value.size});
    }
    write("{}", {load<float>(value.constant->data())});
  }

  void write_name(const Node& node) {
    if (node.chain == nullptr) return write(node.kernel->name);
    for (const char* comma = "chain<"; const Chain::Step& step : node.chain->steps()) {
      write("{}{}", {std::exchange(comma, ", "), step.function.name});
    }
    write(">");
  }

  void write_node(const Node& node) {
    for (const char* comma = ""; const Operand output : node.outputs) {
      write("{}%{} {}{}",
            {std::exchange(comma, ", "), output.value, graph_[output].dtype, *output.shape});
    }
    write(" = ");
    write_name(node);
    write("(");
    for (const char* comma = ""; const Operand input : node.inputs) {
      if (!input) continue;
      write(std::exchange(comma, ", "));
      write_value(input.value);
    }
    write(")\n");
  }

  const Graph& graph_;
  std::string text_;
};

}  // namespace

std::string print(const Graph& graph) { return Printer(graph).print(); }

}  // namespace wasmgrad::graph
