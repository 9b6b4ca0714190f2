#include "linalg/block.h"

#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <vector>

#include "exact_values.h"

namespace wasmgrad {
namespace {

struct Sizes {
  int rows;
  int columns;
  int depth;
};

// Counts the wrong elements of C and of the gap after each of its rows, which must stay as it was.
int count_errors(Sizes sizes, bool transposed, bool packed, bool fused,
                 void (*multiply)(const Block&)) {
  const auto [rows, columns, depth] = sizes;
  const int stride = columns + 3;
  const std::vector<float> a = exact_values(rows * depth, 1);
  const std::vector<float> b = exact_values(depth * columns, 2);
  const std::vector<float> bias = exact_values(columns, 3);
  const std::vector<float> before = exact_values(rows * stride, 4);
  std::vector<float> c = before;
  const PackedMatrix packed_b({b.data(), depth, true}, depth, columns);
  multiply({rows,
            columns,
            depth,
            {a.data(), transposed ? rows : depth, transposed},
            packed ? packed_b.panels() : Panels::in_place({b.data(), columns}),
            c.data(),
            stride,
            fused ? Epilogue{bias.data(), bias.data(), -9, 11, c.data()} : Epilogue{}});

  int errors = 0;
  for (int i = 0; i < rows; ++i) {
    for (int j = 0; j < stride; ++j) {
      float want = before[i * stride + j];
      if (j < columns) {
        want = fused ? want + bias[j] : 0;
        for (int k = 0; k < depth; ++k) {
          want += a[transposed ? k * rows + i : i * depth + k] *
                  b[packed ? j * depth + k : k * columns + j];
        }
        if (fused) want = std::clamp(want < 0 ? want * bias[j] : want, -9.0F, 11.0F);
      }
      errors += static_cast<int>(c[i * stride + j] != want);
    }
  }
  return errors;
}

}  // namespace

TEST_CASE("multiply_block is exact on every ragged edge of its tiles") {
  for (int rows = 1; rows <= 2 * kTileRows + 1; ++rows) {
    for (const int columns : {1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 21, 32, 39}) {
      for (const int depth : {0, 1, 2, 3, 4, 5, 11}) {
        for (int form = 0; form < 8; ++form) {
          CAPTURE(rows, columns, depth, form);
          REQUIRE(count_errors({rows, columns, depth}, form & 1, form & 2, form & 4,
                               multiply_block) == 0);
        }
      }
    }
  }
}

TEST_CASE("multiply_by_vector is exact on every ragged edge") {
  for (int rows = 1; rows <= 9; ++rows) {
    for (int depth = 0; depth <= 13; ++depth) {
      for (const bool fused : {false, true}) {
        CAPTURE(rows, depth, fused);
        REQUIRE(count_errors({rows, 1, depth}, false, false, fused, multiply_by_vector) == 0);
      }
    }
  }
}

}  // namespace wasmgrad
