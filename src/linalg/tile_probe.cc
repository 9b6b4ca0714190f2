#include "linalg/tile_probe.h"

#include <algorithm>

#include "core/dry_run.h"

namespace wasmgrad {
namespace {

// The work grows fourfold from one probe to the next.
constexpr int kProbes = 7;
// Until then, some tiles are likely to run as unoptimised code.
constexpr int kProbesBeforeChoice = 3;
// Another tile must beat the first by more than the error of a timing.
constexpr double kMargin = 1.15;

// The block suits every tile, and fits the first-level cache.
constexpr int kRows = 12;
constexpr int kColumns = 32;
constexpr int kDepth = 128;
// A browser's clock is coarse, so a timing must span some of its ticks too.
constexpr double kLeastMilliseconds = 0.4;
constexpr int kLeastTicks = 10;
constexpr int kMostCalls = 2048;

}  // namespace

// Calls for each millisecond, or 0 if the clock is too coarse or stands still.
double TileProbe::measure_rate() const {
  alignas(Vec) const float zeros[(kDepth + 1) * kColumns] = {};
  alignas(Vec) float result[kRows * kColumns];
  const Block block{.rows = kRows,
                    .columns = kColumns,
                    .depth = kDepth,
                    .a = {zeros, kDepth},
                    .b = Panels::in_place({zeros, kColumns}),
                    .c = result,
                    .c_stride = kColumns};
  // The first call may have to compile the tile.
  multiply_block(block);
  const double start = clock_();
  double last = start;
  for (int calls = 1, ticks = 0; calls <= kMostCalls; ++calls) {
    multiply_block(block);
    const double now = clock_();
    ticks += static_cast<int>(now > last);
    last = now;
    if (ticks >= kLeastTicks && now - start >= kLeastMilliseconds) return calls / (now - start);
  }
  return 0;
}

void TileProbe::probe() {
  if (DryRun::is_active()) return;
  next_probe_ = ++probes_ < kProbes ? 4 * next_probe_ : INT64_MAX;
  if (clock_ == nullptr || best_rates_.size() == 1) return;
  const int chosen = current_tile;
  for (current_tile = 0; double& best : best_rates_) {
    const double rate = measure_rate() * (current_tile == 0 ? kMargin : 1);
    if (rate == 0) {
      current_tile = chosen;
      return restart(nullptr);
    }
    best = std::max(best, rate);
    ++current_tile;
  }
  const auto quickest = std::ranges::max_element(best_rates_) - best_rates_.begin();
  current_tile = probes_ < kProbesBeforeChoice ? chosen : quickest;
}

}  // namespace wasmgrad
