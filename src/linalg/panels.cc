#include "linalg/panels.h"

#include <algorithm>

#include "core/compact.h"
#include "core/parallel.h"
#include "simd/vec.h"

namespace wasmgrad {
namespace {

constexpr int kRowsAtOnce = 8;

// A few rows at a time, so that both the reads and the writes cover whole cache lines. The target's
// strips have `height` rows.
void pack_row_major(const Matrix& matrix, int rows, int columns, float* target, int height) {
  for (int first = 0; first < rows; first += kRowsAtOnce) {
    const int count = std::min(kRowsAtOnce, rows - first);
    for (int j = 0; j < columns; j += kPanelWidth) {
      const float* from = matrix.data + first * matrix.stride + j;
      float* to = target + j * height + first * kPanelWidth;
      for (int i = 0; i < count; ++i, from += matrix.stride, to += kPanelWidth) {
        store(to, load(from));
        store(to + kLanes, load(from + kLanes));
      }
    }
  }
}

// Half a strip at a time. Columns past the last one repeat it.
void pack_column_major(const Matrix& matrix, int rows, int columns, float* target) {
  for (int j = 0; j < columns; j += kLanes) {
    const auto column = [&](int lane) {
      return matrix.data + std::min(j + lane, columns - 1) * matrix.stride;
    };
    const float* from[] = {column(0), column(1), column(2), column(3)};
    float* to = target + j / kPanelWidth * kPanelWidth * rows + j % kPanelWidth;
    int i = 0;
    for (; i + kLanes <= rows; i += kLanes, to += kLanes * kPanelWidth) {
      Vec tile[] = {load(from[0] + i), load(from[1] + i), load(from[2] + i), load(from[3] + i)};
      transpose(tile[0], tile[1], tile[2], tile[3]);
      for (int lane = 0; lane < kLanes; ++lane) store(to + lane * kPanelWidth, tile[lane]);
    }
    for (; i < rows; ++i, to += kPanelWidth) {
      store(to, Vec{from[0][i], from[1][i], from[2][i], from[3][i]});
    }
  }
}

}  // namespace

Panels pack_panels(const Matrix& matrix, int rows, int columns, float* target) {
  if (matrix.transposed) {
    pack_column_major(matrix, rows, columns, target);
  } else {
    pack_row_major(matrix, rows, columns, target, rows);
  }
  return {target, kPanelWidth, rows * kPanelWidth};
}

// A few runs at a time are widened into the first-level cache, and packed from there.
Panels pack_panels(const CompactMatrix& matrix, int rows, int columns, float* target) {
  static_assert(kRowsAtOnce == kPanelWidth);
  alignas(Vec) float runs[kRowsAtOnce * kMaxWidenedRun];
  const auto widen = [&](const CompactMatrix& part, int count, int length) {
    const int stride = round_up(length, kPanelWidth);
    for (int i = 0; i < count; ++i) {
      // The last strip is read whole, and leftovers might be subnormal, which is slow.
      std::fill(runs + i * stride + length, runs + (i + 1) * stride, 0);
      part.storage->widen(part.first + i * part.stride, length, runs + i * stride);
    }
    return Matrix{runs, stride, part.transposed};
  };
  const int step = matrix.transposed ? kPanelWidth : kMaxWidenedRun;
  for (int j = 0; j < columns; j += step) {
    const int width = std::min(step, columns - j);
    if (matrix.transposed) {
      pack_column_major(widen(matrix.from(0, j), width, rows), rows, width, target + j * rows);
      continue;
    }
    for (int i = 0; i < rows; i += kRowsAtOnce) {
      const int count = std::min(kRowsAtOnce, rows - i);
      pack_row_major(widen(matrix.from(i, j), count, width), count, width,
                     target + j * rows + i * kPanelWidth, rows);
    }
  }
  return {target, kPanelWidth, rows * kPanelWidth};
}

PackedMatrix::PackedMatrix(const Matrix& matrix, int rows, int columns)
    : storage_(int64_t{rows} * ceil_div(columns, kPanelWidth) * kPanelWidth),
      panels_{storage_.data(), kPanelWidth, rows * kPanelWidth} {
  constexpr int kGroup = 8 * kPanelWidth;
  parallel_for(ceil_div(columns, kGroup), int64_t{rows} * kGroup / 2, [&](int begin, int end) {
    for (int j = begin * kGroup; j < end * kGroup; j += kGroup) {
      pack_panels(matrix.from(0, j), rows, std::min(kGroup, columns - j), &storage_[j * rows]);
    }
  });
}

}  // namespace wasmgrad
