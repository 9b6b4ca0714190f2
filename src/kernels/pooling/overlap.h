// What follows from windows that overlap.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "core/window.h"

namespace wasmgrad {

// At most how many windows hold any one element of the input.
inline int64_t windows_per_element(const Window& window) {
  const auto along = [](const WindowAxis& axis) {
    return int64_t{std::min(ceil_div(axis.span(), axis.stride), axis.output)};
  };
  return along(window.depth) * along(window.height) * along(window.width);
}

// One pooling as two: the first pools each column of the input, and the second pools the rows of
// that. Neighbouring windows then share their columns, so k by k taps cost 2k, and not k squared.
struct SeparatedWindow {
  Window columns;
  Window rows;
};

// Returns nothing unless the two passes are the quicker way.
inline std::optional<SeparatedWindow> separate(const Window& window) {
  // Storing the first pass's result and reading it back costs about as much as this many taps.
  constexpr int kExtraTaps = 4;
  const auto& [rank, batch, channels, depth, height, width] = window;
  const int64_t column_taps = int64_t{depth.taps} * height.taps;
  const int64_t row_taps = int64_t{width.output} * width.taps;
  const bool pays = width.input * (column_taps + kExtraTaps) + row_taps < column_taps * row_taps;
  // The first pass's result must not be larger than the input.
  if (!pays || depth.output > depth.input || height.output > height.input) return std::nullopt;
  const auto unchanged = [](int length) { return WindowAxis{.input = length, .output = length}; };
  SeparatedWindow passes{window, window};
  passes.columns.width = unchanged(width.input);
  passes.rows.depth = unchanged(depth.output);
  passes.rows.height = unchanged(height.output);
  return passes;
}

}  // namespace wasmgrad
