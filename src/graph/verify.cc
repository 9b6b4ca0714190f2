#include "graph/verify.h"

#include <algorithm>
#include <iterator>
#include <vector>

namespace wasmgrad::graph {
namespace {

class Verifier {
 public:
  Verifier(const Graph& graph, const char* pass) : graph_(graph), pass_(pass) {
    for (const Value& value : graph.values) is_defined_.push_back(value.is_held() ? 1 : 0);
  }

  void run() {
    for (const ValueId input : graph_.inputs) define(input);
    for (const Node& node : graph_.nodes) {
      check(node.kernel != nullptr, "a removed node is still there");
      place_ = node.name();
      for (const Operand input : node.inputs) {
        if (input) check_use(input);
      }
      if (node.is_call()) {
        check_call(node);
      } else {
        check_elementwise(node);
      }
      for (const Operand output : node.outputs) {
        define(output.value);
        check_use(output);
      }
    }
    place_ = "the outputs";
    for (const ValueId output : graph_.outputs) check_defined(output);
  }

 private:
  void check(bool holds, const char* problem) const {
    require(holds, "after the pass '{}', at {}: {}", pass_, place_, problem);
  }

  bool exists(ValueId value) const { return value >= 0 && value < std::ssize(is_defined_); }

  void define(ValueId value) {
    check(exists(value) && is_defined_[value] == 0, "a value is defined twice");
    is_defined_[value] = 1;
  }

  void check_defined(ValueId value) const {
    check(exists(value) && is_defined_[value] != 0, "a value is used before it is defined");
  }

  void check_use(Operand operand) const {
    check_defined(operand.value);
    const Shape& shape = *operand.shape;
    const int size = graph_[operand].size;
    if (operand.strides == nullptr) {
      return check(checked_size(shape) == size, "a shape does not fit its value");
    }
    int last = 0;
    for (int axis = 0; axis < shape.size(); ++axis) {
      last += (shape[axis] - 1) * (*operand.strides)[axis];
    }
    check(last < size, "a broadcast reads past its value");
  }

  void check_call(const Node& call) const {
    const Input* declared = call.kernel->inputs;
    for (const Operand input : call.inputs) {
      check(input ? (declared->dtypes & only(graph_[input].dtype)) != 0
                  : declared->arity == Arity::kOptional,
            "an input is not as the kernel declares it");
      check(input.strides == nullptr, "a kernel cannot read a broadcast");
      if (declared->arity != Arity::kList) ++declared;
    }
  }

  void check_elementwise(const Node& node) const {
    check(!node.outputs.empty(), "it has no result");
    const int size = graph_[node.outputs[0]].size;
    const auto fits = [&](Operand operand) { return operand && operand.shape->product() == size; };
    check(std::ranges::all_of(node.inputs, fits) && std::ranges::all_of(node.outputs, fits),
          "its operands differ in size");
  }

  const Graph& graph_;
  const char* pass_;
  std::string_view place_ = "the inputs";
  std::vector<int> is_defined_;
};

}  // namespace

void verify(const Graph& graph, const char* pass) { Verifier(graph, pass).run(); }

}  // namespace wasmgrad::graph
