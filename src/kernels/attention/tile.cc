#include "kernels/attention/tile.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "core/parallel.h"
#include "kernels/attention/weights.h"
#include "linalg/block.h"
#include "ops/finite.h"

namespace wasmgrad::attention {
namespace {

constexpr int kTileSize = kTileKeys * kTileQueries;
constexpr int kWordBits = Mask::kWordBits;

// For any count, even a negative one.
uint32_t low_bits(int count) { return (uint64_t{1} << std::clamp(count, 0, kWordBits)) - 1; }

}  // namespace

Workspaces::Workspaces(const Problem& problem) {
  const int64_t width = std::max(problem.depth, problem.value_depth);
  const int queries = round_up(std::min(problem.queries, kTileQueries), kPanelWidth);
  const int spare_rows = round_up(std::max(queries, std::min(problem.keys, kTileKeys)), kLanes);
  block_size_ = width * queries;
  size_ = 2 * kTileSize + 3 * block_size_ + width * spare_rows;
  storage_ = Scratch<float>(size_ * thread_count());
}

Workspace Workspaces::of_thread(int thread) const {
  float* const tiles = storage_.data() + size_ * thread;
  const auto block = [&](int index) { return tiles + 2 * kTileSize + index * block_size_; };
  return {tiles, tiles + kTileSize, block(0), block(1), block(2), block(3)};
}

Tile::Tile(const Problem& problem, int block, const Workspace& workspace)
    : problem_(problem),
      workspace_(workspace),
      head_(block / blocks_of(problem)),
      first_query_(block % blocks_of(problem) * kTileQueries),
      queries_(std::min(kTileQueries, problem.queries - first_query_)),
      mask_(problem.mask_of(head_)) {
  const int depth = problem.depth;
  scale_row(workspace.queries, problem.q + first_row() * depth, queries_ * depth, problem.scale);
  packed_queries_ = pack(workspace.queries, depth, workspace.packed_queries);
}

bool Tile::next() {
  const int limit = problem_.key_limit(first_query_ + queries_ - 1);
  const bool is_mask_shared = mask_.query_stride == 0;
  do {
    first_key_ += keys_;
    if (is_mask_shared) first_key_ = mask_.find(true, 0, first_key_, limit);
    if (first_key_ >= limit) return false;
    keys_ = std::min(kTileKeys, limit - first_key_);
    const int end = first_key_ + keys_;
    is_partial_ = !is_mask_shared || end > problem_.key_limit(first_query_) ||
                  mask_.find(false, 0, first_key_, end) < end;
  } while (is_partial_ && !read_visibility());
  return true;
}

// Drops the last keys if no query sees them. If that is so of the first keys, it keeps only those,
// and returns false.
bool Tile::read_visibility() {
  int first_seen = keys_;
  int end_seen = 0;
  for (int word = 0, key = 0; key < keys_; ++word, key += kWordBits) {
    uint32_t visible_to_any = 0;
    uint32_t visible_to_all = ~0U;
    for (int i = 0; i < queries_; ++i) {
      const int query = first_query_ + i;
      const int allowed = std::min(keys_, problem_.key_limit(query) - first_key_) - key;
      const uint32_t bits = mask_.word(query, first_key_ + key) & low_bits(allowed);
      visible_[word][i] = bits;
      visible_to_any |= bits;
      visible_to_all &= bits;
    }
    visible_to_all_[word] = visible_to_all;
    if (visible_to_any == 0) continue;
    first_seen = std::min(first_seen, key + std::countr_zero(visible_to_any));
    end_seen = key + std::bit_width(visible_to_any);
  }
  keys_ = first_seen > 0 ? first_seen : end_seen;
  return first_seen == 0;
}

Panels Tile::pack(const float* rows, int depth, float* target) const {
  return pack_panels({rows, depth, true}, depth, queries_, target);
}

void Tile::multiply(const float* of_head, int depth, const Panels& packed, float* tile) const {
  const Matrix rows{of_head + first_key_ * depth, depth};
  multiply_block({keys_, round_up(queries_, kLanes), depth, rows, packed, tile, kTileQueries});
}

void Tile::score() const {
  const int depth = problem_.depth;
  const float* keys = problem_.keys_of(head_);
  if (problem_.queries > 1) return multiply(keys, depth, packed_queries_, workspace_.scores);
  // The backward pass needs the very scores of the forward pass, since a large score's rounding
  // error would be a large factor in its weight.
  score_one_query(workspace_.queries, keys + first_key_ * depth, keys_, depth, workspace_.scores);
#pragma clang loop unroll(disable)
  for (int key = keys_ - 1; key >= 0; --key) {
    store(workspace_.scores + key * kTileQueries, Vec(workspace_.scores[key]));
  }
}

void Tile::hide(float* tile, float value) const {
  if (!is_partial_) return;
  for (int key = 0; key < keys_; ++key, tile += kTileQueries) {
    const int word = key / kWordBits;
    const uint32_t bit = 1U << key % kWordBits;
    if ((visible_to_all_[word] & bit) != 0) continue;
#pragma clang loop unroll(disable)
    for (int i = 0; i < queries_; i += kLanes) {
      const IVec is_hidden = (load<UVec>(&visible_[word][i]) & bit) == 0;
      store(tile + i, select(is_hidden, Vec(value), load(tile + i)));
    }
  }
}

void Tile::add_product(bool to_queries, const float* tile, const float* rows, int width,
                       float* sums) const {
  const int targets = to_queries ? queries_ : keys_;
  const int terms = to_queries ? keys_ : queries_;
  const Matrix factors{tile, kTileQueries, to_queries};
  const auto add = [&](int first, int count, const float* from) {
    float* const c = sums + first * width;
    multiply_block({count,
                    width,
                    terms,
                    factors.from(first, 0),
                    Panels::in_place({from, width}),
                    c,
                    width,
                    {.addend = c}});
  };
  if (!is_partial_ || has_finite_sum(rows, terms * width)) return add(0, targets, rows);

  // Zero times NaN or infinity is NaN. So each target gets a copy of the rows with zeros for the
  // hidden ones, which gives it the bits that it would have if those were finite.
  for (int target = 0; target < targets; ++target) {
    std::memcpy(workspace_.spare, rows, sizeof(float) * terms * width);
    for (int term = 0; term < terms; ++term) {
      if (to_queries ? sees(target, term) : sees(term, target)) continue;
      std::memset(workspace_.spare + term * width, 0, sizeof(float) * width);
    }
    add(target, 1, workspace_.spare);
  }
}

}  // namespace wasmgrad::attention
