#include "linalg/block.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators_range.hpp>
#include <cmath>
#include <vector>

#include "exact_values.h"
#include "linalg/few_rows.h"

namespace wasmgrad {
namespace {

struct Sizes {
  int rows;
  int columns;
  int depth;
};

enum class Layout : unsigned char { kRowMajor, kColumnMajor, kIndexed };

// Counts the wrong elements of C and of the gap after each of its rows, which must stay as it was.
int count_errors(Sizes sizes, Layout layout, bool b_transposed, bool fused, bool few_rows) {
  const auto [rows, columns, depth] = sizes;
  const int stride = columns + 3;
  const std::vector<float> a = exact_values(rows * depth, 1);
  const std::vector<float> b = exact_values(depth * columns, 2);
  const std::vector<float> bias = exact_values(columns, 3);
  const std::vector<float> before = exact_values(rows * stride, 4);
  std::vector<float> c = before;
  // The offsets of a column-major A.
  std::vector<int> row_offsets(rows);
  std::vector<int> column_offsets(depth);
  for (int i = 0; i < rows; ++i) row_offsets[i] = i;
  for (int k = 0; k < depth; ++k) column_offsets[k] = k * rows;

  const bool transposed = layout != Layout::kRowMajor;
  const Matrix b_matrix{b.data(), b_transposed ? depth : columns, b_transposed};
  const PackedMatrix packed(b_matrix, depth, columns);
  const Epilogue epilogue{.bias = bias.data(),
                          .addend = c.data(),
                          .rectifier = Rectifier::kPrelu,
                          .slope = bias.data()};
  const Block block{.rows = rows,
                    .columns = columns,
                    .depth = depth,
                    .a = layout == Layout::kIndexed
                             ? Matrix::indexed(a.data(), row_offsets.data(), column_offsets.data())
                             : Matrix{a.data(), transposed ? rows : depth, transposed},
                    .b = b_transposed ? packed.panels() : Panels::in_place(b_matrix),
                    .c = c.data(),
                    .c_stride = stride,
                    .epilogue = fused ? epilogue : Epilogue{}};
  few_rows ? multiply_few_rows(block, b_matrix) : multiply_block(block);

  int errors = 0;
  for (int i = 0; i < rows; ++i) {
    for (int j = 0; j < stride; ++j) {
      float want = before[i * stride + j];
      if (j < columns) {
        want = fused ? want + bias[j] : 0;
        for (int k = 0; k < depth; ++k) {
          want += a[transposed ? k * rows + i : i * depth + k] *
                  b[b_transposed ? j * depth + k : k * columns + j];
        }
        if (fused && want < 0) want *= bias[j];
      }
      errors += static_cast<int>(c[i * stride + j] != want);
    }
  }
  return errors;
}

constexpr int kTileCount = std::size(kTiles);

struct TileChoice {
  explicit TileChoice(int tile) { current_tile = tile; }
  TileChoice(const TileChoice&) = delete;
  ~TileChoice() { current_tile = 0; }
};

// A product whose sums round at every step.
std::vector<float> rounded_product(int rows, bool few_rows) {
  constexpr int kColumns = 53;
  constexpr int kDepth = 70;
  std::vector<float> values = exact_values(kDepth * (kColumns + 1), 1);
  for (int i = 0; float& value : values) value = std::sin(static_cast<float>(i++));
  std::vector<float> c(rows * kColumns);
  const Matrix b{values.data(), kColumns};
  const Block block{rows,
                    kColumns,
                    kDepth,
                    {values.data(), kDepth},
                    Panels::in_place(b),
                    c.data(),
                    kColumns,
                    {.bias = values.data()}};
  few_rows ? multiply_few_rows(block, b) : multiply_block(block);
  return c;
}

}  // namespace

TEST_CASE("all tiles give the same bits, and so do the sweeps of few rows") {
  const int rows = GENERATE(range(1, 20));
  const std::vector<float> expected = rounded_product(rows, false);
  if (rows <= kFewRows) CHECK(rounded_product(rows, true) == expected);
  for (int tile = 1; tile < kTileCount; ++tile) {
    const TileChoice choice(tile);
    CHECK(rounded_product(rows, false) == expected);
  }
}

TEST_CASE("few rows may have more columns than their sums have room for") {
  for (const bool b_transposed : {false, true}) {
    CHECK(count_errors({1, 9001, 5}, Layout::kRowMajor, b_transposed, true, true) == 0);
    CHECK(count_errors({7, 2500, 37}, Layout::kRowMajor, b_transposed, true, true) == 0);
  }
}

TEST_CASE("the GEMM's microkernels are exact on every ragged edge of their tiles") {
  const TileChoice choice(GENERATE(range(0, kTileCount)));
  for (int rows = 1; rows <= kRowUnit + 2; ++rows) {
    for (const int columns : {1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 21, 32, 39}) {
      for (const int depth : {0, 1, 2, 3, 4, 5, 11}) {
        for (int form = 0; form < 12; ++form) {
          CAPTURE(rows, columns, depth, form);
          const auto layout = static_cast<Layout>(form / 4);
          const bool b_transposed = (form & 1) != 0;
          const bool fused = (form & 2) != 0;
          REQUIRE(count_errors({rows, columns, depth}, layout, b_transposed, fused, false) == 0);
          if (rows <= kFewRows &&
              (layout == Layout::kRowMajor || (layout == Layout::kColumnMajor && !b_transposed))) {
            REQUIRE(count_errors({rows, columns, depth}, layout, b_transposed, fused, true) == 0);
          }
        }
      }
    }
  }
}

}  // namespace wasmgrad
