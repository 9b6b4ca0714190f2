#include "linalg/few_rows.h"

#include <algorithm>
#include <array>

#include "core/compact.h"
#include "core/function_ref.h"
#include "linalg/scheduling.h"

namespace wasmgrad {
namespace {

// The sums of some columns stay in the first-level cache while B streams past.
constexpr int kMaxSums = 8192;

struct Sums {
  float* data;
  int stride;

  float* row(int index) const { return data + index * stride; }
};

// This many rows of a row-major B are read side by side.
constexpr int kSweptRows = 16;

// Adds to kRows rows of sums the products with `depth` rows of B, along all the columns. `factors`
// is A's part, with kFewRows floats for each row of B.
template <int kRows, int kVectors>
void sweep(const float* factors, const Matrix& b, int depth, Sums sums) {
  const float* const end = factors + depth * kFewRows;
  const int stride = b.stride;
#pragma nounroll
  for (int j = 0; j < sums.stride; j += kVectors * kLanes) {
    Vec totals[kRows][kVectors];
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      const float* row = opaque(sums.row(r) + j);
#pragma unroll
      for (int v = 0; v < kVectors; ++v) totals[r][v] = load(row + v * kLanes);
    }
    const float* from = b.data + j;
    const float* factor = factors;
#pragma nounroll
    do {
      Vec values[kVectors];
#pragma unroll
      for (int r = 0; r < kRows; ++r) {
        const Vec a = factor[r];
#pragma unroll
        for (int v = 0; v < kVectors; ++v) {
          if (r == 0) values[v] = load(from + v * kLanes);
          totals[r][v] = madd(a, values[v], totals[r][v]);
          pin(totals[r][v]);
        }
      }
      from = opaque(from + stride);
      factor = opaque(factor + kFewRows);
    } while (factor != end);
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      float* row = opaque(sums.row(r) + j);
#pragma unroll
      for (int v = 0; v < kVectors; ++v) store(row + v * kLanes, totals[r][v]);
    }
  }
}

void add_by_sweeps(const Block& block, const Matrix& b, Sums sums) {
  static constexpr std::array kSweeps = {sweep<1, 4>, sweep<2, 4>, sweep<3, 4>, sweep<4, 2>};
  float factors[kSweptRows * kFewRows];
  const int strips = ceil_div(block.rows, static_cast<int>(kSweeps.size()));
  const int height = ceil_div(block.rows, strips);
  for (int k = 0; k < block.depth; k += kSweptRows) {
    const int depth = std::min(kSweptRows, block.depth - k);
    for (int row = 0; row < block.rows; ++row) {
#pragma nounroll
      for (int i = 0; i < depth; ++i) factors[i * kFewRows + row] = *block.a.from(row, k + i).data;
    }
    for (int row = 0; row < block.rows; row += height) {
      kSweeps[std::min(height, block.rows - row) - 1](factors + row, b.from(k, 0), depth,
                                                      {sums.row(row), sums.stride});
    }
  }
}

// Adds the dot products of kRows rows of A with kColumns columns of a transposed B, which lie `gap`
// apart. Those past the last column are left out.
template <int kRows, int kColumns>
void add_dots(const Block& block, const Matrix& matrix, int row, int column, int gap, Sums sums) {
  const int whole = block.depth - block.depth % kLanes;
  const IVec tail = first_lanes(block.depth - whole);
  const float* a[kRows];
  const float* b[kColumns];
  Vec dots[kRows][kColumns];
#pragma unroll
  for (int r = 0; r < kRows; ++r) {
    a[r] = block.a.data + (row + r) * block.a.stride;
#pragma unroll
    for (int j = 0; j < kColumns; ++j) {
      b[j] = matrix.data + std::min(column + j * gap, block.columns - 1) * matrix.stride;
      dots[r][j] = keep(tail, load(a[r] + whole) * load(b[j] + whole));
    }
  }
#pragma nounroll
  for (int k = 0; k < whole; k += kLanes) {
    Vec factors[kRows];
#pragma unroll
    for (int j = 0; j < kColumns; ++j) {
      const Vec value = load(b[j] + k);
#pragma unroll
      for (int r = 0; r < kRows; ++r) {
        if (j == 0) factors[r] = load(a[r] + k);
        dots[r][j] = madd(factors[r], value, dots[r][j]);
        pin(dots[r][j]);
      }
    }
  }
#pragma unroll
  for (int r = 0; r < kRows; ++r) {
#pragma unroll
    for (int j = 0; j < kColumns; j += kLanes) {
      Vec* const d = dots[r] + j;
      transpose(d[0], d[1], d[2], d[3]);
      const Vec totals = (d[0] + d[1]) + (d[2] + d[3]);
#pragma unroll
      for (int lane = 0; lane < kLanes; ++lane) {
        sums.row(row + r)[column + (j + lane) * gap] += totals[lane];
      }
    }
  }
}

