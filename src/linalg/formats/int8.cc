// int8 codes, with a float32 scale and offset for each column, and a bfloat16 scale for each group
// of a row. Either axis may turn out to hold the outputs of a product, so both have scales.
// docs/quantize.md says how they are chosen.
#include <algorithm>
#include <cmath>

#include "core/buffer.h"
#include "core/parallel.h"
#include "linalg/formats/formats.h"
#include "linalg/formats/loops.h"
#include "simd/math.h"

namespace wasmgrad::formats {
namespace {

constexpr float kMaxCode = 127;
// No scale lies between zero and this, so a scale and its reciprocal are normal numbers.
constexpr float kMinScale = 0x1p-100F;
// Codes are decoded from the upper half of a lane. The stored scales of the groups undo that.
constexpr float kCodeUnit = 0x1p-16F;
// The columns come first if that lowers the mean logarithm of the steps by more than this.
constexpr float kMinGain = 0.05F;
// A column of one sign is centred if its magnitudes are within this ratio. No element then lies
// farther from the centre than from zero.
constexpr float kMaxRatioToCentre = 3;

// After the header come the columns' scales and their offsets, each padded to whole groups, then
// the groups' scales, and the codes.
class Reader {
 public:
  using Code = int8_t;
  static constexpr bool kIsScaled = true;

  explicit Reader(const Compact& matrix)
      : width(matrix.width),
        groups(ceil_div(width, kColumnGroup)),
        of_columns(reinterpret_cast<float*>(const_cast<std::byte*>(matrix.data()))),
        offsets(of_columns + groups * kColumnGroup),
        of_groups(reinterpret_cast<uint16_t*>(offsets + groups * kColumnGroup)),
        all_codes(reinterpret_cast<Code*>(of_groups + matrix.rows * groups)) {}

  static uint64_t bytes(int rows, int width) {
    const uint64_t groups = ceil_div(width, kColumnGroup);
    return groups * kColumnGroup * 2 * sizeof(float) + rows * (groups * sizeof(uint16_t) + width);
  }

  Code* codes(int row) const { return all_codes + row * width; }
  static Octet decode(const Code* codes) {
    const HalfVec x = load_bytes(codes);
    return {to_float(first_as_upper(x)), to_float(last_as_upper(x))};
  }
  Vec group_scale(int row, int group) const {
    const auto bits = static_cast<int16_t>(of_groups[row * groups + group]);
    return from_bits(first_as_upper(HalfVec(bits)));
  }
  Octet group_scales(int row, int group) const {
    const auto x = load<HalfVec>(of_groups + row * groups + group);
    return {from_bits(first_as_upper(x)), from_bits(last_as_upper(x))};
  }
  Vec column_scales(int column) const { return load(of_columns + column); }
  Vec column_offsets(int column) const { return load(offsets + column); }

  const int width;
  const int groups;
  float* const of_columns;
  float* const offsets;
  uint16_t* const of_groups;
  Code* const all_codes;
};

float largest_lane(Vec x) { return std::max(std::max(x[0], x[1]), std::max(x[2], x[3])); }

[[gnu::noinline]] float log_of_ratio(float a, float b) {
  const Vec logs = log(Vec{a, b, 1, 1});
  return logs[0] - logs[1];
}

// The columns under one group. A column's scale and a group's must together cover each element, and
// there are two ways to choose them:
//
//   Groups first:  a group's scale follows its largest magnitude, as in ggml's Q8_0. Each column's
//                  scale is then the least that covers its elements.
//   Columns first: the reverse.
//
// One pass over the groups weighs the two, and a second encodes them.
class Strip {
 public:
  Strip() = default;
  Strip(const float* lows, const float* highs, int count) : count_(count) {
    Vec largest = kMinScale;
#pragma nounroll
    for (int j = 0; j < kColumnGroup; j += kLanes) {
      const Vec low = load(lows + j);
      const Vec high = load(highs + j);
      const IVec is_narrow = (high <= low * kMaxRatioToCentre) | (low >= high * kMaxRatioToCentre);
      const Vec offset = keep(is_narrow, (low + high) / 2);
      const Vec extent = at_least(high - offset, offset - low);
      store(offsets_ + j, offset);
      store(extents_ + j, extent);
      store(divisors_ + j, at_least(extent, kMinScale));
      store(after_groups_ + j, Vec(kMinScale));
      largest = at_least(largest, extent);
    }
    largest_extent_ = largest_lane(largest);
  }

  void weigh_group(const float* values) {
    Vec largest = 0;
#pragma nounroll
    for (int j = 0; j < count_; j += kLanes) largest = at_least(largest, abs(centred(values, j)));
    if (!any(largest > 0)) return;
    const float scale = std::max(largest_lane(largest) / largest_extent_, kMinScale);
#pragma nounroll
    for (int j = 0; j < count_; j += kLanes) {
      store(after_groups_ + j, at_least(load(after_groups_ + j), abs(centred(values, j)) / scale));
    }
    group_loss_ += log_of_ratio(group_scale(values), scale);
    ++used_groups_;
  }

