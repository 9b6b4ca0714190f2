// Builds a graph as the recorder does: it runs each kernel, which gives the shapes and the values
// that a replay must reproduce.
#pragma once

#include <catch2/catch_test_macros.hpp>
#include <cmath>
#include <string>
#include <vector>

#include "graph/print.h"
#include "graph/replay/program.h"
#include "graph/verify.h"

namespace wasmgrad::graph {

// Numbers between `low` and low + 1, which differ from seed to seed.
inline Tensor sample(const Shape& shape, int seed, float low = -0.5F) {
  Tensor x = Tensor::uninitialized(DType::kFloat32, shape);
  for (int i = 0; i < x.size(); ++i) x.mutable_data()[i] = low + (i * 37 + seed * 11) % 64 / 64.0F;
  return x;
}

struct Setting {
  const char* name;
  std::vector<double> values;
  Attribute::Form form = Attribute::Form::kList;
};

inline Setting text(const char* name, std::string_view value) {
  return {name, {value.begin(), value.end()}, Attribute::Form::kText};
}

class Builder {
 public:
  Operand input(const Shape& shape, float low = -0.5F) {
    inputs_.push_back(sample(shape, static_cast<int>(tensors_.size()), low));
    tensors_.push_back(inputs_.back());
    return graph_.add_input(DType::kFloat32, shape);
  }

  Operand constant(const Tensor& value) {
    tensors_.push_back(value);
    return graph_.add_constant(value);
  }
  Operand constant(float value) { return constant(Tensor::scalar(value)); }

  Operand call(const char* kernel, const Operands& inputs,
               const std::vector<Setting>& settings = {}) {
    std::vector<Attribute> attributes;
    attributes.reserve(settings.size());
    for (const Setting& setting : settings)
      attributes.emplace_back(setting.name, setting.form, setting.values);
    Node node = graph_.call(kernel_named(kernel), inputs, {}, attributes);
    Tensors arguments;
    for (const Operand x : node.inputs) arguments.push_back(x ? tensors_[x.value] : Tensor());
    tensors_.push_back(run_call(node, arguments)[0]);
    node.outputs = {graph_.add_value(tensors_.back().dtype(), tensors_.back().shape())};
    graph_.nodes.push_back(node);
    return node.outputs[0];
  }

  const Tensors& inputs() const { return inputs_; }

  Program compile(const Operands& outputs, Passes passes) {
    for (const Operand y : outputs) graph_.outputs.push_back(y.value);
    after_each_pass = verify;
    return Program(std::move(graph_), passes);
  }

  // Checks that a replay gives the recorded values. Returns the names of the program's nodes.
  std::string replayed(const Operands& outputs, Passes passes) {
    Program program = compile(outputs, passes);
    for (size_t i = 0; i < inputs_.size(); ++i) program.arguments()[i] = {inputs_[i].buffer(), 0};
    for (size_t i = 0; Buffer* result : program.replay()) {
      const Tensor& expected = tensors_[outputs[i++].value];
      const Tensor actual(BufferRef::share(result), DType::kFloat32, expected.shape());
      result->release();
      float worst = 0;
      for (int k = 0; k < actual.size(); ++k) {
        const float error = std::abs(actual.data()[k] - expected.data()[k]);
        if (!(error <= worst)) worst = error;
      }
      CHECK(worst < 1e-5F);
    }
    return names_in(print(program.graph()));
  }

 private:
  static std::string names_in(const std::string& text) {
    std::string names;
    for (size_t at = text.find(" = "); at != std::string::npos; at = text.find(" = ", at + 1)) {
      const std::string call = text.substr(at + 3, text.find('\n', at) - at - 3);
      if (call != "input") names += (names.empty() ? "" : " ") + call.substr(0, call.rfind('('));
    }
    return names;
  }

  Graph graph_;
  // An entry per value.
  Tensors tensors_;
  Tensors inputs_;
};

}  // namespace wasmgrad::graph
