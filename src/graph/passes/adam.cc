// Replaces the fourteen maps of Adam's update of one variable by a single loop. The root and the
// quotient are then computed while the next elements arrive from memory.
#include <algorithm>
#include <array>

#include "graph/chain.h"
#include "graph/passes.h"
#include "graph/passes/maps.h"
#include "ops/elementwise.h"

namespace wasmgrad::graph {
namespace {

using namespace functor;

// The values of an update. The loop takes them in this order, up to the last result.
enum Term : unsigned char {
  // Whole tensors.
  kGradient,
  kMean,
  kVariance,
  kWeight,
  // Scalars.
  kBeta1,
  kRestOfBeta1,
  kBeta2,
  kRestOfBeta2,
  kCorrection1,
  kCorrection2,
  kEpsilon,
  kMinusRate,
  // Results.
  kNewMean,
  kNewVariance,
  kNewWeight,
  // Temporaries.
  kKeptMean,
  kAddedMean,
  kSquare,
  kKeptVariance,
  kAddedVariance,
  kCorrectedMean,
  kCorrectedVariance,
  kRoot,
  kDenominator,
  kDirection,
  kChange,
  kTermCount,
};
constexpr int kArgumentCount = kNewMean;

struct Definition {
  Term term;
  BlockLoop loop;
  std::array<Term, 2> inputs;
};

// The update as tfjs writes it. Each term is defined before those that it reads.
constexpr Definition kUpdate[] = {
    {kNewWeight, kLoop<Add>, {kChange, kWeight}},
    {kChange, kLoop<Multiply>, {kDirection, kMinusRate}},
    {kDirection, kLoop<RealDiv>, {kCorrectedMean, kDenominator}},
    {kDenominator, kLoop<Add>, {kRoot, kEpsilon}},
    {kRoot, kLoop<Sqrt>, {kCorrectedVariance}},
    {kCorrectedVariance, kLoop<RealDiv>, {kNewVariance, kCorrection2}},
    {kCorrectedMean, kLoop<RealDiv>, {kNewMean, kCorrection1}},
    {kNewVariance, kLoop<Add>, {kKeptVariance, kAddedVariance}},
    {kAddedVariance, kLoop<Multiply>, {kSquare, kRestOfBeta2}},
    {kSquare, kLoop<Square>, {kGradient}},
    {kKeptVariance, kLoop<Multiply>, {kVariance, kBeta2}},
    {kNewMean, kLoop<Add>, {kKeptMean, kAddedMean}},
    {kAddedMean, kLoop<Multiply>, {kGradient, kRestOfBeta1}},
    {kKeptMean, kLoop<Multiply>, {kMean, kBeta1}},
};

void update(const Stream* streams, std::byte* /*output*/, int blocks) {
  const auto scalar = [=](Term term) -> Vec { return load<float>(streams[term].data); };
  const Vec beta1 = scalar(kBeta1);
  const Vec rest_of_beta1 = scalar(kRestOfBeta1);
  const Vec beta2 = scalar(kBeta2);
  const Vec rest_of_beta2 = scalar(kRestOfBeta2);
  const Vec scale1 = 1 / scalar(kCorrection1);
  const Vec scale2 = 1 / scalar(kCorrection2);
  const Vec epsilon = scalar(kEpsilon);
  const Vec minus_rate = scalar(kMinusRate);
  std::array<std::byte*, kNewWeight + 1> data;
  for (size_t term = 0; term < data.size(); ++term) data[term] = streams[term].target();

  // A result may lie where any input does, so all the loads come first.
#pragma clang loop unroll(disable)
  for (size_t at = 0; at < sizeof(float) * kBlock * blocks; at += sizeof(Vec)) {
    const Vec gradient = load(data[kGradient] + at);
    const Vec mean = load(data[kMean] + at) * beta1 + gradient * rest_of_beta1;
    const Vec variance = load(data[kVariance] + at) * beta2 + gradient * gradient * rest_of_beta2;
    const Vec direction = mean * scale1 / (sqrt(variance * scale2) + epsilon);
    const Vec weight = direction * minus_rate + load(data[kWeight] + at);
    store(data[kNewMean] + at, mean);
    store(data[kNewVariance] + at, variance);
    store(data[kNewWeight] + at, weight);
  }
}

class AdamFuser {
 public:
  explicit AdamFuser(Graph& graph)
      : graph_(graph),
        producers_(graph.producers()),
        use_counts_(graph.use_counts()),
        uses_so_far_(graph.values.size(), 0) {}

