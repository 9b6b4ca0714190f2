#include "ops/fused_activation.h"

#include <algorithm>
#include <array>
#include <iterator>

#include "ops/elementwise.h"

namespace wasmgrad {
namespace {

using namespace functor;

template <typename Op>
constexpr MapFunction kMapOf = kMapped<Op::value, Op::kCycles>;

constexpr FusedActivation kActivations[] = {
    {"linear"},
    {"relu", "Relu", kMapOf<Relu>, Rectifier::kRelu},
    {"relu6", "Relu6", kMapOf<Relu6>, Rectifier::kRelu6},
    {"prelu", "Prelu", kMapOf<Prelu>, Rectifier::kPrelu},
    {"leakyrelu", "LeakyRelu", kMapOf<Prelu>, Rectifier::kPrelu},
    {"elu", "Elu", kMapOf<Elu>},
    {"sigmoid", "Sigmoid", kMapOf<Sigmoid>},
    {"tanh", "Tanh", kMapOf<Tanh>},
};

constexpr auto kNames = [] {
  std::array<const char*, std::size(kActivations)> names{};
  std::ranges::transform(kActivations, names.begin(), &FusedActivation::name);
  return names;
}();

}  // namespace

std::span<const FusedActivation> fused_activations() { return kActivations; }

const FusedActivation& fused_activation(const Attribute& name) {
  return kActivations[name.present() ? name.index_among(kNames) : 0];
}

}  // namespace wasmgrad
