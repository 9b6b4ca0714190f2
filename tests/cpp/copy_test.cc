#include "core/copy.h"

#include <algorithm>
#include <array>
#include <catch2/catch_test_macros.hpp>
#include <cstring>
#include <numeric>
#include <random>
#include <vector>

#include "core/byte_runs.h"

namespace wasmgrad {
namespace {

using Bytes = std::vector<std::byte>;

class Sampler {
 public:
  int below(int limit) { return static_cast<int>(engine_() % limit); }

  Tensor noise(DType dtype, int size) {
    Tensor tensor = Tensor::uninitialized(dtype, {size});
    std::generate_n(tensor.mutable_data<std::byte>(), tensor.buffer()->bytes(),
                    [&] { return static_cast<std::byte>(engine_()); });
    return tensor;
  }

  // Short axes, and some that are longer than a tile's side or that alias in the cache.
  Shape extents() {
    constexpr std::array kLengths{1, 2, 2, 3, 3, 4, 5, 9, 17, 67, 256, 1400};
    Shape shape;
    for (int axes = below(6); axes > 0; --axes) {
      const int length = kLengths[below(kLengths.size())];
      if (shape.product() * length <= 20'000) shape.push_back(length);
    }
    return shape;
  }

  // Lays the axes out in some order, with gaps, and some backwards. `size` gets the elements
  // needed.
  Placement placement(const Shape& extents, bool is_source, int& size) {
    Dims order = extents;
    std::iota(order.begin(), order.end(), 0);
    std::reverse(order.begin(), order.end());
    if (below(is_source ? 2 : 5) == 0) std::shuffle(order.begin(), order.end(), engine_);
    Placement place{0, Dims::filled(extents.size(), 0)};
    size = 1;
    for (const int axis : order) {
      if (is_source && below(6) == 0) continue;
      if (below(8) == 0) size += 1;
      const bool backwards = below(is_source ? 6 : 12) == 0;
      place.strides[axis] = backwards ? -size : size;
      if (backwards) place.offset += (extents[axis] - 1) * size;
      size *= extents[axis];
    }
    return place;
  }

 private:
  std::mt19937 engine_{1};
};

Bytes bytes_of(const Tensor& tensor) {
  return {tensor.data<std::byte>(), tensor.data<std::byte>() + tensor.buffer()->bytes()};
}

int offset_of(int position, const Shape& extents, const Placement& place) {
  int offset = place.offset;
  for (int axis = extents.size() - 1; axis >= 0; position /= extents[axis--]) {
    offset += position % extents[axis] * place.strides[axis];
  }
  return offset;
}

}  // namespace

TEST_CASE("copy_box agrees with a copy by elements, and writes nothing else") {
  Sampler sampler;
  for (int sample = 0; sample < 1500; ++sample) {
    constexpr std::array kDTypes{DType::kInt32, DType::kFloat32, DType::kBool, DType::kComplex64};
    const DType dtype = kDTypes[sample % kDTypes.size()];
    const Shape extents = sampler.extents();
    int size = 0;
    const Placement from = sampler.placement(extents, true, size);
    const Tensor source = sampler.noise(dtype, size);
    const Placement to = sampler.placement(extents, false, size);
    const Tensor target = sampler.noise(dtype, size);

    Bytes expected = bytes_of(target);
    const int width = element_bytes(dtype);
    for (int i = 0; i < extents.product(); ++i) {
      std::memcpy(&expected[offset_of(i, extents, to) * width],
                  source.data<std::byte>() + offset_of(i, extents, from) * width, width);
    }
    copy_box(extents, source, from, target, to);
    const bool agrees = bytes_of(target) == expected;
    CAPTURE(sample);
    REQUIRE(agrees);
  }
}

TEST_CASE("runs of every size class are copied and filled up to their ends, and no further") {
  Sampler sampler;
  std::vector<size_t> lengths(70);
  std::iota(lengths.begin(), lengths.end(), 0);
  lengths.insert(lengths.end(), {1023, 1024, 4097, 40'000, 140'001});
  for (const size_t length : lengths) {
    const int step = static_cast<int>(length) + 3;
    const Tensor source = sampler.noise(DType::kBool, 2 * step);
    Bytes copied(2 * step);
    Bytes filled(2 * step);
    const ByteRuns runs{length, 2, step, step};
    copy_runs(copied.data(), source.data<std::byte>(), runs);
    const std::byte seven{7};
    fill_runs(filled.data(), pattern_of(&seven, 1), runs);
    int wrong = 0;
    for (int i = 0; i < 2 * step; ++i) {
      const bool inside = i % step < static_cast<int>(length);
      wrong += static_cast<int>(copied[i] != (inside ? source.data<std::byte>()[i] : std::byte{}));
      wrong += static_cast<int>(filled[i] != (inside ? std::byte{7} : std::byte{}));
    }
    CAPTURE(length);
    CHECK(wrong == 0);
  }
}

TEST_CASE("transposed moves element (b, r, c) to (b, c, r), on ragged tiles") {
  for (const int rows : {1, 2, 3, 4, 7, 70, 130}) {
    for (const int columns : {1, 2, 3, 5, 8, 67, 256}) {
      const Tensor x = Tensor::uninitialized(DType::kInt32, {2, rows, columns});
      std::iota(x.mutable_data<int>(), x.mutable_data<int>() + x.size(), 0);
      const Tensor y = transposed(x, {0, 2, 1});
      REQUIRE(y.shape() == Shape{2, columns, rows});
      int wrong = 0;
      for (int i = 0; i < y.size(); ++i) {
        const int batch = i / (rows * columns);
        const int expected = (batch * rows + i % rows) * columns + i / rows % columns;
        wrong += static_cast<int>(y.data<int>()[i] != expected);
      }
      CHECK(wrong == 0);
    }
  }
}

TEST_CASE("transposed refuses what is not a permutation") {
  const Tensor x = Tensor::zeros(DType::kFloat32, {2, 3});
  CHECK_THROWS(transposed(x, {0, 0}));
  CHECK_THROWS(transposed(x, {0, 2}));
  CHECK_THROWS(transposed(x, {0}));
}

}  // namespace wasmgrad
