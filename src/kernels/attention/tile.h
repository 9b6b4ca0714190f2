// A block of queries meets its keys one tile at a time:
//
//   Tile tile(problem, block, workspace);
//   while (tile.next()) {
//     tile.score();
//     ...
//   }
//
// A tile of numbers has a row for each key and a column for each query. So a vector holds four
// queries, a softmax needs no sum across lanes, and neither keys nor values need to be packed.
#pragma once

#include <algorithm>
#include <cstdint>

#include "core/buffer.h"
#include "kernels/attention/problem.h"
#include "linalg/panels.h"

namespace wasmgrad::attention {

// Each is both the rows of one product and the columns or the depth of another.
inline constexpr int kTileQueries = 48;
inline constexpr int kTileKeys = 96;

// One thread's working memory.
struct Workspace {
  float* scores;           // A tile.
  float* score_gradients;  // A tile.
  float* queries;          // A block of q, times the scale.
  float* packed_queries;
  float* packed_dy;
  float* spare;  // For Tile's own use.
};

class Workspaces {
 public:
  explicit Workspaces(const Problem& problem);
  Workspace of_thread(int thread) const;

 private:
  int64_t block_size_;
  int64_t size_;
  Scratch<float> storage_;
};

// The blocks of queries of each head.
inline int blocks_of(const Problem& problem) { return ceil_div(problem.queries, kTileQueries); }

// A rough cost of the forward pass of a block, for parallel_for.
inline int64_t cycles_per_block(const Problem& problem) {
  return int64_t{problem.keys} * std::min(problem.queries, kTileQueries) *
         (problem.depth / 8 + problem.value_depth / 8 + 2);
}

class Tile {
 public:
  // Blocks are numbered through all heads. It stands before its first tile.
  Tile(const Problem& problem, int block, const Workspace& workspace);

  int head() const { return head_; }
  // The block's first query, counted through all heads.
  int first_row() const { return head_ * problem_.queries + first_query_; }
  int queries() const { return queries_; }
  int first_key() const { return first_key_; }
  int keys() const { return keys_; }

  // Moves on to the next keys that a query of the block sees. Returns false if there are none.
  bool next();

  // Packs a row of `depth` numbers for each query.
  Panels pack(const float* rows, int depth, float* target) const;
  // Fills a tile with the products of the head's keys or values with what `pack` gave. The last
  // query is repeated up to a whole vector.
  void multiply(const float* of_head, int depth, const Panels& packed, float* tile) const;
  // Fills the workspace's `scores`, the hidden ones too.
  void score() const;

  // Puts a value wherever the query does not see the key.
  void hide(float* tile, float value) const;

  // Adds to each query's row of sums the rows of the keys that it sees, each times its number in
  // the tile. The hidden numbers must be zeros. Both matrices start at the tile's first row.
  void add_to_queries(const float* tile, const float* key_rows, int width, float* sums) const {
    add_product(true, tile, key_rows, width, sums);
  }
  // The same, from the queries to the keys.
  void add_to_keys(const float* tile, const float* query_rows, int width, float* sums) const {
    add_product(false, tile, query_rows, width, sums);
  }

 private:
  static constexpr int kWords = kTileKeys / Mask::kWordBits;
  static_assert(kTileKeys % Mask::kWordBits == 0);

  bool sees(int query, int key) const {
    return (visible_[key / Mask::kWordBits][query] >> key % Mask::kWordBits & 1) != 0;
  }
  bool read_visibility();
  void add_product(bool to_queries, const float* tile, const float* rows, int width,
                   float* sums) const;

  const Problem& problem_;
  const Workspace& workspace_;
  int head_;
  int first_query_;
  int queries_;
  Mask mask_;
  Panels packed_queries_;
  int first_key_ = 0;
  int keys_ = 0;
  // Whether some query may not see some key. Only then do the two arrays hold anything.
  bool is_partial_ = false;
  uint32_t visible_[kWords][kTileQueries];  // A bit for each key.
  uint32_t visible_to_all_[kWords];
};

}  // namespace wasmgrad::attention
