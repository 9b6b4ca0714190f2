// Visits the positions of a shape, and keeps each strided operand's offset at that position.
// Broadcasting, strided copies and batched products all use it.
#pragma once

#include <array>

#include "core/shape.h"

namespace wasmgrad {

inline constexpr int kMaxOperands = 4;

struct Iteration {
  Dims extents;
  int operands = 0;
  std::array<Dims, kMaxOperands> strides;  // In elements; zero or negative is fine.

  void add_operand(const Dims& operand_strides) { strides[operands++] = operand_strides; }

  // Drops axes of length 1 and merges neighbours that every operand steps through evenly. The order
  // of the elements stays. No extent may be zero.
  void collapse();

  struct Axis {
    int extent = 1;
    std::array<int, kMaxOperands> strides{};
  };
  // Takes an axis out, for the caller's own inner loop. With no axis left it has length 1.
  Axis remove(int axis);
  Axis remove_last() { return remove(extents.size() - 1); }

  int size() const { return extents.product(); }
};

// A position in an iteration, in row-major order.
class Cursor {
 public:
  Cursor(const Iteration& iteration, int position);

  int offset(int operand) const { return offsets_[operand]; }
  // Past the last position it wraps to the first.
  void next();

 private:
  const Iteration& iteration_;
  std::array<int, kMaxRank> index_{};
  std::array<int, kMaxOperands> offsets_{};
};

}  // namespace wasmgrad
