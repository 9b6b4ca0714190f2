#include "kernels/pooling/reduce.h"

#include <algorithm>
#include <array>

#include "kernels/pooling/spans.h"
#include "simd/accumulate.h"
#include "simd/vec.h"
#include "xnn/pooling.h"

namespace wasmgrad {
namespace {

struct Max {
  static constexpr bool kRounds = false;
  static constexpr float kIdentity = -kInfinity;
  static Vec combine(Vec total, Vec x) { return at_least(total, x); }
  static Vec finish(Vec total, Vec) { return total; }
};

struct Mean {
  static constexpr bool kRounds = true;  // So each row is summed apart, to keep the digits.
  static constexpr float kIdentity = -0.0F;
  static Vec combine(Vec total, Vec x) { return total + x; }
  static Vec finish(Vec total, Vec share) { return total * share; }
};

float share_of_each_tap(const Span& span) {
  return span.taps() == 0 ? 0 : 1 / static_cast<float>(span.taps());
}

// Windows of kSide by kSide, unrolled. With kPixels above 1, each begins one column after the last,
// and they share the columns' totals. Returns the first pixel that is left.
template <typename Op, int kSide, int kPixels>
int reduce_squares(const Span span, int pixel, const float* x, float* y) {
  for (; pixel <= span.pixels - kPixels; pixel += kPixels) {
    const float* source = x + pixel * span.pixel_step;
    float* target = y + pixel * span.channels;
#pragma clang loop unroll(disable)
    for (int left = span.channels; left > 0; left -= kLanes, source += kLanes, target += kLanes) {
      std::array<Vec, kSide + kPixels - 1> columns;
#pragma clang loop unroll(full)
      for (int column = 0; column < kSide + kPixels - 1; ++column) {
        columns[column] = Op::kIdentity;
        for (int row = 0; row < kSide; ++row) {
          columns[column] = Op::combine(
              columns[column], load(source + row * span.rows.step + column * span.columns.step));
        }
      }
#pragma clang loop unroll(full)
      for (int i = 0; i < kPixels; ++i) {
        Vec total = columns[i];
        for (int column = 1; column < kSide; ++column)
          total = Op::combine(total, columns[i + column]);
        store_first(target + i * span.channels, Op::finish(total, 1.0F / (kSide * kSide)), left);
      }
    }
  }
  return pixel;
}

// Vectors that are reduced side by side: the channels of one window, or the same ones of several.
struct Group {
  int input_step;
  int output_step;
  int lanes;  // To store, of each.
};

template <typename Op, int kVectors>
[[gnu::always_inline]] inline void reduce_group(const Span& span, Group group, Vec share,
                                                const float* x, float* y) {
  std::array<Vec, kVectors> totals;
  totals.fill(Op::kIdentity);
  for (int plane = 0; plane < span.planes.count; ++plane) {
    for (int row = 0; row < span.rows.count; ++row) {
      const float* tap = x + plane * span.planes.step + row * span.rows.step;
      std::array<Vec, kVectors> parts = totals;
      if (Op::kRounds) parts.fill(Op::kIdentity);
#pragma clang loop unroll(disable)
      for (int left = span.columns.count; left > 0; --left, tap += span.columns.step) {
        for (int v = 0; v < kVectors; ++v) {
          parts[v] = Op::combine(parts[v], load(tap + v * group.input_step));
        }
      }
      for (int v = 0; v < kVectors; ++v) {
        totals[v] = Op::kRounds ? Op::combine(totals[v], parts[v]) : parts[v];
      }
    }
  }
  for (int v = 0; v < kVectors; ++v) {
    store_first(y + v * group.output_step, Op::finish(totals[v], share), group.lanes);
  }
}

template <typename Op>
void reduce_any(const Span span, const float* x, float* y) {
  constexpr int kWide = 4;
  const Vec share = share_of_each_tap(span);
  const int wide_channels = span.channels - span.channels % (kWide * kLanes);
  for (int pixel = 0; pixel < span.pixels && wide_channels > 0; ++pixel) {
    constexpr Group kChannels{kLanes, kLanes, kLanes};
    const float* source = x + pixel * span.pixel_step;
    float* target = y + pixel * span.channels;
    int c = 0;
    for (; c <= wide_channels - 2 * kWide * kLanes; c += 2 * kWide * kLanes) {
      reduce_group<Op, 2 * kWide>(span, kChannels, share, source + c, target + c);
    }
    if (c < wide_channels) reduce_group<Op, kWide>(span, kChannels, share, source + c, target + c);
  }
  for (int c = wide_channels; c < span.channels; c += kLanes) {
    const Group group{span.pixel_step, span.channels, span.channels - c};
    for (int pixel = 0; pixel < span.pixels;) {
      const float* source = x + pixel * span.pixel_step + c;
      float* target = y + pixel * span.channels + c;
      if (span.pixels - pixel >= kWide) {
        reduce_group<Op, kWide>(span, group, share, source, target);
        pixel += kWide;
      } else {
        reduce_group<Op, 1>(span, group, share, source, target);
        ++pixel;
      }
    }
  }
}

template <typename Op>
void reduce_run(const Span& span, const float* x, float* y) {
  const int side =
      span.planes.count == 1 && span.rows.count == span.columns.count ? span.rows.count : 0;
  if (side == 2) {
    reduce_squares<Op, 2, 1>(span, 0, x, y);
  } else if (side == 3) {
    const bool overlap = span.pixel_step == span.columns.step;
    reduce_squares<Op, 3, 1>(span, overlap ? reduce_squares<Op, 3, 2>(span, 0, x, y) : 0, x, y);
  } else {
    reduce_any<Op>(span, x, y);
  }
}

Tensor reduce_windows(const Window& window, const Tensor& x, xnn::Pooling kind) {
  Tensor y = Tensor::uninitialized(DType::kFloat32, window.output_shape(window.channels));
  if (y.size() == 0 || xnn::try_pooling(kind, window, x, y)) return y;
  const auto reduce = kind == xnn::Pooling::kMax ? reduce_run<Max> : reduce_run<Mean>;
  for_each_span(window, Split::kRows, [&](const Span& span) {
    reduce(span, x.data() + span.input, y.mutable_data() + span.output);
  });
  return y;
}

void spread_run(const Span span, const float* dy, float* dx) {
  const float share = share_of_each_tap(span);
  for (int plane = 0; plane < span.planes.count; ++plane) {
    for (int row = 0; row < span.rows.count; ++row) {
      for (int column = 0; column < span.columns.count; ++column) {
        float* tap =
            dx + plane * span.planes.step + row * span.rows.step + column * span.columns.step;
        for (int pixel = 0; pixel < span.pixels; ++pixel) {
          add_scaled(tap + pixel * span.pixel_step, dy + pixel * span.channels, share,
                     span.channels);
        }
      }
    }
  }
}

}  // namespace

Tensor window_maxima(const Window& window, const Tensor& x) {
  return reduce_windows(window, x, xnn::Pooling::kMax);
}

Tensor window_means(const Window& window, const Tensor& x) {
  return reduce_windows(window, x, xnn::Pooling::kAverage);
}

Tensor spread_over_windows(const Window& window, const Tensor& dy) {
  Tensor dx = Tensor::zeros(DType::kFloat32, window.input_shape());
  if (dx.size() == 0 || dy.size() == 0) return dx;
  for_each_span(window, Split::kImages, [&](const Span& span) {
    spread_run(span, dy.data() + span.output, dx.mutable_data() + span.input);
  });
  return dx;
}

}  // namespace wasmgrad
