// The probe's choices, by a clock that makes each tile as fast as the test wants.
#include "linalg/tile_probe.h"

#include <array>
#include <catch2/catch_test_macros.hpp>
#include <cmath>
#include <utility>

namespace wasmgrad {
namespace {

constexpr int kLast = std::size(kTiles) - 1;
constexpr int64_t kMuchWork = int64_t{1} << 40;

// In milliseconds. The probe reads the clock once for each product that it times.
std::array<double, std::size(kTiles)> call_times;
double resolution = 0;
double elapsed = 0;
int readings = 0;

double fake_clock() {
  ++readings;
  elapsed += call_times[current_tile];
  return std::floor(elapsed / resolution) * resolution;
}

// The last tile takes `ratio` times as long as the others.
TileProbe probe_with(double ratio, double clock_resolution) {
  call_times.fill(0.002);
  call_times[kLast] *= ratio;
  resolution = clock_resolution;
  readings = current_tile = 0;
  return TileProbe(fake_clock);
}

int choice_after(TileProbe& probe, int products) {
  for (int i = 0; i < products; ++i) probe.note_work(kMuchWork);
  return current_tile;
}

int final_choice(double ratio, double clock_resolution) {
  TileProbe probe = probe_with(ratio, clock_resolution);
  choice_after(probe, 20);
  return std::exchange(current_tile, 0);
}

TEST_CASE("the probe takes another tile only if that is clearly quicker") {
  for (const double clock_resolution : {1e-6, 0.1}) {
    CHECK(final_choice(0.6, clock_resolution) == kLast);
    CHECK(final_choice(0.97, clock_resolution) == 0);
    CHECK(final_choice(1.6, clock_resolution) == 0);
  }
}

TEST_CASE("with a clock that is too coarse or stands still, the probe gives up at once") {
  for (const double clock_resolution : {1.0, 1e9}) {
    CHECK(final_choice(0.5, clock_resolution) == 0);
    CHECK(readings < 3000);
  }
}

TEST_CASE("a tile that is compiled late still wins, and one bad timing does not undo that") {
  TileProbe probe = probe_with(3, 1e-6);
  CHECK(choice_after(probe, 4) == 0);
  call_times[kLast] = 0.001;
  CHECK(choice_after(probe, 1) == kLast);
  call_times[kLast] = 0.01;
  CHECK(choice_after(probe, 1) == kLast);
  current_tile = 0;
}

TEST_CASE("little work is not probed, and the probing ends") {
  TileProbe probe = probe_with(1, 1e-6);
  probe.note_work(1 << 20);
  CHECK(readings == 0);
  choice_after(probe, 20);
  readings = 0;
  choice_after(probe, 20);
  CHECK(readings == 0);
}

}  // namespace
}  // namespace wasmgrad
