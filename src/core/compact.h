// float32 values that are stored in fewer bits. The format belongs to the buffer and is no dtype,
// so reshapes, variables and programs need no rules for it.
//
// Only a kernel that declares kReadsCompact sees such a buffer. For all other code, the constructor
// of Tensor widens it to a float32 copy. linalg/formats holds the table of formats.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/window.h"

namespace wasmgrad {

struct Compact;

// The one-row products of a format take columns from a multiple of kColumnGroup on.
inline constexpr int kColumnGroup = 32;
inline constexpr int kMaxCompactColumns = 4096;

struct Format {
  const char* name;
  // Magnitudes from this one on cannot be stored.
  float limit;
  uint64_t (*bytes)(int rows, int width);
  // Fills in the matrix. `lows` and `highs` have each column's extremes, padded with zeros to whole
  // groups.
  void (*encode)(Compact& matrix, const float* values, const float* lows, const float* highs);
  // Writes a part of one row as float32, and nothing past it.
  void (*widen)(const Compact& matrix, int row, Range columns, float* target);

  // For a block W of the matrix, these add a W, and a times W's transpose, to `sums`. The first may
  // add anything to the sums that follow its own in their group.
  using RowProduct = void (*)(const Compact& matrix, Range rows, Range columns, const float* a,
                              float* sums);
  RowProduct add_product;
  RowProduct add_transposed_product;
};

// The start of a compact buffer. It is a matrix whose width was the tensor's last dimension when it
// was encoded. The tensor may have another shape by now.
struct Compact {
  const Format* format;
  int rows;
  int width;
  // A factor that all elements share, if the format has one.
  float unit;

  std::byte* data() { return reinterpret_cast<std::byte*>(this + 1); }
  const std::byte* data() const { return reinterpret_cast<const std::byte*>(this + 1); }

  // Writes `count` elements as float32, from the row-major position `first` on.
  void widen(int first, int count, float* target) const;
};

}  // namespace wasmgrad
