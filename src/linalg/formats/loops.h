// The loops that read a compact matrix, for any format. An element is the product of its code, the
// scale of its group of kColumnGroup elements in a row, and the scale of its column, plus the
// offset of its column. A Reader is made from a Compact, and has:
//
//   Code                              the type that is stored for each element
//   codes(row)                        a pointer to a row's codes
//   decode(codes)                     eight of them, as an Octet
//   kIsScaled                         whether there are scales and offsets, and so these:
//   group_scale(row, group)           in every lane
//   group_scales(row, group)          of eight groups, as an Octet
//   column_scales(column)             of four columns
//   column_offsets(column)            likewise
//
// Any bits must decode to finite numbers, since the loops read whole groups.
#pragma once

#include <algorithm>

#include "core/compact.h"
#include "linalg/scheduling.h"
#include "simd/halves.h"

namespace wasmgrad::formats {

struct Octet {
  Vec first;
  Vec last;
};

inline constexpr int kGroupVectors = kColumnGroup / kLanes;

template <typename Reader>
void widen(const Compact& matrix, int row, Range columns, float* target) {
  const Reader reader(matrix);
  const auto* codes = reader.codes(row);
  const auto values_at = [&](int j, Vec scale) __attribute__((always_inline)) {
    const Octet x = reader.decode(codes + j);
    if constexpr (Reader::kIsScaled) {
      return Octet{
          x.first * scale * reader.column_scales(j) + reader.column_offsets(j),
          x.last * scale * reader.column_scales(j + kLanes) + reader.column_offsets(j + kLanes)};
    }
    return x;
  };
  for (int j = columns.begin; j < columns.end;) {
    Vec scale = 1;
    int count = columns.end - j;
    if constexpr (Reader::kIsScaled) {
      scale = reader.group_scale(row, j / kColumnGroup);
      count = std::min(count, kColumnGroup - j % kColumnGroup);
    }
#pragma nounroll
    for (; count >= kHalfLanes; count -= kHalfLanes, j += kHalfLanes, target += kHalfLanes) {
      const Octet x = values_at(j, scale);
      store(target, x.first);
      store(target + kLanes, x.last);
    }
    if (count == 0) continue;
    const Octet x = values_at(j, scale);
    store_first(target, x.first, count);
    if (count > kLanes) store_first(target + kLanes, x.last, count - kLanes);
    j += count;
    target += count;
  }
}

// This many rows are read side by side, since memory delivers several runs faster than one. They
// lie far apart, so that each is part of a long run.
inline constexpr int kSweptRows = 8;
inline constexpr int kDottedRows = 4;

template <typename Reader>
void add_product(const Compact& matrix, Range rows, Range columns, const float* a, float* sums) {
  constexpr int kMaxGroups = Reader::kIsScaled ? kMaxCompactColumns / kColumnGroup : 1;
  const Reader reader(matrix);
  const int groups = ceil_div(columns.size(), kColumnGroup);
  // For each swept row, its element of A times the scales of its groups.
  float factors[kSweptRows * kMaxGroups];
  if constexpr (Reader::kIsScaled) {
    Vec parts = 0;
#pragma nounroll
    for (int i = 0; i < rows.size(); i += kLanes)
      parts += keep(first_lanes(rows.size() - i), load(a + i));
    const float total = sum_lanes(parts);
#pragma nounroll
    for (int j = 0; j < columns.size(); j += kLanes) {
      store(sums + j, madd(total, reader.column_offsets(columns.begin + j), load(sums + j)));
    }
  }
  const int gap = ceil_div(rows.size(), kSweptRows);
  const int stride = gap * matrix.width;
  for (int first = rows.begin; first < rows.begin + gap; ++first, ++a) {
    const int count = ceil_div(rows.end - first, gap);
#pragma nounroll
    for (int i = 0; i < count; ++i) {
      if constexpr (Reader::kIsScaled) {
#pragma nounroll
        for (int g = 0; g < groups; g += kHalfLanes) {
          const Octet scales =
              reader.group_scales(first + i * gap, columns.begin / kColumnGroup + g);
          store(factors + i * kMaxGroups + g, scales.first * a[i * gap]);
          store(factors + i * kMaxGroups + g + kLanes, scales.last * a[i * gap]);
        }
      } else {
        factors[i] = a[i * gap];
      }
    }
#pragma nounroll
    for (int g = 0; g < groups; ++g) {
      const int column = columns.begin + g * kColumnGroup;
      const auto* codes = reader.codes(first) + column;
      const float* factor = factors + (Reader::kIsScaled ? g : 0);
      const float* const end = factor + count * kMaxGroups;
      Vec totals[kGroupVectors] = {};
#pragma nounroll
      do {
        const Vec scale = *factor;
#pragma unroll
        for (int v = 0; v < kGroupVectors; v += 2) {
          const Octet x = reader.decode(codes + v * kLanes);
          totals[v] = madd(scale, x.first, totals[v]);
          totals[v + 1] = madd(scale, x.last, totals[v + 1]);
          pin(totals[v]);
          pin(totals[v + 1]);
        }
        codes = opaque(codes + stride);
        factor = opaque(factor + kMaxGroups);
      } while (factor != end);
      float* sum = opaque(sums + g * kColumnGroup);
#pragma unroll
      for (int v = 0; v < kGroupVectors; ++v) {
        if constexpr (Reader::kIsScaled) totals[v] *= reader.column_scales(column + v * kLanes);
        store(sum + v * kLanes, load(sum + v * kLanes) + totals[v]);
      }
    }
  }
}

template <typename Reader>
void add_transposed_product(const Compact& matrix, Range rows, Range columns, const float* a,
                            float* sums) {
  const Reader reader(matrix);
  const int groups = ceil_div(columns.size(), kColumnGroup);
  // A times the scales of the columns, and zeros to the end of the last group.
  alignas(Vec) float factors[kMaxCompactColumns];
  Vec of_offsets = 0;
#pragma nounroll
  for (int j = 0; j < groups * kColumnGroup; j += kLanes) {
    Vec x = keep(first_lanes(columns.size() - j), load(a + std::min(j, columns.size())));
    if constexpr (Reader::kIsScaled) {
      of_offsets = madd(x, reader.column_offsets(columns.begin + j), of_offsets);
      x *= reader.column_scales(columns.begin + j);
    }
    store(factors + j, x);
  }
  const int gap = ceil_div(rows.size(), kDottedRows);
  for (int i = 0; i < gap; ++i) {
    int row[kDottedRows];
    const typename Reader::Code* codes[kDottedRows];
    Vec totals[kDottedRows] = {};
#pragma unroll
    for (int r = 0; r < kDottedRows; ++r) {
      row[r] = std::min(rows.begin + i + r * gap, rows.end - 1);
      codes[r] = reader.codes(row[r]) + columns.begin;
    }
#pragma nounroll
    for (int g = 0; g < groups; ++g) {
      const float* factor = opaque(factors + g * kColumnGroup);
      Vec dots[kDottedRows];
#pragma unroll
      for (int j = 0; j < kColumnGroup; j += kHalfLanes) {
        const Octet f{load(factor + j), load(factor + j + kLanes)};
#pragma unroll
        for (int r = 0; r < kDottedRows; ++r) {
          const Octet x = reader.decode(codes[r] + j);
          dots[r] = j == 0 ? f.first * x.first : madd(f.first, x.first, dots[r]);
          dots[r] = madd(f.last, x.last, dots[r]);
          pin(dots[r]);
        }
      }
#pragma unroll
      for (int r = 0; r < kDottedRows; ++r) {
        codes[r] = opaque(codes[r] + kColumnGroup);
        if constexpr (Reader::kIsScaled) {
          const Vec scale = reader.group_scale(row[r], columns.begin / kColumnGroup + g);
          totals[r] = madd(dots[r], scale, totals[r]);
        } else {
          totals[r] += dots[r];
        }
      }
    }
#pragma unroll
    for (int r = 0; r < kDottedRows; ++r) {
      if (i + r * gap < rows.size()) sums[i + r * gap] += sum_lanes(totals[r] + of_offsets);
    }
  }
}

}  // namespace wasmgrad::formats
