#include "linalg/block.h"

#include <algorithm>
#include <iterator>

#include "linalg/scheduling.h"

namespace wasmgrad {
namespace {

enum class Layout : unsigned char { kRowMajor, kColumnMajor, kIndexed };

// The sums of kRows rows and kVectors vectors of columns, in registers. The layout is A's.
template <int kRows, int kVectors, Layout kLayout>
class MicroTile {
  // Only older engines load a binary that has a single tile, and only they choose the last tile.
  static constexpr Tile kLast = kTiles[std::size(kTiles) - 1];
  static constexpr bool kForOlderEngines =
      std::size(kTiles) == 1 || (kRows == kLast.rows && kVectors == kLast.vectors);

 public:
  [[gnu::always_inline]] MicroTile(const Block& block, int row, int column)
      : a_offsets_(block.a.column_offsets),
        b_(block.b.at(0, column)),
        a_step_(block.a.stride),
        b_step_(block.b.step),
        panel_stride_(block.b.panel_stride) {
    if constexpr (kLayout == Layout::kIndexed) {
#pragma unroll
      for (int r = 0; r < kRows; ++r) a_[r] = opaque(block.a.data + block.a.row_offsets[row + r]);
    } else {
      a_[0] = block.a.data + (kLayout == Layout::kColumnMajor ? row : row * a_step_);
#pragma unroll
      for (int r = 1; r < kPointers; ++r) a_[r] = a_[r - 1] + a_step_;
    }
#pragma unroll
    for (int v = 0; v < kVectors; ++v) {
      const Vec start = block.epilogue.start(column + v * kLanes);
#pragma unroll
      for (int r = 0; r < kRows; ++r) sums_[r][v] = start;
    }
  }

  [[gnu::always_inline]] void add_products(int depth)
    requires(!kForOlderEngines)
  {
#pragma nounroll
    for (; depth >= kUnroll; depth -= kUnroll) {
#pragma unroll
      for (int k = 0; k < kUnroll; ++k) add_product(k);
      advance(kUnroll);
    }
#pragma nounroll
    for (; depth > 0; --depth) {
      add_product(0);
      advance(1);
    }
  }

  // The exit after every step stops older engines from hoisting all the loads, and spilling.
  [[gnu::always_inline]] void add_products(int depth)
    requires kForOlderEngines
  {
#pragma nounroll
    for (;; depth -= kUnroll) {
#pragma unroll
      for (int k = 0; k < kUnroll; ++k) {
        if (depth == k) return;
        add_product(k);
      }
      advance(kUnroll);
    }
  }

  [[gnu::always_inline]] void finish(const Block& block, int row, int column) {
    const int stride = block.c_stride;
    const int first = row * stride + column;
    block.epilogue.finish(sums_, column, [&](int r) { return first + r * stride; });
    store_tile(sums_, block.c + first, [&](int r) { return r * stride; }, block.columns - column);
  }

 private:
  static constexpr int kUnroll = kRows > 3 ? 4 : 2;
  static constexpr int kPointers = kLayout == Layout::kColumnMajor ? 1 : kRows;

  [[gnu::always_inline]] void add_product(int k) {
    const int offset = kLayout == Layout::kIndexed ? a_offsets_[k] : k;
    Vec b[kVectors];
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      const Vec a = kLayout == Layout::kColumnMajor ? a_[0][r] : a_[r % kPointers][offset];
#pragma unroll
      for (int v = 0; v < kVectors; ++v) {
        if (r == 0) b[v] = load(b_ + v / 2 * panel_stride_ + v % 2 * kLanes);
        sums_[r][v] = madd(a, b[v], sums_[r][v]);
        pin(sums_[r][v]);
      }
    }
    b_ = opaque(b_ + b_step_);
    if (kLayout == Layout::kColumnMajor) a_[0] = opaque(a_[0] + a_step_);
  }

  [[gnu::always_inline]] void advance(int steps) {
    if (kLayout == Layout::kIndexed) a_offsets_ = opaque(a_offsets_ + steps);
    if (kLayout != Layout::kRowMajor) return;
#pragma unroll
    for (const float*& a : a_) a = opaque(a + steps);
  }

  Vec sums_[kRows][kVectors];
  const float* a_[kPointers];
  const int* a_offsets_;
  const float* b_;
  int a_step_;
  int b_step_;
  int panel_stride_;
};

// A tile's rows of A stay in the first-level cache while all of B streams past.
template <int kRows, int kVectors, Layout kLayout>
[[gnu::noinline]] void multiply_tiles(const Block& block, int first_row, int end_row,
                                      int first_column, int end_column) {
  for (int row = first_row; row < end_row; row += kRows) {
    for (int column = first_column; column < end_column; column += kVectors * kLanes) {
      MicroTile<kRows, kVectors, kLayout> tile(block, row, column);
      tile.add_products(block.depth);
      tile.finish(block, row, column);
    }
  }
}

// Covers as many columns as tiles of kVectors can, and leaves the others to narrower tiles.
template <int kRows, int kVectors, Layout kLayout>
void multiply_columns(const Block& block, int row, int end_row, int column) {
  const int rest = kVectors > 1 ? (block.columns - column) % (kVectors * kLanes) : 0;
  const int end = block.columns - rest;
  if (column < end) multiply_tiles<kRows, kVectors, kLayout>(block, row, end_row, column, end);
  if constexpr (kVectors > 1) {
    if (rest > 0)
      multiply_columns<kRows, (kVectors > 2 ? 2 : 1), kLayout>(block, row, end_row, end);
  }
}

using RowLoop = void (*)(const Block& block, int row, int end_row, int column);

// The loop for a strip of kRows rows. The lowest strips have wider tiles, since it takes eight
// independent sums to hide the latency of a multiply-add.
template <int kRows, int kVectors, Layout kLayout>
constexpr RowLoop kRowLoop = multiply_columns<kRows, std::max(kVectors, 8 / kRows), kLayout>;

// Whole tiles cover most rows. The others go to one or two lower strips of nearly equal heights.
template <int kTile, Layout kLayout>
void multiply_rows(const Block& block) {
  constexpr int kRows = kTiles[kTile].rows;
  constexpr int kVectors = kTiles[kTile].vectors;
  static constexpr RowLoop kLowStrips[] = {
      kRowLoop<1, kVectors, kLayout>, kRowLoop<2, kVectors, kLayout>,
      kRowLoop<3, kVectors, kLayout>, kRowLoop<4, kVectors, kLayout>};
  int left = block.rows % kRows;
  if (left > 0 && left < kRows / 2 && block.rows > kRows) left += kRows;
  int row = block.rows - left;
  if (row > 0) kRowLoop<kRows, kVectors, kLayout>(block, 0, row, 0);
  for (int height = 0; left > 0; left -= height, row += height) {
    height = left > std::ssize(kLowStrips) ? (left + 1) / 2 : left;
    kLowStrips[height - 1](block, row, row + height, 0);
  }
}

template <int kTile = 0>
void multiply_by_current_tile(const Block& block) {
  if constexpr (kTile + 1 < std::size(kTiles)) {
    if (current_tile != kTile) return multiply_by_current_tile<kTile + 1>(block);
  }
  if (block.a.is_indexed()) return multiply_rows<kTile, Layout::kIndexed>(block);
  if (block.a.transposed) return multiply_rows<kTile, Layout::kColumnMajor>(block);
  multiply_rows<kTile, Layout::kRowMajor>(block);
}

}  // namespace

void multiply_block(const Block& block) { multiply_by_current_tile(block); }

}  // namespace wasmgrad