// The columns that are read together lie far apart, so that each is part of a long run of memory.
void add_by_dots(const Block& block, const Matrix& b, Sums sums) {
  if (block.rows == 1 && block.columns > kLanes) {
    const int gap = ceil_div(block.columns, 2 * kLanes);
    for (int j = 0; j < gap; ++j) add_dots<1, 2 * kLanes>(block, b, 0, j, gap, sums);
    return;
  }
  const int gap = ceil_div(block.columns, kLanes);
  for (int j = 0; j < gap; ++j) {
    int row = 0;
    for (; row + 2 <= block.rows; row += 2) add_dots<2, kLanes>(block, b, row, j, gap, sums);
    if (row < block.rows) add_dots<1, kLanes>(block, b, row, j, gap, sums);
  }
}

// Each row of A passes over a part of B, which is small enough to stay in the cache for the next.
void add_by_format(const Block& block, const CompactMatrix& b, Sums sums) {
  constexpr int kRowsOfPart = 64;
  const Compact& matrix = *b.storage;
  const int top = b.first / matrix.width;
  const int left = b.first % matrix.width;
  const int height = b.transposed ? block.columns : block.depth;
  const Range columns{left, left + (b.transposed ? block.depth : block.columns)};
  const int step = block.rows == 1 ? height : kRowsOfPart;
  alignas(Vec) float a[kMaxCompactColumns + kLanes];
  for (int i = 0; i < height; i += step) {
    const Range rows{top + i, top + std::min(i + step, height)};
    const Range depth = b.transposed ? Range{0, block.depth} : Range{i, i + rows.size()};
    for (int row = 0; row < block.rows; ++row) {
      const float* factors = block.a.from(row, depth.begin).data;
      if (block.a.transposed) {
#pragma clang loop unroll(disable) vectorize(disable)
        for (int k = 0; k < depth.size(); ++k) a[k] = factors[k * block.a.stride];
        factors = a;
      }
      if (b.transposed) {
        matrix.format->add_transposed_product(matrix, rows, columns, factors, sums.row(row) + i);
      } else {
        matrix.format->add_product(matrix, rows, columns, factors, sums.row(row));
      }
    }
  }
}

// Adds to the sums the products of a block whose B starts at the given column.
using AddProducts = FunctionRef<void(const Block&, int, Sums)>;

// The rows of sums are padded to a multiple of `unit`.
void multiply_columns(const Block& block, int first, int unit, AddProducts add) {
  alignas(Vec) float storage[kMaxSums];
  const Sums sums{storage, round_up(block.columns, unit)};
  for (int row = 0; row < block.rows; ++row) {
    for (int j = 0; j < sums.stride; j += kLanes) {
      store(sums.row(row) + j, block.epilogue.start(std::min(j, block.columns)));
    }
  }
  add(block, first, sums);
  for (int row = 0; row < block.rows; ++row) {
    for (int j = 0; j < block.columns; j += kLanes) {
      Vec sum[1][1] = {{load(sums.row(row) + j)}};
      const auto offset = [&](int) { return row * block.c_stride + j; };
      block.epilogue.finish(sum, j, offset);
      store_tile(sum, block.c, offset, block.columns - j);
    }
  }
}

void multiply_in_parts(const Block& block, int max_width, int unit, AddProducts add) {
  const int width = std::min(max_width, kMaxSums / block.rows) / unit * unit;
  Block part = block;
  for (int j = 0; j < block.columns; j += part.columns) {
    part.columns = std::min(width, block.columns - j);
    part.c = block.c + j;
    part.epilogue = block.epilogue.from(j, j);
    multiply_columns(part, j, unit, add);
  }
}

}  // namespace

void multiply_few_rows(const Block& block, const Matrix& b) {
  multiply_in_parts(block, kMaxSums, kColumnUnit, [&](const Block& part, int j, Sums sums) {
    (b.transposed ? add_by_dots : add_by_sweeps)(part, b.from(0, j), sums);
  });
}

void multiply_few_rows(const Block& block, const CompactMatrix& b) {
  multiply_in_parts(
      block, kMaxCompactColumns, kColumnGroup,
      [&](const Block& part, int j, Sums sums) { add_by_format(part, b.from(0, j), sums); });
}

}  // namespace wasmgrad
