#include "ops/indices.h"

#include "simd/vec.h"

namespace wasmgrad {

int find_outside(const Tensor& indices, int lowest, int highest) {
  const int* values = indices.data<int>();
  int i = 0;
  for (; i + 2 * kLanes <= indices.size(); i += 2 * kLanes) {
    const auto a = load<IVec>(values + i);
    const auto b = load<IVec>(values + i + kLanes);
    if (any((a < lowest) | (a > highest) | (b < lowest) | (b > highest))) break;
  }
  for (; i < indices.size(); ++i) {
    if (values[i] < lowest || values[i] > highest) return i;
  }
  return -1;
}

void for_each_segment(const Tensor& ids, FunctionRef<void(int, int, int)> visit) {
  const int* values = ids.data<int>();
  for (int begin = 0, end = 0; begin < ids.size(); begin = end) {
    while (end < ids.size() && values[end] == values[begin]) ++end;
    visit(values[begin], begin, end);
  }
}

Shape shape_in(const Tensor& vector, const char* name) {
  require_rank(vector, 1, name);
  Shape shape;
  for (int axis = 0; axis < vector.size(); ++axis) shape.push_back(vector.data<int>()[axis]);
  return shape;
}

}  // namespace wasmgrad
