// The right operand of a product, in the layout that the microkernels read.
#pragma once

#include "core/buffer.h"
#include "core/shape.h"
#include "linalg/matrix.h"

namespace wasmgrad {

inline constexpr int kPanelWidth = 8;

// A matrix as strips of kPanelWidth columns. The last strip can be read in whole vectors.
struct Panels {
  const float* data;
  int step;          // From one row to the next.
  int panel_stride;  // From one strip to the next.

  // A row-major matrix needs no copy.
  static Panels in_place(const Matrix& matrix) { return {matrix.data, matrix.stride, kPanelWidth}; }

  const float* at(int row, int column) const {
    const auto j = static_cast<unsigned>(column);
    return data + row * step + j / kPanelWidth * panel_stride + j % kPanelWidth;
  }
  // `column` is a multiple of kPanelWidth.
  Panels from(int row, int column) const { return {at(row, column), step, panel_stride}; }
};

// Copies each strip into one contiguous run. `target` holds rows * round_up(columns, kPanelWidth).
Panels pack_panels(const Matrix& matrix, int rows, int columns, float* target);
// The same, and widens the elements to float32 on the way.
Panels pack_panels(const CompactMatrix& matrix, int rows, int columns, float* target);

// A transposed CompactMatrix that is packed has at most this many rows.
inline constexpr int kMaxWidenedRun = 512;

// A whole matrix, packed in memory of its own.
class PackedMatrix {
 public:
  PackedMatrix(const Matrix& matrix, int rows, int columns);

  static uint64_t bytes(int rows, int columns) {
    return uint64_t{sizeof(float)} * rows * ceil_div(columns, kPanelWidth) * kPanelWidth;
  }

  const Panels& panels() const { return panels_; }

 private:
  Scratch<float> storage_;
  Panels panels_;
};

}  // namespace wasmgrad
