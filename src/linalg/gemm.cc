#include "linalg/gemm.h"

#include <algorithm>
#include <memory>

#include "core/cache.h"
#include "core/parallel.h"
#include "linalg/block.h"
#include "linalg/partial_sums.h"

namespace wasmgrad {
namespace {

// A tile's rows of A stay in the first-level cache, and a block of B in the second. Sizes count
// floats.
constexpr int kMaxDepth = 512;
constexpr int kMaxTransposedDepth = 256;
constexpr int kBlockOfB = 64 * 1024;
constexpr int kBlockOfA = 4 * 1024;
constexpr int kBlockOfTransposedA = 36 * 1024;
// A B this small is read where it lies.
constexpr int kSmallB = 4 * 1024;
// With more rows than this, packing B costs too little to be worth memory in the cache.
constexpr int kMaxRowsToCache = 256;

// Part `index` of `parts` nearly equal ones, cut at multiples of `unit`.
Range part_of(int size, int unit, int index, int parts) {
  if (parts == 1) return {0, size};
  const int64_t units = ceil_div(size, unit);
  const auto edge = [&](int i) { return std::min<int64_t>(size, units * i / parts * unit); };
  return {static_cast<int>(edge(index)), static_cast<int>(edge(index + 1))};
}

// The size of nearly equal blocks of at most about `limit`, as a multiple of `unit`.
int block_size(int size, int limit, int unit) {
  return round_up(size <= limit ? std::max(size, 1) : ceil_div(size, ceil_div(size, limit)), unit);
}

// Only slices_ and depth_block_ affect the order of summation, and they follow from the shapes.
class Plan {
 public:
  explicit Plan(const Product& product) : p_(product) {
    if (p_.batch != nullptr) batches_ = p_.batch->size();
    choose_slices();
    choose_form_of_b();
    choose_blocks();
    choose_parts();
  }

  void run() const {
    const int tasks = batches_ * slices_ * parts_;
    const int size = p_.rows * p_.columns;
    const int per_thread = gathered_floats_ + packed_floats_;
    const Scratch<float> scratch =
        per_thread > 0 ? Scratch<float>(int64_t{per_thread} * thread_count()) : Scratch<float>();
    const PartialSums sums(p_.c, size, slices_);
    parallel_for(tasks, cycles() / tasks + 100, [&](int begin, int end, int thread) {
      for (int index = begin; index < end; ++index) {
        const int piece = index / parts_;
        Task task{.a = p_.a,
                  .b = p_.b,
                  .c = slices_ > 1 ? sums.slice(piece) : p_.c + piece * size,
                  .rows = {0, p_.rows},
                  .columns = {0, p_.columns},
                  .depth = part_of(p_.depth, kLanes, piece, slices_),
                  .scratch = scratch.data() + thread * per_thread};
        if (batches_ > 1) {
          const Cursor cursor(*p_.batch, piece);
          task.a.data += cursor.offset(0);
          task.b.data += cursor.offset(1);
        }
        if (splits_rows_) task.rows = part_of(p_.rows, kTileRows, index % parts_, parts_);
        if (!splits_rows_) task.columns = part_of(p_.columns, kPanelWidth, index % parts_, parts_);
        run_task(task);
      }
    });
    sums.add_up();
  }

 private:
  struct Task {
    Matrix a;
    Matrix b;
    float* c;
    Range rows;
    Range columns;
    Range depth;
    float* scratch;
  };

  int64_t cycles() const {
    // A product with few rows waits for B's loads, and a narrow one wastes lanes.
    return int64_t{batches_} * std::max(p_.rows, 4) * std::max(p_.columns, kLanes) / 8 *
           (p_.depth + int64_t{8});
  }

  // A filter's gradient has a small result and a huge depth: only the depth can be shared out.
  void choose_slices() {
    if (batches_ > 1 || std::max(p_.rows, p_.columns) > 288 || !p_.epilogue.does_nothing()) return;
    slices_ = PartialSums::slices_for(p_.depth / 512);
  }

  void choose_form_of_b() {
    by_vector_ = p_.columns == 1 && !p_.a.transposed && p_.depth >= 8;
    const bool small = int64_t{p_.depth} * p_.columns <= kSmallB;
    if (by_vector_ || (!p_.b.transposed && (small || p_.columns <= 2 * kPanelWidth))) return;
    if (!small && p_.rows <= kMaxRowsToCache) {
      cached_b_ = cached<PackedMatrix>(
          {p_.weights, {p_.depth, p_.columns, p_.b.transposed}},
          PackedMatrix::bytes(p_.depth, p_.columns),
          [&] { return std::make_shared<PackedMatrix>(p_.b, p_.depth, p_.columns); });
      if (cached_b_ != nullptr) return;
    }
    packs_b_ = p_.b.transposed || p_.rows > kTileRows;
  }

