// Einstein summation of one or two tensors, as sums, transposes and one batched product.
#include <algorithm>
#include <array>

#include "core/copy.h"
#include "core/kernel.h"
#include "ops/matmul.h"
#include "ops/reduce.h"

namespace wasmgrad {
namespace {

// One character code per axis.
using Labels = Dims;

int position(const Labels& labels, int label) {
  return static_cast<int>(std::ranges::find(labels, label) - labels.begin());
}
bool has(const Labels& labels, int label) { return position(labels, label) < labels.size(); }

// The labels that are, or are not, among the others.
Labels filtered(const Labels& labels, const Labels& others, bool among) {
  Labels kept;
  for (const int label : labels) {
    if (has(others, label) == among) kept.push_back(label);
  }
  return kept;
}

struct Equation {
  std::array<Labels, 2> inputs;
  Labels output;
};

Equation parse(std::span<const double> text, int input_count) {
  const auto is_arrow = [&](size_t i) {
    return text[i] == '-' && i + 1 < text.size() && text[i + 1] == '>';
  };
  int arrows = 0;
  for (size_t i = 0; i < text.size(); ++i) arrows += static_cast<int>(is_arrow(i));
  require(arrows == 1, "Expecting exactly one arrow (->) in the equation, but it has {}", arrows);

  Equation equation;
  int terms = 1;
  bool in_output = false;
  for (size_t i = 0; i < text.size(); ++i) {
    const int code = static_cast<int>(text[i]);
    if (code == ' ' || (code >= '\t' && code <= '\r')) continue;
    require(code != '.', "an ellipsis in the equation is not supported");
    if (is_arrow(i)) {
      in_output = true;
      ++i;
    } else if (code == ',' && !in_output) {
      ++terms;
    } else if (in_output || terms <= 2) {
      Labels& labels = in_output ? equation.output : equation.inputs[terms - 1];
      require(!has(labels, code), "a label repeated within one term is not implemented yet");
      labels.push_back(code);
    }
  }
  require(terms == input_count, "Expected {} input tensors, received {}", terms, input_count);
  require(terms <= 2, "more than 2 input tensors are not supported");
  for (const int label : equation.output) {
    const char name = label < 128 ? static_cast<char>(label) : '?';
    require_verbatim(has(equation.inputs[0], label) || has(equation.inputs[1], label),
                     "Output subscripts contain the label {} not present in the input subscripts.",
                     std::string_view(&name, 1));
  }
  return equation;
}

struct Term {
  Tensor x;
  Labels labels;

  Shape sizes(const Labels& wanted) const {
    Shape shape;
    for (const int label : wanted) shape.push_back(x.dim(position(labels, label)));
    return shape;
  }

  // Sums over every axis that neither list has.
  Term keeping(const Labels& some, const Labels& others) const {
    Dims axes;
    Labels kept;
    for (int axis = 0; axis < labels.size(); ++axis) {
      if (has(some, labels[axis]) || has(others, labels[axis]))
        kept.push_back(labels[axis]);
      else
        axes.push_back(axis);
    }
    return {axes.empty() ? x : sum(x, axes, false), kept};
  }

  Tensor arranged(const Labels& order) const {
    Dims permutation;
    for (const int label : order) permutation.push_back(position(labels, label));
    return transposed(x, permutation);
  }

  // Whether the term's last axis is one of these, which can then stay innermost.
  bool ends_in(const Labels& some) const { return !labels.empty() && has(some, labels.back()); }

  Tensor as_matrices(const Labels& batch, const Labels& rows, const Labels& columns) const {
    return arranged(batch + rows + columns)
        .reshaped({sizes(batch).product(), sizes(rows).product(), sizes(columns).product()});
  }
};

Term contract(const Term& a, const Term& b, const Labels& output) {
  const Labels shared = filtered(a.labels, b.labels, true);
  const Labels batch = filtered(output, shared, true);
  const Labels summed = filtered(shared, output, false);
  const Labels rows = filtered(a.labels, shared, false);
  const Labels columns = filtered(b.labels, shared, false);
  const bool transpose_a = a.ends_in(rows) && !summed.empty();
  const bool transpose_b = b.ends_in(summed);
  const Tensor product = matmul(
      transpose_a ? a.as_matrices(batch, summed, rows) : a.as_matrices(batch, rows, summed),
      transpose_b ? b.as_matrices(batch, columns, summed) : b.as_matrices(batch, summed, columns),
      transpose_a, transpose_b);
  return {product.reshaped(a.sizes(batch + rows) + b.sizes(columns)), batch + rows + columns};
}

Tensor einsum(const Call& call) {
  const std::span<const Tensor> inputs = call.inputs();
  const auto [labels, output] =
      parse(call.attribute("equation").text(), static_cast<int>(inputs.size()));
  for (size_t i = 0; i < inputs.size(); ++i) {
    require(inputs[i].rank() == labels[i].size(), "input {} has the shape {}, but {} labels", i,
            inputs[i].shape(), labels[i].size());
  }
  const Term a{inputs[0], labels[0]};
  if (inputs.size() == 1) return a.keeping(output, {}).arranged(output);

  const Term b{inputs[1], labels[1]};
  for (int axis = 0; axis < b.labels.size(); ++axis) {
    if (!has(a.labels, b.labels[axis])) continue;
    const int size = a.x.dim(position(a.labels, b.labels[axis]));
    require(size == b.x.dim(axis), "expected dimension {} at axis {} of input shaped {}", size,
            axis, b.x.shape());
  }
  return contract(a.keeping(output, b.labels), b.keeping(output, a.labels), output)
      .arranged(output);
}

constexpr Kernel kKernels[] = {
    {"Einsum", {{"tensors", kRealOrBool, Arity::kList}}, {"equation"}, einsum}};
const Registration registration(kKernels);

}  // namespace
}  // namespace wasmgrad
