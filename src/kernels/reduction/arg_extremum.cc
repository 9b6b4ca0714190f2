// ArgMax and ArgMin. They give the first of equal elements and skip NaN; a line of NaNs gives 0.
#include <algorithm>
#include <array>
#include <limits>
#include <type_traits>

#include "core/kernel.h"
#include "ops/cast.h"
#include "ops/lines.h"
#include "simd/fold_row.h"
#include "simd/vec.h"

namespace wasmgrad {
namespace {

// Rows up to this length are searched four at a time.
constexpr int kMaxShortRow = 24;

// Finds the largest element of each line. V is Vec or IVec.
template <typename V>
class Search {
 public:
  // To find the smallest, the order is reversed by flipping a float's sign, or an integer's bits.
  Search(const Tensor& x, const Tensor& y, const Lines& lines, bool smallest)
      : x_(x.data<int32_t>()),
        y_(y.mutable_data<int32_t>()),
        lines_(lines),
        flip_(smallest ? (kIsFloat ? std::numeric_limits<int32_t>::min() : -1) : 0) {}

  void run() const {
    if (lines_.inner > 1) {
      return for_each_strip(lines_.outer, lines_.inner, lines_.length,
                            [this](const Strip& strip) { columns(strip); });
    }
    parallel_for(lines_.outer, lines_.length / 2 + 4, [this](int begin, int end) {
      if (lines_.length <= kMaxShortRow) return short_rows(begin, end);
      for (int row = begin; row < end; ++row) y_[row] = long_row(x_ + row * lines_.length);
    });
  }

 private:
  static constexpr bool kIsFloat = std::is_same_v<V, Vec>;

  // The largest element so far in each of four lines.
  struct Largest {
    V value;
    IVec index;

    void update(V x, IVec at) {
      IVec wins = ~(x <= value);
      if constexpr (kIsFloat) wins &= ~is_nan(x);
      value = select(wins, x, value);
      index = select(wins, at, index);
    }
  };

  V ordered(IVec bits) const { return std::bit_cast<V>(bits ^ flip_); }
  V read(const int32_t* x) const { return ordered(load<IVec>(x)); }

  // Skips a NaN in x.
  static V larger(V best, V x) {
    if constexpr (kIsFloat) return at_least(best, x);
    return __builtin_elementwise_max(best, x);
  }

  void columns(const Strip& strip) const {
    const auto [outer, length, inner] = lines_;
    const int32_t* x = x_ + strip.plane * length * inner + strip.column;
    const int vectors = ceil_div(strip.width, kLanes);
    std::array<Largest, Strip::kMaxWidth / kLanes> largest;
#pragma clang loop unroll(disable)
    for (int v = 0; v < vectors; ++v) largest[v] = {read(x + v * kLanes), 0};
    for (int row = 1; row < length; ++row) {
#pragma clang loop unroll(disable)
      for (int v = 0; v < vectors; ++v) largest[v].update(read(x + row * inner + v * kLanes), row);
    }
    int32_t* y = y_ + strip.plane * inner + strip.column;
#pragma clang loop unroll(disable)
    for (int v = 0; v < vectors; ++v) {
      store_first(y + v * kLanes, largest[v].index, strip.width - v * kLanes);
    }
  }

  // Searches four rows at a time, each in a lane of its own.
  void short_rows(int begin, int end) const {
    const int length = lines_.length;
    for (int row = begin; row < end; row += kLanes) {
      const int32_t* x0 = x_ + row * length;
      const int32_t* x1 = row + 1 < end ? x0 + length : x0;
      const int32_t* x2 = row + 2 < end ? x1 + length : x0;
      const int32_t* x3 = row + 3 < end ? x2 + length : x0;
      Largest largest{ordered({*x0, *x1, *x2, *x3}), 0};
#pragma clang loop unroll(disable)
      for (int i = 1; i < length; ++i) largest.update(ordered({x0[i], x1[i], x2[i], x3[i]}), i);
      store_first(y_ + row, largest.index, end - row);
    }
  }

  // Finds the largest value, and then its place. The last vectors overlap the ones before.
  int long_row(const int32_t* x) const {
    constexpr int kWide = 4 * kLanes;
    const int length = lines_.length;
    std::array<V, 4> best;
    best.fill(kIsFloat ? std::bit_cast<V>(Vec(-kInfinity)) : read(x));
#pragma clang loop unroll(disable)
    for (int i = 0; i < length; i += kWide) {
      const int32_t* block = x + std::min(i, length - kWide);
#pragma clang loop unroll(full)
      for (int v = 0; v < 4; ++v) best[v] = larger(best[v], read(block + v * kLanes));
    }
    const V top = fold_lanes(larger(larger(best[0], best[1]), larger(best[2], best[3])),
                             [](V a, V b) { return larger(a, b); });
#pragma clang loop unroll(disable)
    for (int i = 0; i < length; i += 2 * kLanes) {
      const int first = std::min(i, length - 2 * kLanes);
      const unsigned found = mask_bits(read(x + first) == top, read(x + first + kLanes) == top);
      if (found != 0) return first + std::countr_zero(found);
    }
    return 0;
  }

  const int32_t* x_;
  int32_t* y_;
  Lines lines_;
  int32_t flip_;
};

Tensor arg_extremum(const Call& call, bool smallest) {
  const Tensor x = cast(call.input(0), promote(call.input(0).dtype(), DType::kInt32));
  const int axis = normalize_axis(call.attribute("axis").integer_or(0), x.rank());
  Shape shape = x.shape();
  shape.erase(axis);
  require(x.dim(axis) > 0 || shape.product() == 0, "axis {} of shape {} has no element to choose",
          axis, x.shape());
  Tensor y = Tensor::uninitialized(DType::kInt32, shape);
  if (y.size() == 0) return y;
  const Lines lines = Lines::along(x.shape(), axis);
  if (x.dtype() == DType::kFloat32) {
    Search<Vec>(x, y, lines, smallest).run();
  } else {
    Search<IVec>(x, y, lines, smallest).run();
  }
  return y;
}

Tensor arg_max(const Call& call) { return arg_extremum(call, false); }
Tensor arg_min(const Call& call) { return arg_extremum(call, true); }

constexpr Kernel kKernels[] = {
    {"ArgMax", {{"x", kRealOrBool}}, {"axis"}, arg_max},
    {"ArgMin", {{"x", kRealOrBool}}, {"axis"}, arg_min},
};
const Registration registration(kKernels);

}  // namespace
}  // namespace wasmgrad
