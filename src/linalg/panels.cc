#include "linalg/panels.h"

#include <algorithm>

#include "core/parallel.h"
#include "simd/vec.h"

namespace wasmgrad {
namespace {

// A few rows at a time, so that both the reads and the writes cover whole cache lines.
void pack_row_major(const Matrix& matrix, int rows, int columns, float* target) {
  constexpr int kRowsAtOnce = 8;
  for (int first = 0; first < rows; first += kRowsAtOnce) {
    const int count = std::min(kRowsAtOnce, rows - first);
    for (int j = 0; j < columns; j += kPanelWidth) {
      const float* from = matrix.data + first * matrix.stride + j;
      float* to = target + j * rows + first * kPanelWidth;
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
  (matrix.transposed ? pack_column_major : pack_row_major)(matrix, rows, columns, target);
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
