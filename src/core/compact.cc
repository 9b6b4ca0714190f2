#include "core/compact.h"

#include <algorithm>

namespace wasmgrad {

void Compact::widen(int first, int count, float* target) const {
  for (int row = first / width, column = first % width; count > 0; ++row, column = 0) {
    const int length = std::min(count, width - column);
    format->widen(*this, row, {column, column + length}, target);
    target += length;
    count -= length;
  }
}

}  // namespace wasmgrad