  void run() {
    for (Node& node : graph_.nodes) {
      for (const Operand input : node.inputs) {
        if (input) ++uses_so_far_[input.value];
      }
      if (node.is_map() && match(node.outputs[0])) fuse(node);
    }
    graph_.erase_removed_nodes();
  }

 private:
  Node* map_that_makes(Operand x, BlockLoop loop) const {
    Node* node = producers_[x.value] != kNone ? &graph_.nodes[producers_[x.value]] : nullptr;
    return node != nullptr && node->function.loop == loop ? node : nullptr;
  }

  // Fills terms_, if this is the new weight of an update.
  bool match(Operand weight) {
    terms_ = {};
    terms_[kNewWeight] = weight;
    for (const auto& [term, loop, inputs] : kUpdate) {
      const Node* node = map_that_makes(terms_[term], loop);
      if (node == nullptr) return false;
      for (size_t i = 0; i < node->inputs.size(); ++i) {
        if (!bind(inputs[i], node->inputs[i])) return false;
      }
    }
    return is_one_minus(terms_[kCorrection1]) && is_one_minus(terms_[kCorrection2]);
  }

  bool bind(Term term, Operand x) {
    if (terms_[term]) return terms_[term] == x;
    terms_[term] = x;
    if (term >= kBeta1 && term <= kMinusRate) return graph_[x].size == 1;
    if (x.strides != nullptr) return false;
    // The loop takes the place of the last map. So no other node may read a moment before that, and
    // none may read a temporary at all.
    return term < kArgumentCount || (term < kNewWeight ? uses_so_far_ : use_counts_)[x.value] == 1;
  }

  // 1 - x is never so small that its reciprocal overflows, so a product can replace the quotient.
  bool is_one_minus(Operand x) const {
    const Node* difference = map_that_makes(x, kLoop<Sub>);
    const Tensor first = difference != nullptr ? graph_.constant(difference->inputs[0]) : Tensor();
    return first && first.data()[0] == 1;
  }

  void fuse(Node& last) {
    Node fused{.kernel = last.kernel};
    Chain::Step step{.name = "Adam",
                     .function = {update, DType::kFloat32, 2 * Rsqrt::kCycles},
                     .is_output = true,
                     .result_count = kNewWeight + 1 - kArgumentCount};
    std::array<Chain::Input, kArgumentCount> inputs;
    for (int term = 0; term < kArgumentCount; ++term) {
      fused.inputs.push_back(terms_[term]);
      inputs[term] = {sizeof(float), terms_[term].shape, terms_[term].strides};
      step.arguments[step.argument_count++] = term;
    }
    for (const Term term : {kNewMean, kNewVariance, kNewWeight}) {
      fused.outputs.push_back(graph_.nodes[producers_[terms_[term].value]].outputs[0]);
    }
    fused.chain = graph_.add_chain(Chain(graph_[last.outputs[0]].size, inputs, {step}));
    for (const Definition& definition : kUpdate) {
      graph_.nodes[producers_[terms_[definition.term].value]] = {};
    }
    last = std::move(fused);
  }

  Graph& graph_;
  std::vector<int> producers_;
  std::vector<int> use_counts_;
  std::vector<int> uses_so_far_;
  std::array<Operand, kTermCount> terms_;
};

}  // namespace

void fuse_adam(Graph& graph) { AdamFuser(graph).run(); }

}  // namespace wasmgrad::graph
