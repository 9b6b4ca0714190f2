#include "kernels/pooling/reduce.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "kernels/pooling/overlap.h"
#include "kernels/pooling/spans.h"
#include "ops/accumulator.h"
#include "ops/finite.h"
#include "ops/mean.h"
#include "ops/mean_overflow.h"
#include "simd/vec.h"
#include "simd/wide.h"

namespace wasmgrad {
namespace {

struct Max {
  static constexpr bool kIsLongSum = false;
  static constexpr float kIdentity = -kInfinity;
  static Vec combine(Vec total, Vec x) { return at_least(total, x); }
  static Vec finish(Vec total, Vec) { return total; }
};

struct Mean {
  static constexpr bool kIsLongSum = false;
  static constexpr float kIdentity = -0.0F;
  static Vec combine(Vec total, Vec x) { return total + x; }
  static Vec finish(Vec total, Vec share) { return total * share; }
};

// For more than kMaxFloatTerms taps. Pieces of the window are summed as floats, and the pieces'
// sums as doubles.
struct LongMean : Mean {
  static constexpr bool kIsLongSum = true;
};

struct DoubleSum {
  Wide low = 0;
  Wide high = 0;

  void add(Vec x) {
    low += widen_low(x);
    high += widen_high(x);
  }
  Vec rounded() const { return narrow(low, high); }
};

float share_of_each_tap(const Span& span) {
  return span.taps() == 0 ? 0 : 1 / static_cast<float>(span.taps());
}

// With a stride of 1, the pixels of a span read consecutive elements, as the channels of one wide
// pixel would. Treating them as that fills every vector, however few the channels are.
Span flattened(Span span) {
  if (span.pixel_step == span.channels) span.channels *= std::exchange(span.pixels, 1);
  return span;
}

// Windows of kSide by kSide, unrolled. With kPixels above 1, each begins kStride columns after the
// last, and they share the columns' totals. Returns the first pixel that is left.
template <typename Op, int kSide, int kPixels = 1, int kStride = 1>
int reduce_squares(const Span span, int pixel, const float* x, float* y) {
  constexpr int kColumns = kSide + (kPixels - 1) * kStride;
  for (; pixel <= span.pixels - kPixels; pixel += kPixels) {
    const float* source = x + pixel * span.pixel_step;
    float* target = y + pixel * span.channels;
#pragma clang loop unroll(disable)
    for (int left = span.channels; left > 0; left -= kLanes, source += kLanes, target += kLanes) {
      std::array<Vec, kColumns> columns;
#pragma clang loop unroll(full)
      for (int column = 0; column < kColumns; ++column) {
        columns[column] = Op::kIdentity;
        for (int row = 0; row < kSide; ++row) {
          columns[column] = Op::combine(
              columns[column], load(source + row * span.rows.step + column * span.columns.step));
        }
      }
#pragma clang loop unroll(full)
      for (int i = 0; i < kPixels; ++i) {
        Vec total = columns[i * kStride];
        for (int column = 1; column < kSide; ++column)
          total = Op::combine(total, columns[i * kStride + column]);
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
  int lanes;  // How many lanes of each vector are stored.
};

template <typename Op, int kVectors>
[[gnu::always_inline]] inline void reduce_group(const Span& span, Group group, Vec share,
                                                const float* x, float* y) {
  std::array<Vec, kVectors> totals;
  totals.fill(Op::kIdentity);
  std::array<DoubleSum, Op::kIsLongSum ? kVectors : 0> long_sums;
  int room = kMaxFloatTerms;
  for (int plane = 0; plane < span.planes.count; ++plane) {
    for (int row = 0; row < span.rows.count; ++row) {
      const float* tap = x + plane * span.planes.step + row * span.rows.step;
      for (int left = span.columns.count; left > 0;) {
        const int piece = Op::kIsLongSum ? std::min(left, room) : left;
#pragma clang loop unroll(disable)
        for (int i = 0; i < piece; ++i, tap += span.columns.step) {
          for (int v = 0; v < kVectors; ++v) {
            totals[v] = Op::combine(totals[v], load(tap + v * group.input_step));
          }
        }
        left -= piece;
        room -= piece;
        if (!Op::kIsLongSum || room > 0) continue;
        for (int v = 0; v < kVectors; ++v) long_sums[v].add(std::exchange(totals[v], 0));
        room = kMaxFloatTerms;
      }
    }
  }
  for (int v = 0; v < kVectors; ++v) {
    if constexpr (Op::kIsLongSum) totals[v] += long_sums[v].rounded();
    store_first(y + v * group.output_step, Op::finish(totals[v], share), group.lanes);
  }
}

// Blocks of channels go window by window, and the channels that are left go several windows at
// once.
template <typename Op>
void reduce_any(Span span, const float* x, float* y) {
  constexpr int kVectors = 4;
  constexpr int kBlock = kVectors * kLanes;
  // The innermost loop should be a long one.
  if (span.columns.count == 1) std::swap(span.rows, span.columns);
  if (span.rows.step == span.columns.count * int64_t{span.columns.step}) {
    span.columns.count *= std::exchange(span.rows.count, 1);
  }
  const Vec share = share_of_each_tap(span);
  // With too few windows for that, one more block takes those channels, and some others again.
  const bool overlaps = span.pixels < kVectors && span.channels > kBlock;
  const int in_blocks = overlaps ? span.channels : span.channels - span.channels % kBlock;
  for (int pixel = 0; pixel < span.pixels && in_blocks > 0; ++pixel) {
    constexpr Group kChannels{.input_step = kLanes, .output_step = kLanes, .lanes = kLanes};
    const float* source = x + pixel * span.pixel_step;
    float* target = y + pixel * span.channels;
    int c = 0;
    for (; !Op::kIsLongSum && c <= in_blocks - 2 * kBlock; c += 2 * kBlock) {
      reduce_group<Op, 2 * kVectors>(span, kChannels, share, source + c, target + c);
    }
    for (; c < in_blocks; c += kBlock) {
      const int first = std::min(c, in_blocks - kBlock);
      reduce_group<Op, kVectors>(span, kChannels, share, source + first, target + first);
    }
  }
  for (int c = in_blocks; c < span.channels; c += kLanes) {
    const Group group{span.pixel_step, span.channels, span.channels - c};
    for (int pixel = 0; pixel < span.pixels;) {
      const float* source = x + pixel * span.pixel_step + c;
      float* target = y + pixel * span.channels + c;
      if (span.pixels - pixel >= kVectors) {
        reduce_group<Op, kVectors>(span, group, share, source, target);
        pixel += kVectors;
      } else {
        reduce_group<Op, 1>(span, group, share, source, target);
        ++pixel;
      }
    }
  }
}

template <typename Op>
void reduce_span(const Span& span, const float* x, float* y) {
  const int side =
      span.planes.count == 1 && span.rows.count == span.columns.count ? span.rows.count : 0;
  if (side == 2) {
    reduce_squares<Op, 2>(flattened(span), 0, x, y);
  } else if (side != 3) {
    reduce_any<Op>(flattened(span), x, y);
  } else if (span.pixel_step == span.columns.step && span.channels % kLanes == 0) {
    reduce_squares<Op, 3>(span, reduce_squares<Op, 3, 2>(span, 0, x, y), x, y);
  } else if (span.pixel_step == 2 * span.columns.step) {
    reduce_squares<Op, 3>(span, reduce_squares<Op, 3, 2, 2>(span, 0, x, y), x, y);
  } else {
    reduce_squares<Op, 3>(flattened(span), 0, x, y);
  }
}

bool holds_only_nan(const Span& span, const float* x) {
  for (int plane = 0; plane < span.planes.count; ++plane) {
    for (int row = 0; row < span.rows.count; ++row) {
      const float* taps = x + plane * span.planes.step + row * span.rows.step;
      for (int column = 0; column < span.columns.count; ++column) {
        if (!std::isnan(taps[column * span.columns.step])) return false;
      }
    }
  }
  return span.taps() > 0;
}

// The quick loops give -infinity for a window of only NaN. That is looked for here, while the
// span's results are still in the cache.
void maximize_span(const Span& span, const float* x, float* y) {
  reduce_span<Max>(span, x, y);
  if (has_finite_sum(y, span.pixels * span.channels)) return;
  for (int pixel = 0; pixel < span.pixels; ++pixel, x += span.pixel_step, y += span.channels) {
    for (int c = 0; c < span.channels; ++c) {
      if (holds_only_nan(span, x + c)) y[c] = kNaN;
    }
  }
}

void average_span(const Span& span, const float* x, float* y) {
  if (span.taps() <= kMaxFloatTerms) return reduce_span<Mean>(span, x, y);
  reduce_any<LongMean>(flattened(span), x, y);
}

using SpanReducer = void (*)(const Span& span, const float* x, float* y);

Tensor reduce_windows(const Window& window, const Tensor& x, SpanReducer reduce) {
  const Shape shape = window.output_shape(window.channels);
  if (checked_size(shape) == 0) return Tensor::uninitialized(DType::kFloat32, shape);
  if (const auto passes = separate(window)) {
    return reduce_windows(passes->rows, reduce_windows(passes->columns, x, reduce), reduce);
  }
  Tensor y = Tensor::uninitialized(DType::kFloat32, shape);
  for_each_span(window, Split::kRows, [&](const Span& span) {
    reduce(span, x.data() + span.input, y.mutable_data() + span.output);
  });
  return y;
}

// Whether the one window along an axis holds exactly its input.
bool is_whole(const WindowAxis& axis) {
  return axis.output == 1 && axis.taps == axis.input && axis.dilation == 1 && axis.pad_before == 0;
}

template <typename Sum>
void spread_span(const Span span, const float* dy, Sum* dx) {
  const float share = share_of_each_tap(span);
  for (int plane = 0; plane < span.planes.count; ++plane) {
    for (int row = 0; row < span.rows.count; ++row) {
      for (int column = 0; column < span.columns.count; ++column) {
        Sum* tap =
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
  return reduce_windows(window, x, maximize_span);
}

Tensor window_means(const Window& window, const Tensor& x) {
  // Global pooling is a mean along the image's axes. That reads memory in order, whereas a window
  // reads a few channels of every pixel, and then comes back for the next few.
  if (is_whole(window.depth) && is_whole(window.height) && is_whole(window.width)) {
    const Shape pixels{window.batch, window.taps(), window.channels};
    return mean_of_floats(x.reshaped(pixels), ReductionPlan(pixels, {1}, false))
        .reshaped(window.output_shape(window.channels));
  }
  return without_overflow(
      x, [&](const Tensor& values) { return reduce_windows(window, values, average_span); });
}

Tensor spread_over_windows(const Window& window, const Tensor& dy) {
  const Shape shape = window.input_shape();
  if (shape.product() == 0 || dy.size() == 0) return Tensor::zeros(DType::kFloat32, shape);
  if (const auto passes = separate(window)) {
    return spread_over_windows(passes->columns, spread_over_windows(passes->rows, dy));
  }
  return accumulate(shape, windows_per_element(window), [&](auto* dx) {
    for_each_span(window, Split::kImages, [&](const Span& span) {
      spread_span(flattened(span), dy.data() + span.output, dx + span.input);
    });
  });
}

}  // namespace wasmgrad