  void choose_blocks() {
    const bool gathers = p_.gather_a != nullptr;
    const int max_depth = p_.a.transposed ? kMaxTransposedDepth : kMaxDepth;
    depth_block_ = block_size(ceil_div(p_.depth, slices_), max_depth, kLanes);
    column_block_ = block_size(p_.columns, kBlockOfB / depth_block_, kPanelWidth);
    const int block_of_a = p_.a.transposed && gathers ? kBlockOfTransposedA : kBlockOfA;
    row_block_ = block_size(p_.rows, std::max(24, block_of_a / depth_block_), kTileRows);
    if (packs_b_) packed_floats_ = depth_block_ * column_block_;
    if (gathers) {
      gathered_stride_ = round_up((p_.a.transposed ? row_block_ : depth_block_) + 3, kLanes);
      gathered_floats_ = gathered_stride_ * (p_.a.transposed ? depth_block_ : row_block_);
    }
  }

  void choose_parts() {
    if (thread_pool_for(cycles()) == nullptr) return;
    // Parts of the rows each pack B, and parts of the columns each read or gather A.
    splits_rows_ = p_.rows > p_.columns;
    const int threads = thread_count();
    const int size = splits_rows_ ? p_.rows : p_.columns;
    const int efficient = size / (splits_rows_ && packs_b_ ? 128 : 48);
    const int per_thread = std::clamp(efficient / threads, 1, 4);
    parts_ = std::min(ceil_div(threads * per_thread, batches_ * slices_), ceil_div(size, 8));
  }

  void run_task(const Task& task) const {
    for (int j = task.columns.begin; j < task.columns.end; j += column_block_) {
      int k = task.depth.begin;
      do {
        Block block{.columns = std::min(column_block_, task.columns.end - j),
                    .depth = std::min(depth_block_, task.depth.end - k),
                    .c_stride = p_.columns};
        block.b = panels_of_b(task, k, j, block);
        for (int i = task.rows.begin; i < task.rows.end; i += row_block_) {
          block.rows = std::min(row_block_, task.rows.end - i);
          block.c = task.c + i * p_.columns + j;
          if (k + block.depth == task.depth.end) block.epilogue = p_.epilogue.from(0, j);
          block.epilogue.addend =
              k > task.depth.begin ? block.c : p_.epilogue.from(block.c - p_.c, 0).addend;
          block.a = block_of_a(task, {i, i + block.rows}, {k, k + block.depth});
          multiply(block);
        }
        k += block.depth;
      } while (k < task.depth.end);
    }
  }

  Panels panels_of_b(const Task& task, int k, int j, const Block& block) const {
    if (by_vector_) return {task.b.data + k, 1, kPanelWidth};
    if (cached_b_ != nullptr) return cached_b_->panels().from(k, j);
    if (!packs_b_) return Panels::in_place(task.b.from(k, j));
    return pack_panels(task.b.from(k, j), block.depth, block.columns,
                       task.scratch + gathered_floats_);
  }

  Matrix block_of_a(const Task& task, Range rows, Range depth) const {
    if (p_.gather_a == nullptr) return task.a.from(rows.begin, depth.begin);
    if (p_.a.transposed) std::swap(rows, depth);
    (*p_.gather_a)(rows, depth, task.scratch, gathered_stride_);
    return {task.scratch, gathered_stride_, p_.a.transposed};
  }

  void multiply(const Block& block) const {
    if (by_vector_) return multiply_by_vector(block);
    if (!block.a.transposed || block.a.stride <= 64 || block.columns <= 4 * kPanelWidth) {
      return multiply_block(block);
    }
    // A tile of a wide, transposed A touches a cache line per step. Copy it together first.
    alignas(Vec) float strip[(kMaxTransposedDepth + kLanes) * kPanelWidth];
    Block tile = block;
    tile.a = {strip, kPanelWidth, true};
    for (int i = 0; i < block.rows; i += kTileRows) {
      tile.rows = std::min(kTileRows, block.rows - i);
      tile.c = block.c + i * block.c_stride;
      tile.epilogue = block.epilogue.from(i * block.c_stride, 0);
      pack_panels({block.a.data + i, block.a.stride}, block.depth, tile.rows, strip);
      multiply_block(tile);
    }
  }

  const Product& p_;
  int batches_ = 1;
  int slices_ = 1;
  int parts_ = 1;
  bool splits_rows_ = true;
  bool by_vector_ = false;
  bool packs_b_ = false;
  std::shared_ptr<PackedMatrix> cached_b_;
  int row_block_ = 0;
  int column_block_ = 0;
  int depth_block_ = 0;
  int gathered_stride_ = 0;
  int gathered_floats_ = 0;
  int packed_floats_ = 0;
};

}  // namespace

void gemm(const Product& product) { Plan(product).run(); }

}  // namespace wasmgrad
