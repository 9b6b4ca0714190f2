#include <catch2/catch_test_macros.hpp>
#include <utility>
#include <vector>

#include "kernels/attention/tile.h"

namespace wasmgrad::attention {
namespace {

constexpr int kLength = 500;

// The first and the end key of each tile.
using Ranges = std::vector<std::pair<int, int>>;

// With `rows` of 1, all queries share the mask.
Ranges tiles_of(int block, bool causal, int rows, bool (*sees)(int query, int key)) {
  std::vector<uint8_t> mask(rows * kLength + kOverreadBytes);
  for (int i = 0; i < rows * kLength; ++i) mask[i] = sees(i / kLength, i % kLength);
  const std::vector<float> zeros(kLength + kOverreadBytes);
  const Problem problem{
      .query_heads = 1,
      .key_heads = 1,
      .queries = kLength,
      .keys = kLength,
      .depth = 1,
      .value_depth = 1,
      .causal = causal,
      .q = zeros.data(),
      .mask = mask.data(),
      .mask_strides = {0, 0, rows > 1 ? kLength : 0, 1},
      .heads_per_example = 1,
  };
  const Workspaces workspaces(problem);
  const Workspace workspace = workspaces.of_thread(0);
  Ranges ranges;
  for (Tile tile(problem, block, workspace); tile.next();) {
    ranges.emplace_back(tile.first_key(), tile.first_key() + tile.keys());
  }
  return ranges;
}

TEST_CASE("causal tiles end at the block's last query") {
  const auto all = [](int, int) { return true; };
  CHECK(tiles_of(0, true, 1, all) == Ranges{{0, kTileQueries}});
  CHECK(tiles_of(2, true, 1, all) == Ranges{{0, kTileKeys}, {kTileKeys, 3 * kTileQueries}});
}

TEST_CASE("tiles leave out the keys that a mask hides from the whole block") {
  const auto two_runs = [](int, int key) { return (key >= 7 && key < 20) || key == 333; };
  for (const int rows : {1, kLength}) {
    CHECK(tiles_of(1, false, rows, two_runs) == Ranges{{7, 20}, {333, 334}});
    CHECK(tiles_of(1, false, rows, [](int, int) { return false; }).empty());
  }
  const auto window = [](int query, int key) { return key > query - 10; };
  CHECK(tiles_of(5, true, kLength, window) == Ranges{{5 * kTileQueries - 9, 6 * kTileQueries}});
}

}  // namespace
}  // namespace wasmgrad::attention
