#include "kernels/pooling/winners.h"

#include <limits>
#include <type_traits>

#include "core/parallel.h"
#include "kernels/pooling/overlap.h"
#include "kernels/pooling/spans.h"
#include "ops/accumulator.h"
#include "ops/cast.h"
#include "simd/vec.h"

namespace wasmgrad {
namespace {

// The pointers serve float32 too, which has the same size.
struct Search {
  const int32_t* x;
  const int32_t* filter;
  int32_t* values;
  int32_t* positions;
  int filter_row_size;
  Operand operand;
  bool last_wins;
  IVec lowest;
};

Vec plus(Vec a, Vec b) { return a + b; }
IVec plus(IVec a, IVec b) {
  return std::bit_cast<IVec>(std::bit_cast<UVec>(a) + std::bit_cast<UVec>(b));
}

// The offset of the last tap of the first window. For windows without taps it means nothing.
int last_tap(const Span& span) {
  int offset = span.input;
  for (const Taps& taps : {span.planes, span.rows, span.columns}) {
    if (taps.count > 0) offset += (taps.count - 1) * taps.step;
  }
  return offset;
}

// The search compares with >=, so that even the lowest value can win. A tie therefore goes to the
// tap that is visited last, and for the first tap to win, the window is walked backwards.
Span in_walking_order(Span span, bool last_wins) {
  if (last_wins || span.taps() == 0) return span;
  span.input = last_tap(span);
  for (Taps* taps : {&span.planes, &span.rows, &span.columns}) taps->step = -taps->step;
  return span;
}

template <typename V, bool kFiltered>
void search_run(const Search search, const Span& given) {
  const Span span = in_walking_order(given, search.last_wins);
  // Dilation is always 2-D, so its filter is always walked backwards.
  const int last_in_filter = kFiltered ? (span.first_tap + span.columns.count - 1) * span.channels +
                                             (span.rows.count - 1) * search.filter_row_size
                                       : 0;
  const int last_visited = last_tap(span);
  for (int pixel = 0; pixel < span.pixels; ++pixel) {
    for (int c = 0; c < span.channels; c += kLanes) {
      V best = std::bit_cast<V>(search.lowest);
      IVec winner = -1;
      for (int plane = 0; plane < span.planes.count; ++plane) {
        for (int row = 0; row < span.rows.count; ++row) {
          const int start = span.input + pixel * span.pixel_step + c + plane * span.planes.step +
                            row * span.rows.step;
#pragma clang loop unroll(disable)
          for (int column = 0; column < span.columns.count; ++column) {
            int position = start + column * span.columns.step;
            V value = load<V>(search.x + position);
            IVec leads = 0;
            if constexpr (kFiltered) {
              const int tap =
                  last_in_filter - row * search.filter_row_size - column * span.channels + c;
              value = plus(value, load<V>(search.filter + tap));
              if (search.operand == Operand::kFilter) position = tap;
              if constexpr (std::is_same_v<V, Vec>) leads = is_nan(value);
            }
            leads |= value >= best;
            if constexpr (std::is_same_v<V, Vec> && !kFiltered) {
              best = at_least(best, value);
            } else {
              best = select(leads, value, best);
            }
            winner = select(leads, IVec(position), winner);
          }
        }
      }
      if constexpr (std::is_same_v<V, Vec> && !kFiltered) {
        // If no tap has won, all are NaN, and they count as a tie.
        const IVec is_all_nan = span.taps() > 0 ? winner < 0 : IVec(0);
        best = select(is_all_nan, Vec(kNaN), best);
        winner = select(is_all_nan, IVec(last_visited + pixel * span.pixel_step + c), winner);
      }
      const int output = span.output + pixel * span.channels + c;
      store_first(search.values + output, std::bit_cast<IVec>(best), span.channels - c);
      store_first(search.positions + output, winner + (IVec{0, 1, 2, 3} & (winner >= 0)),
                  span.channels - c);
    }
  }
}

IVec lowest_of(DType dtype) {
  if (dtype == DType::kFloat32) return bits_of(-kInfinity);
  return dtype == DType::kBool ? 0 : std::numeric_limits<int32_t>::min();
}

}  // namespace

Winners find_winners(const Window& window, const Tensor& x, const Tensor& filter, Operand operand) {
  const bool floats = x.dtype() == DType::kFloat32;
  const Tensor wide = floats ? x : cast(x, DType::kInt32);
  const Shape shape = window.output_shape(window.channels);
  const Tensor values = Tensor::uninitialized(wide.dtype(), shape);
  const Tensor positions = Tensor::uninitialized(DType::kInt32, shape);
  if (values.size() > 0) {
    const Search search{.x = wide.data<int32_t>(),
                        .filter = filter ? filter.data<int32_t>() : nullptr,
                        .values = values.mutable_data<int32_t>(),
                        .positions = positions.mutable_data<int32_t>(),
                        .filter_row_size = filter ? filter.shape().product(1) : 0,
                        .operand = operand,
                        .last_wins = window.spatial_rank == 3,
                        .lowest = lowest_of(x.dtype())};
    const auto pooling = floats ? search_run<Vec, false> : search_run<IVec, false>;
    const auto dilation = floats ? search_run<Vec, true> : search_run<IVec, true>;
    const auto loop = filter ? dilation : pooling;
    for_each_span(window, Split::kRows, [&](const Span& span) { loop(search, span); });
  }
  const int64_t max_wins =
      operand == Operand::kInput ? windows_per_element(window) : shape.product(0, shape.size() - 1);
  return {cast(values, x.dtype()), positions, operand, max_wins};
}

Tensor gather_winners(const Winners& winners, const Tensor& values) {
  const Tensor& positions = winners.positions;
  Tensor y = Tensor::uninitialized(DType::kFloat32, positions.shape());
  parallel_for(y.size(), 2, [&](int begin, int end) {
    const int32_t* at = positions.data<int32_t>();
    const float* source = values.data();
    float* target = y.mutable_data();
    for (int i = begin; i < end; ++i) target[i] = at[i] < 0 ? 0 : source[at[i]];
  });
  return y;
}

Tensor add_to_winners(const Winners& winners, const Tensor& dy, const Shape& shape) {
  if (dy.size() == 0) return Tensor::zeros(DType::kFloat32, shape);
  // Threads can take whole images, unless these add into one filter.
  const int parts = winners.operand == Operand::kInput ? dy.dim(0) : 1;
  const int part_size = dy.size() / parts;
  return accumulate(shape, winners.max_wins, [&](auto* sums) {
    parallel_for(parts, int64_t{2} * part_size, [&](int begin, int end) {
      const int32_t* at = winners.positions.data<int32_t>();
      const float* source = dy.data();
      for (int i = begin * part_size, last = end * part_size; i < last; ++i) {
        if (at[i] >= 0) sums[at[i]] += source[i];
      }
    });
  });
}

}  // namespace wasmgrad
