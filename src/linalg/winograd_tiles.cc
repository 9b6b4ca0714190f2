#include "linalg/winograd_tiles.h"

namespace wasmgrad::winograd {
namespace {

using Four = std::array<Vec, 4>;

// Walks down the planes, with one addition per step.
class PlaneCursor {
 public:
  PlaneCursor(Planes planes, int plane) : at_(planes[plane]), stride_(planes.stride) {}

  Vec read() { return load(next()); }
  void write(Vec value) { store(next(), value); }
  void write(const Four& values) {
#pragma unroll
    for (const Vec& value : values) write(value);
  }

 private:
  float* next() {
    asm volatile("" : "+r"(at_) : : "memory");
    return std::exchange(at_, at_ + stride_);
  }

  float* at_;
  int stride_;
};

[[gnu::always_inline]] inline Four operator+(const Four& a, const Four& b) {
  return {a[0] + b[0], a[1] + b[1], a[2] + b[2], a[3] + b[3]};
}
[[gnu::always_inline]] inline Four operator-(const Four& a, const Four& b) {
  return {a[0] - b[0], a[1] - b[1], a[2] - b[2], a[3] - b[3]};
}

// The one-dimensional transforms.
Four apply_g(Vec g0, Vec g1, Vec g2) {
  return {g0, (g0 + g2 + g1) * 0.5F, (g0 + g2 - g1) * 0.5F, g2};
}
std::array<Vec, 3> apply_g_adjoint(const Four& u) {
  const Vec both = (u[1] + u[2]) * 0.5F;
  return {u[0] + both, (u[1] - u[2]) * 0.5F, both + u[3]};
}
Four apply_a(Vec y0, Vec y1) { return {y0, y0 + y1, y0 - y1, -y1}; }

// x - x is zero unless x is infinite or NaN.
bool are_finite(Vec x, int lanes) {
  return !any(is_nan(x - x) & (first_lanes(lanes)));  // NOLINT(misc-redundant-expression)
}

}  // namespace

Tiles::Tiles(const Window& window, int output_channels)
    : window_(window),
      output_channels_(output_channels),
      rows_(ceil_div(window.height.output, 2)),
      columns_(ceil_div(window.width.output, 2)) {
  const int widest = std::max(window.channels, output_channels);
  zeros_ = Scratch<float>(widest);
  std::fill_n(zeros_.data(), widest, 0);
}

Tiles::Position Tiles::position_of(int tile) const {
  return {tile / columns_ / rows_, tile / columns_ % rows_ * 2, tile % columns_ * 2};
}

void Tiles::advance(Position& position) const {
  position.column += 2;
  if (position.column < window_.width.output) return;
  position = {position.image, position.row + 2, 0};
  if (position.row >= window_.height.output) position = {position.image + 1, 0, 0};
}

std::array<int, 4> Tiles::outputs_at(const Position& position) const {
  const auto [image, row, column] = position;
  const int width = window_.width.output;
  const int first = ((image * window_.height.output + row) * width + column) * output_channels_;
  const bool right = column + 1 < width;
  const bool below = row + 1 < window_.height.output;
  return {first, right ? first + output_channels_ : -1,
          below ? first + width * output_channels_ : -1,
          right && below ? first + (width + 1) * output_channels_ : -1};
}

void Tiles::transform_input(const float* x, Range tiles, Range channels, Planes to,
                            int step) const {
  const auto& [rank, batch, stride, depth, height, width] = window_;
  Position at = position_of(tiles.begin);
  for (int tile = 0; tile < tiles.size(); ++tile, advance(at)) {
    const float* pixels[4][4];
    for (int i = 0; i < 4; ++i) {
      const auto row = static_cast<unsigned>(height.origin(at.row) + i);
      const unsigned first = (at.image * height.input + row) * width.input;
#pragma unroll
      for (int j = 0; j < 4; ++j) {
        const auto column = static_cast<unsigned>(width.origin(at.column) + j);
        const bool inside = row < static_cast<unsigned>(height.input) &&
                            column < static_cast<unsigned>(width.input);
        pixels[i][j] = inside ? x + (first + column) * stride : zeros_.data();
      }
    }
    for (int c = channels.begin; c < channels.end; c += kLanes) {
      const auto line = [&](int i) __attribute__((always_inline)) -> Four {
        const Vec d1 = load(pixels[i][1] + c);
        const Vec d2 = load(pixels[i][2] + c);
        return {load(pixels[i][0] + c) - d2, d1 + d2, d2 - d1, d1 - load(pixels[i][3] + c)};
      };
      PlaneCursor cursor(to + (tile * step + c - channels.begin), 0);
      const Four third = line(2);
      cursor.write(line(0) - third);
      const Four second = line(1);
      cursor.write(second + third);
      cursor.write(third - second);
      cursor.write(second - line(3));
    }
  }
}

bool Tiles::transform_output(Planes from, int step, Range tiles, Range channels,
                             const Epilogue& epilogue, float* y) const {
  bool finite = true;
  Position at = position_of(tiles.begin);
  for (int tile = 0; tile < tiles.size(); ++tile, advance(at)) {
    const std::array<int, 4> offsets = outputs_at(at);
    for (int c = channels.begin; c < channels.end; c += kLanes) {
      PlaneCursor cursor(from + (tile * step + c - channels.begin), 0);
      Four left;
      Four right;
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const Four m = {cursor.read(), cursor.read(), cursor.read(), cursor.read()};
        left[i] = m[0] + m[1] + m[2];
        right[i] = m[1] - m[2] - m[3];
      }
      left[1] += epilogue.start(c);
      right[1] += epilogue.start(c);
      Vec sums[] = {left[0] + left[1] + left[2], right[0] + right[1] + right[2],
                    left[1] - left[2] - left[3], right[1] - right[2] - right[3]};
      finite &= are_finite((sums[0] + sums[1]) + (sums[2] + sums[3]), channels.end - c);
      if (epilogue.addend != nullptr) {
#pragma unroll
        for (int i = 0; i < 4; ++i) sums[i] += load(epilogue.addend + std::max(offsets[i], 0) + c);
      }
      epilogue.activate(sums, c);
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        if (offsets[i] >= 0) store_first(y + offsets[i] + c, sums[i], channels.end - c);
      }
    }
  }
  return finite;
}

