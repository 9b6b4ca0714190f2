// Gives the probe of the GEMM's tiles its clock, and tells the glue what it has chosen.
#include <emscripten/em_macros.h>

#include "clock.h"
#include "linalg/tile_probe.h"

namespace wasmgrad {
namespace {

[[gnu::constructor]] void start_probe() { tile_probe.restart(now_ms); }

}  // namespace

extern "C" {

EMSCRIPTEN_KEEPALIVE const char* tile_name() { return kTiles[current_tile].name; }

// For tests: ends the probing, and takes this tile. Returns false if there is no such tile.
EMSCRIPTEN_KEEPALIVE bool fix_tile(size_t index) {
  if (index >= std::size(kTiles)) return false;
  tile_probe.restart(nullptr);
  current_tile = static_cast<int>(index);
  return true;
}

}  // extern "C"
}  // namespace wasmgrad
