// The elementwise loop and `expand`, against indexing each element by itself.
#include "core/map.h"

#include <catch2/catch_test_macros.hpp>
#include <vector>

#include "core/expand.h"
#include "graph_builder.h"
#include "ops/elementwise.h"

namespace wasmgrad {
namespace {

using graph::sample;

float broadcast_element(const Tensor& x, const Shape& shape, int position) {
  const Dims strides = broadcast_strides(x.shape(), shape);
  int offset = 0;
  for (int axis = shape.size() - 1; axis >= 0; position /= shape[axis--]) {
    offset += position % shape[axis] * strides[axis];
  }
  return x.data()[offset];
}

// Every shape that keeps some of these axes, and has 1 for the others.
std::vector<Shape> broadcast_forms(const Shape& shape) {
  std::vector<Shape> forms(1 << shape.size(), shape);
  for (size_t form = 0; form < forms.size(); ++form) {
    for (int axis = 0; axis < shape.size(); ++axis) {
      if ((form >> axis & 1) != 0) forms[form][axis] = 1;
    }
  }
  return forms;
}

TEST_CASE("map broadcasts along any axes, for short, long and ragged rows") {
  for (const Shape& shape :
       {Shape{2, 3, 5}, Shape{3, 90, 17}, Shape{2, 40, 260}, Shape{70, 2, 3}}) {
    const Tensor a = sample(shape, 1);
    for (const Shape& form : broadcast_forms(shape)) {
      const Tensor b = sample(form, 2);
      const Tensor y = apply<functor::Sub>(a, b);
      int wrong = 0;
      for (int i = 0; i < y.size(); ++i) {
        wrong += static_cast<int>(y.data()[i] != a.data()[i] - broadcast_element(b, shape, i));
      }
      CHECK(wrong == 0);
    }
  }
}

TEST_CASE("expand starts and ends anywhere in a row") {
  const Shape shape{3, 4, 7};
  for (const Shape& form : broadcast_forms(shape)) {
    const Tensor x = sample(form, 1);
    const Dims strides = broadcast_strides(form, shape);
    int wrong = 0;
    for (int position = 0; position < shape.product(); position += 5) {
      const int count = (shape.product() - position) * 2 / 3;
      std::vector<float> target(count + kLanes);
      expand(reinterpret_cast<std::byte*>(target.data()),
             {x.data<std::byte>(), sizeof(float), shape, strides}, position, count);
      for (int i = 0; i < count; ++i) {
        wrong += static_cast<int>(target[i] != broadcast_element(x, shape, position + i));
      }
    }
    CHECK(wrong == 0);
  }
}

}  // namespace
}  // namespace wasmgrad