  // Writes the scales and the offsets of a whole group of columns.
  void choose_scales(float* scales, float* offsets) {
    // If the columns come first, they get finer steps, and the groups get coarser ones.
    double column_gain = 0;
#pragma clang loop unroll(disable) vectorize(disable)
    for (int j = 0; j < count_; ++j) column_gain += log_of_ratio(after_groups_[j], divisors_[j]);
    const auto used_columns =
        std::count_if(extents_, extents_ + count_, [](float x) { return x > 0; });
    const bool columns_come_first =
        used_groups_ > 0 && column_gain / used_columns - group_loss_ / used_groups_ > kMinGain;
    if (!columns_come_first) std::ranges::copy(after_groups_, divisors_);
    std::ranges::copy(offsets_, offsets);
#pragma nounroll
    for (int j = 0; j < kColumnGroup; j += kLanes) {
      store(scales + j, keep(load(extents_ + j) > 0, load(divisors_ + j) / kMaxCode));
    }
  }

  // Returns the group's scale as it is stored.
  uint16_t encode_group(const float* values, int8_t* codes) const {
    // Rounded up, so that no code is above kMaxCode.
    const uint32_t bits = (std::bit_cast<uint32_t>(group_scale(values)) + 0xffff) & 0xffff0000;
    const float scale = std::bit_cast<float>(bits);
    IVec any_code = 0;
#pragma nounroll
    for (int j = 0; j < count_; j += kLanes) {
      const Vec code =
          round_half_to_even(centred(values, j) / load(divisors_ + j) * (kMaxCode / scale));
      store_narrowed(codes + j, to_int(code), count_ - j);
      any_code |= code != 0;
    }
    // A tiny scale would make a product with a group of zeros slow, by subnormal numbers.
    return any(any_code) ? std::bit_cast<uint32_t>(scale * kCodeUnit) >> 16 : 0;
  }

 private:
  // The lanes past the last column are zero.
  Vec centred(const float* values, int j) const {
    return keep(first_lanes(count_ - j), load(values + j) - load(offsets_ + j));
  }

  // The least that covers the group, given the columns' divisors.
  [[gnu::noinline]] float group_scale(const float* values) const {
    Vec largest = kMinScale;
#pragma nounroll
    for (int j = 0; j < count_; j += kLanes) {
      largest = at_least(largest, abs(centred(values, j)) / load(divisors_ + j));
    }
    return largest_lane(largest);
  }

  float offsets_[kColumnGroup];
  // Of each column, the largest distance from its offset.
  float extents_[kColumnGroup];
  // The columns' scales, times kMaxCode. Until the choice, they are as if the columns came first.
  float divisors_[kColumnGroup];
  // The same, if the groups come first.
  float after_groups_[kColumnGroup];
  float largest_extent_;
  int count_;
  int used_groups_ = 0;
  double group_loss_ = 0;
};

void encode(Compact& matrix, const float* values, const float* lows, const float* highs) {
  // This many neighbouring strips are read together, as one run of memory in each row.
  constexpr int kStripsAtOnce = 8;
  const Reader target(matrix);
  const int64_t cycles = int64_t{matrix.rows} * kStripsAtOnce * kColumnGroup * 6;
  parallel_for(ceil_div(target.groups, kStripsAtOnce), cycles, [&](int begin, int end) {
    for (int first = begin * kStripsAtOnce; first < end * kStripsAtOnce; first += kStripsAtOnce) {
      const int count = std::min(kStripsAtOnce, target.groups - first);
      const auto column_of = [&](int strip) { return (first + strip) * kColumnGroup; };
      Strip strips[kStripsAtOnce];
      for (int s = 0; s < count; ++s) {
        strips[s] = {lows + column_of(s), highs + column_of(s),
                     std::min(kColumnGroup, matrix.width - column_of(s))};
      }
      for (int row = 0; row < matrix.rows; ++row) {
        const float* from = values + row * matrix.width;
        for (int s = 0; s < count; ++s) strips[s].weigh_group(from + column_of(s));
      }
      for (int s = 0; s < count; ++s) {
        strips[s].choose_scales(target.of_columns + column_of(s), target.offsets + column_of(s));
      }
      for (int row = 0; row < matrix.rows; ++row) {
        const float* from = values + row * matrix.width;
        for (int s = 0; s < count; ++s) {
          target.of_groups[row * target.groups + first + s] =
              strips[s].encode_group(from + column_of(s), target.codes(row) + column_of(s));
        }
      }
    }
  });
}

}  // namespace

const Format int8 = {.name = "int8",
                     .limit = 0x1p127F,
                     .bytes = Reader::bytes,
                     .encode = encode,
                     .widen = widen<Reader>,
                     .add_product = add_product<Reader>,
                     .add_transposed_product = add_transposed_product<Reader>};

}  // namespace wasmgrad::formats
