#include "linalg/few_rows.h"

#include <algorithm>

#include "linalg/scheduling.h"

namespace wasmgrad {
namespace {

// This many rows of B are read side by side.
constexpr int kSweptRows = 4;

// Adds to kRows rows of sums the products with kDepth rows of B, along all the columns.
template <int kRows, int kDepth>
void sweep(const Matrix& a, const Matrix& b, int columns, float* sums) {
  Vec factors[kRows][kDepth];
  const float* rows[kDepth];
#pragma unroll
  for (int k = 0; k < kDepth; ++k) {
    rows[k] = b.data + k * b.stride;
#pragma unroll
    for (int r = 0; r < kRows; ++r)
      factors[r][k] = a.transposed ? a.data[k * a.stride + r] : a.data[r * a.stride + k];
  }
#pragma nounroll
  for (const float* end = sums + columns; sums < end; sums = opaque(sums + kPanelWidth)) {
#pragma unroll
    for (int j = 0; j < kPanelWidth; j += kLanes) {
      Vec totals[kRows];
#pragma unroll
      for (int r = 0; r < kRows; ++r) totals[r] = load(sums + r * columns + j);
#pragma unroll
      for (int k = 0; k < kDepth; ++k) {
        const Vec value = load(rows[k] + j);
#pragma unroll
        for (int r = 0; r < kRows; ++r) totals[r] = madd(factors[r][k], value, totals[r]);
      }
#pragma unroll
      for (int r = 0; r < kRows; ++r) store(sums + r * columns + j, totals[r]);
    }
#pragma unroll
    for (const float*& row : rows) row = opaque(row + kPanelWidth);
  }
}

template <int kDepth>
void sweep_all_rows(const Block& block, const Matrix& b, int k, int columns, float* sums) {
  for (int row = 0; row < block.rows; row += 2) {
    const Matrix a = block.a.from(row, k);
    float* const some = sums + row * columns;
    row + 1 < block.rows ? sweep<2, kDepth>(a, b.from(k, 0), columns, some)
                         : sweep<1, kDepth>(a, b.from(k, 0), columns, some);
  }
}

// For a row-major B. The sums stay in the first-level cache while B streams past.
void multiply_by_sweeps(const Block& block, const Matrix& b) {
  const int columns = round_up(block.columns, kPanelWidth);
  alignas(Vec) float sums[kMaxSweptSums];
  for (int row = 0; row < block.rows; ++row) {
    for (int j = 0; j < columns; j += kLanes) {
      store(sums + row * columns + j, block.epilogue.start(j));
    }
  }
  int k = 0;
  for (; k + kSweptRows <= block.depth; k += kSweptRows)
    sweep_all_rows<kSweptRows>(block, b, k, columns, sums);
  for (; k < block.depth; ++k) sweep_all_rows<1>(block, b, k, columns, sums);
  for (int row = 0; row < block.rows; ++row) {
    for (int j = 0; j < block.columns; j += kLanes) {
      Vec sum[1][1] = {{load(sums + row * columns + j)}};
      const auto offset = [&](int) { return row * block.c_stride + j; };
      block.epilogue.finish(sum, j, offset);
      store_tile(sum, block.c, offset, block.columns - j);
    }
  }
}

// The dot products of kRows rows of A with up to four columns of B, summed in lanes.
template <int kRows>
void multiply_dots(const Block& block, const Matrix& matrix, int row, int column) {
  const int lanes = std::min(kLanes, block.columns - column);
  const int whole = block.depth - block.depth % kLanes;
  const IVec tail = first_lanes(block.depth - whole);
  const float* a[kRows];
  const float* b[kLanes];
  Vec dots[kRows][kLanes];
#pragma unroll
  for (int r = 0; r < kRows; ++r) {
    a[r] = block.a.data + (row + r) * block.a.stride;
#pragma unroll
    for (int j = 0; j < kLanes; ++j) {
      b[j] = matrix.data + (column + std::min(j, lanes - 1)) * matrix.stride;
      dots[r][j] = keep(tail, load(a[r] + whole) * load(b[j] + whole));
    }
  }
#pragma nounroll
  for (int k = 0; k < whole; k += kLanes) {
#pragma unroll
    for (int j = 0; j < kLanes; ++j) {
#pragma unroll
      for (int r = 0; r < kRows; ++r) dots[r][j] = madd(load(a[r] + k), load(b[j] + k), dots[r][j]);
    }
  }
  Vec sums[kRows][1];
#pragma unroll
  for (int r = 0; r < kRows; ++r) {
    auto& [d0, d1, d2, d3] = dots[r];
    transpose(d0, d1, d2, d3);
    sums[r][0] = block.epilogue.start(column) + ((d0 + d1) + (d2 + d3));
  }
  const auto offset = [&](int r) { return (row + r) * block.c_stride + column; };
  block.epilogue.finish(sums, column, offset);
  store_tile(sums, block.c, offset, lanes);
}

}  // namespace

void multiply_few_rows(const Block& block, const Matrix& b) {
  if (!b.transposed) return multiply_by_sweeps(block, b);
  for (int column = 0; column < block.columns; column += kLanes) {
    int row = 0;
    for (; row + 2 <= block.rows; row += 2) multiply_dots<2>(block, b, row, column);
    if (row < block.rows) multiply_dots<1>(block, b, row, column);
  }
}

}  // namespace wasmgrad
