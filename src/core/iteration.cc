#include "core/iteration.h"

#include <cstdint>

namespace wasmgrad {

void Iteration::collapse() {
  for (int axis = extents.size() - 1; axis >= 0; --axis) {
    if (extents[axis] == 1) {
      remove(axis);
      continue;
    }
    const int inner = axis + 1;
    bool mergeable = inner < extents.size();
    for (int i = 0; mergeable && i < operands; ++i) {
      mergeable = strides[i][axis] == int64_t{strides[i][inner]} * extents[inner];
    }
    if (mergeable) {
      extents[inner] *= extents[axis];
      remove(axis);
    }
  }
}

Iteration::Axis Iteration::remove(int axis) {
  Axis removed;
  if (extents.empty()) return removed;
  removed.extent = extents[axis];
  extents.erase(axis);
  for (int i = 0; i < operands; ++i) {
    removed.strides[i] = strides[i][axis];
    strides[i].erase(axis);
  }
  return removed;
}

Cursor::Cursor(const Iteration& iteration, int position) : iteration_(iteration) {
  for (int axis = iteration.extents.size() - 1; axis >= 0 && position > 0; --axis) {
    index_[axis] = position % iteration.extents[axis];
    position /= iteration.extents[axis];
    for (int i = 0; i < iteration.operands; ++i) {
      offsets_[i] += index_[axis] * iteration.strides[i][axis];
    }
  }
}

void Cursor::next() {
  for (int axis = iteration_.extents.size() - 1; axis >= 0; --axis) {
    const bool carry = index_[axis] + 1 == iteration_.extents[axis];
    const int step = carry ? -index_[axis] : 1;
    index_[axis] += step;
    // Unused operands have zero strides.
    for (int i = 0; i < kMaxOperands; ++i) offsets_[i] += step * iteration_.strides[i][axis];
    if (!carry) return;
  }
}

}  // namespace wasmgrad
