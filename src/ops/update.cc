// js/patches/optimizers/rules.ts has the same formulas for other backends, and works out the
// settings, such as Adam's corrections, once for each step.
#include "ops/update.h"

#include <algorithm>

#include "core/parallel.h"
#include "core/shape.h"
#include "simd/vec.h"

namespace wasmgrad {
namespace {

constexpr int kCyclesPerVector = 8;
// A large update waits for memory, which delivers many streams faster than a few. So it works on
// several distant parts in turn, a short run at a time.
constexpr int kMinVectorsToPart = 16 * 1024;
constexpr int kParts = 4;
constexpr int kRunVectors = 32;

// A rule's members are its settings, in order.
struct Sgd {
  Vec rate;

  void step(Vec g, Vec& x) const { x -= rate * g; }
};

// Nesterov's method steps along the gradient plus the next velocity, and the plain one along the
// present velocity. The two shares say which.
struct Momentum {
  Vec rate, momentum, gradient_share, velocity_share;

  void step(Vec g, Vec& x, Vec& velocity) const {
    velocity = momentum * velocity + g;
    x -= rate * (keep(gradient_share != 0, g) + velocity_share * velocity);
  }
};

struct Adagrad {
  Vec rate, epsilon;

  void step(Vec g, Vec& x, Vec& squares) const {
    squares += g * g;
    x -= rate * g / sqrt(squares + epsilon);
  }
};

// `rest` is 1 - decay, which is more exact if it is computed in double precision.
struct Average {
  Vec decay, rest;

  void add(Vec term, Vec& mean) const { mean = decay * mean + rest * term; }
};

struct Adadelta {
  Vec rate, epsilon;
  Average average;

  void step(Vec g, Vec& x, Vec& gradient_squares, Vec& change_squares) const {
    average.add(g * g, gradient_squares);
    const Vec change = g * sqrt(change_squares + epsilon) / sqrt(gradient_squares + epsilon);
    average.add(change * change, change_squares);
    x -= rate * change;
  }
};

// The rate includes the correction of the first moment.
struct Adam {
  Vec rate, epsilon;
  Average first, second;
  Vec second_correction;

  void step(Vec g, Vec& x, Vec& mean, Vec& squares) const {
    first.add(g, mean);
    second.add(g * g, squares);
    x -= rate * mean / (sqrt(squares * second_correction) + epsilon);
  }
};

// `decay` is the share of x that a step takes away, and `scale` clips the gradient.
struct AdamW {
  Adam adam;
  Vec decay, scale;

  void step(Vec g, Vec& x, Vec& mean, Vec& squares) const {
    x -= decay * x;
    adam.step(g * scale, x, mean, squares);
  }
};

struct Adamax {
  Vec rate, epsilon;
  Average first;
  Vec decay;

  void step(Vec g, Vec& x, Vec& mean, Vec& largest) const {
    first.add(g, mean);
    largest = at_least(abs(g), decay * largest);
    x -= rate * mean / (largest + epsilon);
  }
};

struct RmsProp {
  Vec rate, epsilon;
  Average average;
  Vec momentum;

  void step(Vec g, Vec& x, Vec& squares, Vec& velocity) const {
    average.add(g * g, squares);
    descend(g, squares, x, velocity);
  }

  void centered_step(Vec g, Vec& x, Vec& squares, Vec& velocity, Vec& mean) const {
    average.add(g * g, squares);
    average.add(g, mean);
    // Rounding can make the variance of a steady gradient negative.
    descend(g, at_least(squares - mean * mean, 0), x, velocity);
  }

  void descend(Vec g, Vec spread, Vec& x, Vec& velocity) const {
    velocity = momentum * velocity + rate * g / sqrt(spread + epsilon);
    x -= velocity;
  }
};

template <auto kStep, typename Rule, size_t... kIndex>
void run_vectors(const UpdateOperands& operands, int begin, int end) {
  std::array<Vec, sizeof(Rule) / sizeof(Vec)> settings;
  std::copy_n(operands.settings, settings.size(), settings.begin());
  const auto rule = std::bit_cast<Rule>(settings);
  // A copy, so that the compiler need not load the pointers again after each store.
  const UpdateOperands own = operands;
#pragma clang loop unroll(disable)
  for (int at = begin * kLanes; at < end * kLanes; at += kLanes) {
    std::array<Vec, sizeof...(kIndex)> values = {load(own.old_values[kIndex] + at)...};
    (rule.*kStep)(load(own.gradient + at), values[kIndex]...);
    if (own.size - at >= kLanes) [[likely]] {
      (store(own.new_values[kIndex] + at, values[kIndex]), ...);
    } else {
      (store_first(own.new_values[kIndex] + at, values[kIndex], own.size - at), ...);
    }
  }
}

template <auto kStep, typename Rule, typename... Values>
constexpr Update describe(std::string_view kernel, void (Rule::*)(Vec, Values...) const) {
  return [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
    return Update{kernel, sizeof(Rule) / sizeof(Vec), run_vectors<kStep, Rule, kIndex...>};
  }(std::index_sequence_for<Values...>());
}

template <auto kStep>
constexpr Update update_by(std::string_view kernel) {
  return describe<kStep>(kernel, kStep);
}

constexpr Update skipping_zeros(Update update) {
  update.skips_zeros = true;
  return update;
}

constexpr Update kUpdates[] = {
    update_by<&Adadelta::step>("AdadeltaUpdate"),
    skipping_zeros(update_by<&Adagrad::step>("AdagradUpdate")),
    update_by<&Adam::step>("AdamUpdate"),
    update_by<&AdamW::step>("AdamWUpdate"),
    update_by<&Adamax::step>("AdamaxUpdate"),
    update_by<&RmsProp::centered_step>("CenteredRmsPropUpdate"),
    update_by<&Momentum::step>("MomentumUpdate"),
    update_by<&RmsProp::step>("RmsPropUpdate"),
    skipping_zeros(update_by<&Sgd::step>("SgdUpdate")),
};

}  // namespace

void Update::run(const UpdateOperands& operands) const {
  parallel_for(ceil_div(operands.size, kLanes), kCyclesPerVector, [&](int begin, int end) {
    const int runs = end - begin >= kMinVectorsToPart ? (end - begin) / (kParts * kRunVectors) : 0;
    const int part = runs * kRunVectors;
    for (int at = begin; at < begin + part; at += kRunVectors) {
      for (int i = 0; i < kParts; ++i) loop(operands, at + i * part, at + i * part + kRunVectors);
    }
    loop(operands, begin + kParts * part, end);
  });
}

const Update* find_update(std::string_view kernel) {
  const Update* found = std::ranges::find(kUpdates, kernel, &Update::kernel);
  return found != std::end(kUpdates) ? found : nullptr;
}

}  // namespace wasmgrad