void Tiles::transform_gradient(const float* dy, Range tiles, Range channels, Planes to,
                               int step) const {
  Position at = position_of(tiles.begin);
  for (int tile = 0; tile < tiles.size(); ++tile, advance(at)) {
    std::array<const float*, 4> pixels;
    std::ranges::transform(outputs_at(at), pixels.begin(),
                           [&](int offset) { return offset >= 0 ? dy + offset : zeros_.data(); });
    for (int c = channels.begin; c < channels.end; c += kLanes) {
      const Four top = apply_a(load(pixels[0] + c), load(pixels[1] + c));
      const Four bottom = apply_a(load(pixels[2] + c), load(pixels[3] + c));
      PlaneCursor cursor(to + (tile * step + c - channels.begin), 0);
      cursor.write(top);
      cursor.write(top + bottom);
      cursor.write(top - bottom);
      cursor.write(Four{} - bottom);
    }
  }
}

void transform_filter(const float* filter, int tap_stride, Planes to) {
  std::array<Four, 3> columns;
  for (int j = 0; j < 3; ++j) {
    const float* tap = filter + j * tap_stride;
    columns[j] = apply_g(load(tap), load(tap + 3 * tap_stride), load(tap + 6 * tap_stride));
  }
  PlaneCursor cursor(to, 0);
#pragma unroll
  for (int i = 0; i < 4; ++i) cursor.write(apply_g(columns[0][i], columns[1][i], columns[2][i]));
}

bool transform_filter_gradient(Planes from, float* filter, int tap_stride, int lanes) {
  PlaneCursor cursor(from, 0);
  std::array<std::array<Vec, 3>, 4> lines;
  for (auto& line : lines) {
    line = apply_g_adjoint({cursor.read(), cursor.read(), cursor.read(), cursor.read()});
  }
  Vec total = 0;
  for (int j = 0; j < 3; ++j) {
    const auto taps = apply_g_adjoint({lines[0][j], lines[1][j], lines[2][j], lines[3][j]});
    for (int i = 0; i < 3; ++i) {
      store_first(filter + (3 * i + j) * tap_stride, taps[i], lanes);
      total += taps[i];
    }
  }
  return are_finite(total, lanes);
}

}  // namespace wasmgrad::winograd
