#include "kernels/random/outcomes.h"

#include <cmath>

#include "core/dry_run.h"
#include "core/error.h"
#include "core/parallel.h"

namespace wasmgrad {
namespace {

// The first of the ascending totals that is above `point`, which the last one is. A branch here
// would be mispredicted half of the time.
int first_above(const double* totals, int count, double point) {
  int first = 0;
  for (; count > 1; count -= count / 2)
    first += totals[first + count / 2 - 1] <= point ? count / 2 : 0;
  return first;
}

}  // namespace

void draw_outcomes(const Tensor& weights, FunctionRef<double(int)> uniform, Tensor& y,
                   int samples) {
  // The weights have no values to check yet.
  if (DryRun::is_active()) return;
  const int outcomes = weights.shape().back();
  const Scratch<double> totals(outcomes);
  for (int row = 0; row < y.size() / samples; ++row) {
    double total = 0;
    bool negative = false;
    const float* weight = weights.data() + row * outcomes;
    for (int i = 0; i < outcomes; ++i) {
      negative |= weight[i] < 0;
      totals[i] = total += weight[i];
    }
    require(!negative && total > 0 && std::isfinite(total),
            "row {} is no distribution: its probabilities must be finite, not negative, and not "
            "all zero",
            row);
    parallel_for(samples, 32, [&](int begin, int end) {
      for (int i = row * samples + begin; i < row * samples + end; ++i) {
        y.mutable_data<int32_t>()[i] = first_above(totals.data(), outcomes, uniform(i) * total);
      }
    });
  }
}

}  // namespace wasmgrad
