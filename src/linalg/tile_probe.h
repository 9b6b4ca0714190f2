// Finds the quickest tile by timing. Which one that is depends on the engine's compiler, and no
// feature test reveals it: V8 can run pairs of vectors as 256-bit ones, and some versions of it
// have too few registers for the usual tile.
//
// An engine compiles a function well only once it has run for a while. So the short probe is
// repeated a few times as the work grows, and the best rate of each tile counts. All tiles give the
// same bits, so a change of tile changes no result.
#pragma once

#include <array>
#include <cstdint>
#include <iterator>

#include "linalg/block.h"

namespace wasmgrad {

class TileProbe {
 public:
  // In milliseconds.
  using Clock = double (*)();

  // Starts afresh. With no clock, the tile stays as it is.
  void restart(Clock clock) { *this = TileProbe(clock); }
  explicit constexpr TileProbe(Clock clock = nullptr) : clock_(clock) {}

  // Call it before a product, outside parallel_for. It may change `current_tile`.
  void note_work(int64_t multiply_adds) {
    work_ += multiply_adds;
    if (work_ >= next_probe_) probe();
  }

 private:
  void probe();
  double measure_rate() const;

  Clock clock_;
  int64_t work_ = 0;
  int64_t next_probe_ = 1 << 22;
  int probes_ = 0;
  std::array<double, std::size(kTiles)> best_rates_{};
};

inline constinit TileProbe tile_probe;

}  // namespace wasmgrad
