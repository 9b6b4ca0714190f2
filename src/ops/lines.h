// A tensor seen as lines along one axis, and the loops that share those lines out to threads.
#pragma once

#include <algorithm>
#include <array>

#include "core/function_ref.h"
#include "core/parallel.h"
#include "core/shape.h"

namespace wasmgrad {

// The shape [outer, length, inner]. Lines run along the middle axis, and are numbered as the
// elements of [outer, inner]. With inner = 1 they are rows, and otherwise columns of planes.
struct Lines {
  int outer;
  int length;
  int inner;

  static Lines along(const Shape& shape, int axis) {
    return {shape.product(0, axis), shape[axis], shape.product(axis + 1)};
  }
  int count() const { return outer * inner; }
};

// Neighbouring columns of one plane. A loop takes them a row at a time, so that it reads memory in
// order while their running values stay in L1.
struct Strip {
  static constexpr int kMaxWidth = 512;

  int plane;
  int column;
  int width;
};

// Covers planes of `columns` columns with strips, in parallel.
void for_each_strip(int planes, int columns, int64_t cycles_per_column,
                    FunctionRef<void(const Strip&)> body);

// Carries a value along each line, strictly in order: it begins as start(line), meets each element
// in step(value, position), and ends in finish(value, line). There must be an element.
template <typename Start, typename Step, typename Finish>
void walk_lines(const Lines& lines, bool reverse, Start start, Step step, Finish finish) {
  constexpr int64_t kStepCycles = 3;
  const int stride = reverse ? -lines.inner : lines.inner;
  const int first = reverse ? (lines.length - 1) * lines.inner : 0;
  if (lines.inner == 1) {
    return parallel_for(lines.outer, lines.length * kStepCycles, [=](int begin, int end) {
      for (int line = begin; line < end; ++line) {
        auto value = start(line);
        const int origin = line * lines.length + first;
#pragma clang loop vectorize(disable) unroll(disable)
        for (int i = 0; i < lines.length; ++i) step(value, origin + i * stride);
        finish(value, line);
      }
    });
  }
  for_each_strip(lines.outer, lines.inner, lines.length * kStepCycles, [=](const Strip& strip) {
    const int width = strip.width;
    const int line = strip.plane * lines.inner + strip.column;
    const int origin = strip.plane * lines.length * lines.inner + strip.column + first;
    std::array<decltype(start(0)), Strip::kMaxWidth> values;
#pragma clang loop vectorize(disable) unroll(disable)
    for (int j = 0; j < width; ++j) values[j] = start(line + j);
    for (int i = 0; i < lines.length; ++i) {
#pragma clang loop vectorize(assume_safety) unroll(disable)
      for (int j = 0; j < width; ++j) step(values[j], origin + i * stride + j);
    }
#pragma clang loop vectorize(disable) unroll(disable)
    for (int j = 0; j < width; ++j) finish(values[j], line + j);
  });
}

// The same, where every line starts alike and its last value is not wanted.
template <typename Value, typename Step>
void walk_lines(const Lines& lines, bool reverse, Value start, Step step) {
  walk_lines(lines, reverse, [=](int) { return start; }, step, [](Value, int) {});
}

}  // namespace wasmgrad
