// Folds what surrounds a product into its constant weights: a scale, a shift or a batch norm after
// it, and zero padding before a convolution.
#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "graph/passes.h"
#include "graph/passes/products.h"
#include "ops/fill.h"

namespace wasmgrad::graph {
namespace {

bool holds_only(const Tensor& x, bool (*condition)(float)) {
  return std::all_of(x.data(), x.data() + x.size(), condition);
}

bool is_finite(float x) { return std::isfinite(x); }
bool is_normal(float x) { return std::isnormal(x); }

// Whether each scaled weight has the full precision of float32, or is zero as it was before.
bool keeps_digits(const Tensor& weights, const Tensor& scaled) {
  return std::equal(weights.data(), weights.data() + weights.size(), scaled.data(),
                    [](float before, float after) { return before == 0 || is_normal(after); });
}

Tensor evaluate(std::string_view kernel, const Tensor& a, const Tensor& b) {
  return run_call({&kernel_named(kernel)}, std::array{a, b})[0];
}

class WeightFolder {
 public:
  explicit WeightFolder(Graph& graph) : graph_(graph), matcher_(graph) {}

  void run() {
    for (Node& node : graph_.nodes) {
      for (const char* affine : {"FusedBatchNorm", "Multiply", "Add"}) {
        if (matcher_.rewrite(node, {affine}, [&](const Match& m) { return fold_affine(m); })) break;
      }
      matcher_.rewrite(node, {.input = kData, .inner = "PadV2"},
                       [&](const Match& m) { return fold_padding(m.outer, m.inner); });
    }
    graph_.erase_removed_nodes();
  }

 private:
  // The node maps each channel x to scale * x + shift. So the weights take the scale, and the bias
  // goes through the node itself.
  bool fold_affine(const Match& match) {
    if (!follows_product(graph_, match)) return false;
    const auto& [node, side, product] = match;
    Node fused = as_fused_product(graph_, product);
    const int channels = fused.outputs[0].shape->back();
    Tensors inputs = channel_constants(node, side, product);
    const Operand bias = fused.inputs[kBias];
    if (inputs.empty() || fused.inputs[kAddend] ||
        (bias && !is_channel_constant(bias, product, product))) {
      return false;
    }
    inputs[side] = Tensor::zeros(DType::kFloat32, {channels});
    if (bias) inputs[side] = evaluate("Add", inputs[side], flat_constant(bias));
    const Tensor new_bias = run_call(node, inputs)[0];
    if (!holds_only(new_bias, is_finite)) return false;
    if (!node.calls("Add") && !scale_weights(fused, scale_of(node, side, inputs))) return false;
    fused.inputs[kBias] = graph_.add_constant(new_bias);
    replace_by_product(node, std::move(fused));
    return true;
  }

  Tensor flat_constant(Operand operand) const {
    return graph_.constant(operand).reshaped({graph_[operand].size});
  }

  bool is_channel_constant(Operand input, const Node& node, const Node& product) const {
    return graph_[input].is_constant() && is_per_channel(graph_, input, node, product);
  }

  // The node's other inputs as vectors. It is empty unless all are constants, one per channel.
  Tensors channel_constants(const Node& node, int side, const Node& product) const {
    Tensors constants(node.inputs.size());
    for (int i = 0; i < std::ssize(constants); ++i) {
      if (i == side || !node.inputs[i]) continue;
      if (!is_channel_constant(node.inputs[i], node, product)) return {};
      constants[i] = flat_constant(node.inputs[i]);
    }
    return constants;
  }

  static Tensor scale_of(const Node& node, int side, Tensors inputs) {
    if (node.calls("Multiply")) return inputs[1 - side];
    // A batch norm of 1, with no mean and no offset.
    enum : unsigned char { kX, kMean, kVariance, kScale, kOffset };
    inputs[kX] = filled(DType::kFloat32, inputs[kX].shape(), 1);
    inputs[kMean] = inputs[kOffset] = Tensor::scalar(0);
    return run_call(node, inputs)[0];
  }

  // It refuses what would change more than rounding: a scale of zero, which would hide an infinity,
  // or a weight that overflows, or underflows and so loses its digits.
  bool scale_weights(Node& fused, const Tensor& scale) {
    const Tensor weights = graph_.constant(fused.inputs[kWeights]);
    if (!weights || fused.attribute("transposeB").flag() || !holds_only(scale, is_normal))
      return false;
    const int channels = fused.outputs[0].shape->back();
    const Tensor scaled =
        evaluate("Multiply", weights.reshaped({weights.size() / channels, channels}), scale);
    if (!keeps_digits(weights, scaled)) return false;
    fused.inputs[kWeights] = graph_.add_constant(scaled.reshaped(weights.shape()));
    return true;
  }

  // A window skips its padding, which equals a product with zeros if the weights are finite.
  bool fold_padding(Node& convolution, const Node& pad) {
    if (!is_product(graph_, convolution) || !convolution.attribute("pad").equals("valid") ||
        convolution.attribute("dimRoundingMode").present() ||
        pad.outputs[0] != convolution.inputs[kData] ||
        pad.attribute("constantValue").number_or(0) != 0) {
      return false;
    }
    const Shape& from = *pad.inputs[0].shape;
    const Shape& to = *pad.outputs[0].shape;
    const Tensor weights = graph_.constant(convolution.inputs[kWeights]);
    if (from[0] != to[0] || from.back() != to.back() || graph_[pad.inputs[0]].size == 0 ||
        !weights || !holds_only(weights, is_finite)) {
      return false;
    }
    const Attribute padding("pad", Attribute::Form::kList, pad.attribute("paddings").numbers());
    convolution = graph_.with_attributes(convolution, {padding});
    convolution.inputs[kData] = pad.inputs[0];
    return true;
  }

  Graph& graph_;
  Matcher matcher_;
};

}  // namespace

void fold_into_weights(Graph& graph) { WeightFolder(graph).run(); }

}  // namespace wasmgrad::graph
