#include "linalg/block.h"

#include <algorithm>

namespace wasmgrad {
namespace {

// The sums of kRows rows and kVectors vectors of columns, in registers.
template <int kRows, int kVectors, bool kTransposed>
class Tile {
 public:
  [[gnu::always_inline]] Tile(const Block& block, int row, int column)
      : b_(block.b.at(0, column)),
        a_step_(block.a.stride),
        b_step_(block.b.step),
        panel_stride_(block.b.panel_stride) {
    a_[0] = block.a.data + (kTransposed ? row : row * a_step_);
#pragma unroll
    for (int r = 1; r < kPointers; ++r) a_[r] = a_[r - 1] + a_step_;
#pragma unroll
    for (int v = 0; v < kVectors; ++v) {
      const Vec start = block.epilogue.start(column + v * kLanes);
#pragma unroll
      for (Vec& sum : sums_[v]) sum = start;
    }
  }

#ifdef __wasm_relaxed_simd__
  [[gnu::always_inline]] void add_products(int depth) {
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
#else
  // The exit after every step also stops older engines from hoisting all the loads, and spilling.
  [[gnu::always_inline]] void add_products(int depth) {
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
#endif

  // Only a tile of one vector may reach past the last column.
  template <bool kPlain>
  [[gnu::always_inline]] void finish(const Block& block, int row, int column) {
    const int stride = block.c_stride;
    float* const c = block.c + row * stride + column;
#pragma unroll
    for (int v = 0; v < kVectors; ++v) {
      if (!kPlain && block.epilogue.addend != nullptr) {
        const float* addend = block.epilogue.addend + row * stride + column;
#pragma unroll
        for (int r = 0; r < kRows; ++r) sums_[v][r] += load(addend + r * stride + v * kLanes);
      }
      if (!kPlain) block.epilogue.activate(sums_[v], column + v * kLanes);
      const int count = kVectors == 1 ? block.columns - column : kLanes;
#pragma unroll
      for (int r = 0; r < kRows; ++r) store_first(c + r * stride + v * kLanes, sums_[v][r], count);
    }
  }

 private:
  static constexpr int kUnroll = kRows > 2 ? 4 : 2;
  static constexpr int kPointers = kTransposed ? 1 : kRows;

  [[gnu::always_inline]] void add_product(int k) {
    Vec b[kVectors];
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      const Vec a = kTransposed ? a_[0][r] : a_[r % kPointers][k];
#pragma unroll
      for (int v = 0; v < kVectors; ++v) {
        if (r == 0) b[v] = load(b_ + v / 2 * panel_stride_ + v % 2 * kLanes);
        sums_[v][r] = madd(a, b[v], sums_[v][r]);
        pin(sums_[v][r]);
      }
    }
    step(b_, b_step_);
    if (kTransposed) step(a_[0], a_step_);
  }

  [[gnu::always_inline]] void advance(int steps) {
    if (kTransposed) return;
#pragma unroll
    for (const float*& a : a_) step(a, steps);
  }

  // Opaque to LLVM, which would trade the loads' constant offsets for an addition each.
  [[gnu::always_inline]] static void step(const float*& pointer, int count) {
    pointer += count;
    asm("" : "+r"(pointer));
  }

  Vec sums_[kVectors][kRows];
  const float* a_[kPointers];
  const float* b_;
  int a_step_;
  int b_step_;
  int panel_stride_;
};

// A tile's rows of A stay in the first-level cache while all of B streams past.
template <int kRows, int kVectors, bool kTransposed>
[[gnu::noinline]] void multiply_tiles(const Block& block, int first_row, int end_row,
                                      int first_column, int end_column) {
  // The main tile skips the epilogue's tests if it can: they count when the depth is small.
  const bool plain = kRows == kTileRows && kVectors > 1 && block.epilogue.addend == nullptr &&
                     !block.epilogue.activates();
  for (int row = first_row; row < end_row; row += kRows) {
    for (int column = first_column; column < end_column; column += kVectors * kLanes) {
      Tile<kRows, kVectors, kTransposed> tile(block, row, column);
      tile.add_products(block.depth);
      if (plain) {
        tile.template finish<true>(block, row, column);
      } else {
        tile.template finish<false>(block, row, column);
      }
    }
  }
}

// Covers as many rows as whole tiles can, and leaves the others to shorter tiles. Those are wider,
// since it takes eight independent sums to hide the latency of a multiply-add.
template <int kRows, bool kTransposed>
void multiply_rows(const Block& block, int row) {
  constexpr int kVectors = std::max(2, 8 / kRows);
  const int end_row = block.rows - (block.rows - row) % kRows;
  const int wide = block.columns - block.columns % (kVectors * kLanes);
  if (row < end_row && wide > 0) {
    multiply_tiles<kRows, kVectors, kTransposed>(block, row, end_row, 0, wide);
  }
  if (row < end_row && wide < block.columns) {
    multiply_tiles<kRows, 1, kTransposed>(block, row, end_row, wide, block.columns);
  }
  if constexpr (kRows > 1) {
    if (end_row < block.rows) multiply_rows<std::max(1, kRows - 2), kTransposed>(block, end_row);
  }
}

}  // namespace

void multiply_block(const Block& block) {
  (block.a.transposed ? multiply_rows<kTileRows, true> : multiply_rows<kTileRows, false>)(block, 0);
}

void multiply_by_vector(const Block& block) {
  const int whole = block.depth - block.depth % kLanes;
  const IVec tail = first_lanes(block.depth - whole);
  for (int row = 0; row < block.rows; row += kLanes) {
    const int count = std::min(kLanes, block.rows - row);
    const float* a[kLanes];
    Vec sums[kLanes];
#pragma unroll
    for (int r = 0; r < kLanes; ++r) {
      a[r] = block.a.data + (row + std::min(r, count - 1)) * block.a.stride;
      sums[r] = keep(tail, load(a[r] + whole) * load(block.b.data + whole));
    }
    for (int k = 0; k < whole; k += kLanes) {
      const Vec b = load(block.b.data + k);
#pragma unroll
      for (int r = 0; r < kLanes; ++r) sums[r] = madd(load(a[r] + k), b, sums[r]);
    }
#pragma unroll
    for (int r = 0; r < kLanes; ++r) {
      if (r == count) break;
      const int offset = (row + r) * block.c_stride;
      const float addend = block.epilogue.addend != nullptr ? block.epilogue.addend[offset] : 0;
      Vec sum[] = {block.epilogue.start(0) + sum_lanes(sums[r]) + addend};
      block.epilogue.activate(sum, 0);
      block.c[offset] = sum[0][0];
    }
  }
}

}  // namespace wasmgrad
