#include "linalg/winograd_tiles.h"

#include <array>
#include <utility>

#include "linalg/scheduling.h"

namespace wasmgrad::winograd {
namespace {

using Four = std::array<Vec, 4>;

// Walks down the planes, with one addition per step.
class PlaneCursor {
 public:
  explicit PlaneCursor(Planes planes)
      : at_(reinterpret_cast<std::byte*>(planes.data)), stride_(planes.stride * sizeof(float)) {}

  Vec read() { return load(next()); }
  void write(const Four& values) {
#pragma unroll
    for (const Vec& value : values) store(next(), value);
  }

 private:
  std::byte* next() {
    asm volatile("" : "+r"(at_) : : "memory");
    return std::exchange(at_, at_ + stride_);
  }

  std::byte* at_;
  size_t stride_;
};

// Walks along a row of pixels, or stays on a pixel of zeros if its step is 0.
struct PixelCursor {
  const float* at;
  int step;

  Vec read() { return load(std::exchange(at, opaque(at + step))); }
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
Four apply_b_adjoint(Vec d0, Vec d1, Vec d2, Vec d3) {
  return {d0 - d2, d1 + d2, d2 - d1, d1 - d3};
}
Four apply_a(Vec y0, Vec y1) { return {y0, y0 + y1, y0 - y1, -y1}; }

// x - x is zero unless x is infinite or NaN.
bool are_finite(Vec x, int lanes) {
  return !any(is_nan(x - x) & first_lanes(lanes));  // NOLINT(misc-redundant-expression)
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

void Tiles::for_each_row(Range tiles, FunctionRef<void(const TileRow&)> visit) const {
  TileRow run{.image = tiles.begin / columns_ / rows_,
              .row = tiles.begin / columns_ % rows_ * 2,
              .column = tiles.begin % columns_ * 2};
  for (; run.index < tiles.size(); run.index += run.count, run.column = 0) {
    run.count = std::min(columns_ - run.column / 2, tiles.size() - run.index);
    visit(run);
    run.row += 2;
    if (run.row >= window_.height.output) {
      run.row = 0;
      ++run.image;
    }
  }
}

int Tiles::first_output(const TileRow& tiles) const {
  const int row = tiles.image * window_.height.output + tiles.row;
  return (row * window_.width.output + tiles.column) * output_channels_;
}

// It transforms the columns first, because each tile shares two of them with the next.
void Tiles::transform_input(const float* x, Range tiles, Range channels, Planes to,
                            int step) const {
  for_each_row(tiles, [&](const TileRow& run) {
    const auto& [rank, batch, stride, depth, height, width] = window_;
    const int left = width.origin(run.column);
    std::array<PixelCursor, 4> starts;
    for (int i = 0; i < 4; ++i) {
      const int row = height.origin(run.row) + i;
      starts[i] = {zeros_.data(), 0};
      if (row < 0 || row >= height.input) continue;
      starts[i] = {
          x + ((run.image * height.input + row) * width.input + std::max(left, 0)) * stride,
          stride};
    }
    const auto inputs = static_cast<unsigned>(width.input);
    for (int c = channels.begin; c < channels.end; c += kLanes) {
      std::array<PixelCursor, 4> rows;
#pragma unroll
      for (int i = 0; i < 4; ++i) rows[i] = {starts[i].at + c, starts[i].step};
      int column = left;
      const auto next_column = [&]() __attribute__((always_inline)) {
        if (static_cast<unsigned>(column++) >= inputs) [[unlikely]]
          return Four{};
        return apply_b_adjoint(rows[0].read(), rows[1].read(), rows[2].read(), rows[3].read());
      };
      Four first = next_column();
      Four second = next_column();
      Planes target = to + (run.index * step + c - channels.begin);
#pragma nounroll
      for (int tile = run.count; tile > 0; --tile, target.data += step) {
        PlaneCursor cursor(target);
        const Four third = next_column();
        cursor.write(first - third);
        cursor.write(second + third);
        cursor.write(third - second);
        first = third;
        const Four fourth = next_column();
        cursor.write(second - fourth);
        second = fourth;
      }
    }
  });
}

void Tiles::transform_output(Planes from, int step, Range tiles, Range channels,
                             const Epilogue& epilogue, float* y, bool* not_finite) const {
  for_each_row(tiles, [&](const TileRow& run) {
    const int stride = output_channels_;
    const int width = window_.width.output;
    const int end = run.column + 2 * run.count;
    // An output past the edge is stored in the place of its neighbour, which then overwrites it.
    const int below = run.row + 1 < window_.height.output ? width * stride : 0;
    const int origin = first_output(run);
    for (int c = channels.begin; c < channels.end; c += kLanes) {
      const Vec start = epilogue.start(c);
      const int lanes = channels.end - c;
      Vec total = 0;
      Planes source = from + (run.index * step + c - channels.begin);
      int first = origin + c;
#pragma nounroll
      for (int column = run.column; column < end;
           column += 2, first += 2 * stride, source.data += step) {
        PlaneCursor cursor(source);
        Four top;
        Four bottom;
#pragma unroll
        for (int j = 0; j < 4; ++j) {
          const Four m = {cursor.read(), cursor.read(), cursor.read(), cursor.read()};
          top[j] = m[0] + m[1] + m[2];
          bottom[j] = m[1] - m[2] - m[3];
        }
        top[1] += start;
        bottom[1] += start;
        Vec sums[][1] = {{bottom[1] - bottom[2] - bottom[3]},
                         {bottom[0] + bottom[1] + bottom[2]},
                         {top[1] - top[2] - top[3]},
                         {top[0] + top[1] + top[2]}};
        total += (sums[0][0] + sums[1][0]) + (sums[2][0] + sums[3][0]);
        const int right = column + 1 < width ? stride : 0;
        const auto offset = [&](int i) {
          return first + (i < 2 ? below : 0) + (i % 2 == 0 ? right : 0);
        };
        epilogue.finish(sums, c, offset);
        store_tile(sums, y, offset, lanes);
      }
      if (!are_finite(total, lanes)) not_finite[run.image] = true;
    }
  });
}

void Tiles::transform_gradient(const float* dy, Range tiles, Range channels, Planes to,
                               int step) const {
  for_each_row(tiles, [&](const TileRow& run) {
    const int stride = output_channels_;
    const int width = window_.width.output;
    const int end = run.column + 2 * run.count;
    const bool has_below = run.row + 1 < window_.height.output;
    const float* const origin = dy + first_output(run);
    for (int c = channels.begin; c < channels.end; c += kLanes) {
      PixelCursor top{origin + c, stride};
      PixelCursor bottom =
          has_below ? PixelCursor{top.at + width * stride, stride} : PixelCursor{zeros_.data(), 0};
      Planes target = to + (run.index * step + c - channels.begin);
#pragma nounroll
      for (int column = run.column; column < end; column += 2, target.data += step) {
        const Four left = apply_a(top.read(), bottom.read());
        const Four right = column + 1 < width ? apply_a(top.read(), bottom.read()) : Four{};
        PlaneCursor cursor(target);
        cursor.write(left);
        cursor.write(left + right);
        cursor.write(left - right);
        cursor.write(Four{} - right);
      }
    }
  });
}

void transform_filter(const float* filter, int tap_stride, Planes to) {
  std::array<Four, 3> lines;
  for (int i = 0; i < 3; ++i) {
    const float* tap = filter + 3 * i * tap_stride;
    lines[i] = apply_g(load(tap), load(tap + tap_stride), load(tap + 2 * tap_stride));
  }
  PlaneCursor cursor(to);
#pragma unroll
  for (int j = 0; j < 4; ++j) cursor.write(apply_g(lines[0][j], lines[1][j], lines[2][j]));
}

bool transform_filter_gradient(Planes from, float* filter, int tap_stride, int lanes) {
  PlaneCursor cursor(from);
  std::array<std::array<Vec, 3>, 4> columns;
  for (auto& column : columns) {
    column = apply_g_adjoint({cursor.read(), cursor.read(), cursor.read(), cursor.read()});
  }
  Vec total = 0;
  for (int i = 0; i < 3; ++i) {
    const auto taps = apply_g_adjoint({columns[0][i], columns[1][i], columns[2][i], columns[3][i]});
    for (int j = 0; j < 3; ++j) {
      store_first(filter + (3 * i + j) * tap_stride, taps[j], lanes);
      total += taps[j];
    }
  }
  return are_finite(total, lanes);
}

}  // namespace wasmgrad::winograd
