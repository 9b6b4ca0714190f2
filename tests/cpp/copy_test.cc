#include "core/copy.h"

#include <catch2/catch_test_macros.hpp>
#include <numeric>

namespace wasmgrad {

TEST_CASE("transposed moves element (b, r, c) to (b, c, r), on ragged tiles") {
  for (const int rows : {1, 3, 4, 7, 70}) {
    for (const int columns : {1, 2, 5, 8, 67}) {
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
