#include "linalg/gemm.h"

#include <algorithm>
#include <memory>

#include "core/cache.h"
#include "core/compact.h"
#include "core/parallel.h"
#include "core/window.h"
#include "linalg/block.h"
#include "linalg/few_rows.h"
#include "linalg/partial_sums.h"
#include "linalg/tile_probe.h"

namespace wasmgrad {
namespace {

// Blocking. A tile's rows of A stay in the first-level cache, and a block of B in the second. Sizes
// count floats.
constexpr int kMaxDepthBlock = 512;
constexpr int kMaxTransposedDepthBlock = 256;
constexpr int kMaxDotDepthBlock = 2048;
// A compact row-major B is widened at every product. With fewer rows its blocks are shallower and
// wider, since memory delivers long runs faster.
constexpr int kMinCompactDepthBlock = 32;
constexpr int kBlockOfB = 64 * 1024;
constexpr int kMaxFewRowColumns = 8 * 1024;
constexpr int kBlockOfA = 4 * 1024;
constexpr int kMinRowBlock = 24;
static_assert(kMaxDepthBlock <= kMaxWidenedRun && kMaxDotDepthBlock <= kMaxCompactColumns);

// Packing. A row-major B that is this small or narrow is read where it lies.
constexpr int kSmallB = 4 * 1024;
constexpr int kNarrowB = 2 * kPanelWidth;
// Few rows stream through B with few_rows.h, unless it is this shallow, or is row-major and at most
// this wide. Such a B is read in place by up to two tiles of rows.
constexpr int kShallowB = 32;
constexpr int kMaxUnsweptColumns = 64;
// With more rows than this, packing B costs too little to be worth memory in the cache.
constexpr int kMaxRowsToCache = 256;
// Few rows gain from a packed B only if it is likely to be in the processor's cache too.
constexpr int kMaxCachedForFewRows = 512 * 1024;
// A tile of a transposed A touches a cache line per step. Beyond this stride, and with this many
// columns to share the cost, it is copied together first.
constexpr int kMaxStrideInPlace = 64;
constexpr int kMinColumnsToPackA = 33;

// Threads. A result with no side above this is too small to share out, so its depth is sliced.
constexpr int kMaxSideToSlice = 288;
constexpr int kMinSliceDepth = 512;
// A smaller product gains less than it costs to move its operands to another core's cache.
constexpr int kMinCyclesToSplit = 16'000;
// A part of the rows or columns should be this long, and longer if each part packs B again.
constexpr int kEfficientPart = 48;
constexpr int kEfficientPackingPart = 128;
constexpr int kMaxPartsPerThread = 4;
constexpr int kTaskOverheadCycles = 100;
// This many multiply-adds are over before a thread could help.
constexpr int kTinyProduct = 80 * 1024;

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

// How the microkernels read B.
enum class Access : unsigned char { kInPlace, kFewRows, kPacked };

// Only access_, slices_ and depth_block_ affect the order of summation, and they follow from the
// shapes.
class Plan {
 public:
  explicit Plan(const Product& product) : p_(product) {
    if (p_.batch != nullptr) batches_ = p_.batch->size();
    choose_slices();
    choose_access_to_b();
    choose_blocks();
    choose_parts();
  }

  void run() const {
    const int tasks = batches_ * slices_ * parts_;
    const int per_thread = access_ == Access::kPacked ? depth_block_ * column_block_ : 0;
    const Scratch<float> scratch =
        per_thread > 0 ? Scratch<float>(int64_t{per_thread} * thread_count()) : Scratch<float>();
    const PartialSums sums(p_.c, p_.rows * p_.columns, slices_);
    // The cache comes last, so that it never holds memory that the product needs.
    const std::shared_ptr<PackedMatrix> packed_b = cached_b();
    const int64_t cycles_per_task = cycles() / tasks + kTaskOverheadCycles;
    parallel_for(tasks, cycles_per_task, [&](int begin, int end, int thread) {
      for (int index = begin; index < end; ++index) {
        run_task(task_at(index, sums), packed_b.get(), scratch.data() + thread * per_thread);
      }
    });
    sums.add_up();
  }

 private:
  struct Task {
    Matrix a;
    int b_offset;
    float* c;
    Epilogue epilogue;
    Range rows;
    Range columns;
    Range depth;
  };

  int64_t cycles() const {
    // A product with few rows waits for B's loads, and a narrow one wastes lanes. A core does eight
    // multiply-adds a cycle, and finishing a sum costs about as much as eight of them.
    return int64_t{batches_} * std::max(p_.rows, 4) * std::max(p_.columns, kLanes) / 8 *
           (p_.depth + int64_t{8});
  }

  bool has_small_b() const { return int64_t{p_.depth} * p_.columns <= kSmallB; }

  // A filter's gradient has a small result and a huge depth.
  void choose_slices() {
    if (batches_ > 1 || std::max(p_.rows, p_.columns) > kMaxSideToSlice) return;
    if (p_.epilogue.rectifier != Rectifier::kNone) return;
    slices_ = PartialSums::slices_for(p_.depth / kMinSliceDepth);
  }

  void choose_access_to_b() {
    if (p_.compact_b != nullptr) {
      if (p_.rows > kFewRowsForCompact || p_.b.stride != p_.compact_b->width) return;
      access_ = Access::kFewRows;
      depth_unit_ = column_unit_ = kColumnGroup;
      return;
    }
    const bool few_rows = p_.rows <= kFewRows;
    const bool streams = few_rows && !p_.a.is_indexed() &&
                         (p_.depth > kShallowB || (p_.b.transposed && p_.rows == 1));
    if (p_.b.transposed) {
      if (streams && !p_.a.transposed) access_ = Access::kFewRows;
    } else if (has_small_b() || p_.columns <= kNarrowB) {
      access_ = Access::kInPlace;
    } else if (p_.columns <= kMaxUnsweptColumns || p_.depth <= kShallowB) {
      if (p_.rows <= kRowUnit) access_ = Access::kInPlace;
    } else if (streams) {
      access_ = Access::kFewRows;
    }
  }

  void choose_blocks() {
    const bool few_rows = access_ == Access::kFewRows;
    int max_depth = p_.a.transposed ? kMaxTransposedDepthBlock : kMaxDepthBlock;
    if (few_rows && (p_.b.transposed || p_.compact_b != nullptr)) max_depth = kMaxDotDepthBlock;
    if (access_ == Access::kPacked && p_.compact_b != nullptr && !p_.b.transposed) {
      max_depth = std::min(
          max_depth,
          std::max(kMinCompactDepthBlock, round_up(std::min(p_.rows, kMaxDepthBlock), kLanes) * 2));
    }
    depth_block_ = block_size(ceil_div(p_.depth, slices_), max_depth, depth_unit_);
    const int max_columns = few_rows ? kMaxFewRowColumns : kBlockOfB / depth_block_;
    column_block_ = block_size(p_.columns, max_columns, column_unit_);
    row_block_ = block_size(p_.rows, std::max(kMinRowBlock, kBlockOfA / depth_block_), kRowUnit);
  }

  void choose_parts() {
    if (cycles() < kMinCyclesToSplit || thread_pool_for(cycles()) == nullptr) return;
    // Parts of the rows each pack B, and parts of the columns each read A.
    splits_rows_ = p_.rows > p_.columns;
    const int threads = thread_count();
    const int size = splits_rows_ ? p_.rows : p_.columns;
    const bool packs_again = splits_rows_ && access_ == Access::kPacked;
    const int efficient = size / (packs_again ? kEfficientPackingPart : kEfficientPart);
    const int per_thread = std::clamp(efficient / threads, 1, kMaxPartsPerThread);
    parts_ =
        std::min(ceil_div(threads * per_thread, batches_ * slices_), ceil_div(size, column_unit_));
  }

  bool gains_from_cache() const {
    if (p_.compact_b != nullptr) return false;
    if (access_ == Access::kFewRows) {
      return p_.rows > 1 && !p_.b.transposed &&
             int64_t{p_.depth} * p_.columns <= kMaxCachedForFewRows;
    }
    return access_ == Access::kPacked && !has_small_b() && p_.rows <= kMaxRowsToCache;
  }

  std::shared_ptr<PackedMatrix> cached_b() const {
    if (!gains_from_cache()) return nullptr;
    const auto pack = [&] { return std::make_shared<PackedMatrix>(p_.b, p_.depth, p_.columns); };
    return cached<PackedMatrix>({p_.weights, {p_.depth, p_.columns, p_.b.transposed}},
                                PackedMatrix::bytes(p_.depth, p_.columns), pack);
  }

  // A task is one part of the result, for one slice of the depth or one product of the batch.
  Task task_at(int index, const PartialSums& sums) const {
    Task task{.a = p_.a,
              .b_offset = 0,
              .c = p_.c,
              .epilogue = p_.epilogue,
              .rows = {0, p_.rows},
              .columns = {0, p_.columns},
              .depth = {0, p_.depth}};
    const int piece = index / parts_;
    if (slices_ > 1) {
      task.c = sums.slice(piece);
      task.depth = part_of(p_.depth, depth_unit_, piece, slices_);
      if (piece > 0) task.epilogue = {};
    } else if (batches_ > 1) {
      const Cursor cursor(*p_.batch, piece);
      const int offset = piece * p_.rows * p_.columns;
      task.a.data += cursor.offset(0);
      task.b_offset = cursor.offset(1);
      task.c += offset;
      task.epilogue = p_.epilogue.from(offset, 0);
    }
    if (splits_rows_) {
      task.rows = part_of(p_.rows, kRowUnit, index % parts_, parts_);
    } else {
      task.columns = part_of(p_.columns, column_unit_, index % parts_, parts_);
    }
    return task;
  }

  void run_task(const Task& task, const PackedMatrix* packed_b, float* scratch) const {
    for (int j = task.columns.begin; j < task.columns.end; j += column_block_) {
      int k = task.depth.begin;
      do {
        Block block{.columns = std::min(column_block_, task.columns.end - j),
                    .depth = std::min(depth_block_, task.depth.end - k),
                    .c_stride = p_.columns};
        // The first block of the depth adds the bias and the addend, and the last one rectifies.
        Epilogue epilogue = task.epilogue;
        if (k > task.depth.begin) {
          epilogue.bias = nullptr;
          epilogue.addend = task.c;
        }
        if (k + block.depth < task.depth.end) epilogue.rectifier = Rectifier::kNone;
        const int b_offset = task.b_offset + p_.b.offset(k, j);
        const CompactMatrix compact_b{p_.compact_b, b_offset, p_.b.stride, p_.b.transposed};
        Matrix b = p_.b;
        if (p_.compact_b == nullptr) b.data += b_offset;
        if (p_.compact_b != nullptr) {
          if (access_ == Access::kPacked) {
            block.b = pack_panels(compact_b, block.depth, block.columns, scratch);
          }
        } else if (packed_b != nullptr) {
          block.b = packed_b->panels().from(k, j);
        } else if (access_ == Access::kPacked) {
          block.b = pack_panels(b, block.depth, block.columns, scratch);
        } else {
          block.b = Panels::in_place(b);
        }
        for (int i = task.rows.begin; i < task.rows.end; i += row_block_) {
          block.rows = std::min(row_block_, task.rows.end - i);
          block.a = task.a.from(i, k);
          block.c = task.c + i * p_.columns + j;
          block.epilogue = epilogue.from(i * p_.columns + j, j);
          if (access_ != Access::kFewRows || packed_b != nullptr) {
            multiply(block);
          } else if (p_.compact_b != nullptr) {
            multiply_few_rows(block, compact_b);
          } else {
            multiply_few_rows(block, b);
          }
        }
        k += block.depth;
      } while (k < task.depth.end);
    }
  }

  static void multiply(const Block& block) {
    if (!block.a.transposed || block.a.is_indexed() || block.a.stride <= kMaxStrideInPlace ||
        block.columns < kMinColumnsToPackA) {
      return multiply_block(block);
    }
    alignas(Vec) float strip[(kMaxTransposedDepthBlock + kLanes) * kPanelWidth];
    Block tile = block;
    tile.a = {strip, kPanelWidth, true};
    for (int i = 0; i < block.rows; i += tile.rows) {
      tile.rows = block.rows - i > kPanelWidth ? kTiles[current_tile].rows : block.rows - i;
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
  Access access_ = Access::kPacked;
  // The depth and the columns are cut at multiples of these.
  int depth_unit_ = kLanes;
  int column_unit_ = kColumnUnit;
  int row_block_ = 0;
  int column_block_ = 0;
  int depth_block_ = 0;
};

// Whether the product is one block that needs no packing and no threads, and so no plan.
bool is_tiny(const Product& p) {
  const int64_t size_of_b = int64_t{p.depth} * p.columns;
  return p.batch == nullptr && !p.b.transposed && size_of_b <= kSmallB &&
         p.depth <= kMaxTransposedDepthBlock && p.rows * (size_of_b + p.columns) <= kTinyProduct;
}

// A single column would fill one lane in four. Its transpose, a single row, has the same layout.
void multiply_as_row(const Product& product) {
  const auto repeated = [&](const float*& values) {
    if (values == nullptr) return Scratch<float>();
    const Scratch<float> copies(product.rows);
    std::fill_n(copies.data(), product.rows, *values);
    values = copies.data();
    return copies;
  };
  Product row{.rows = 1,
              .columns = product.rows,
              .depth = product.depth,
              .a = {product.b.data, product.depth},
              .b = product.a.transpose(),
              .c = product.c,
              .epilogue = product.epilogue};
  const Scratch<float> bias = repeated(row.epilogue.bias);
  const Scratch<float> slope = repeated(row.epilogue.slope);
  if (product.batch == nullptr) return Plan(row).run();
  Iteration batch = *product.batch;
  std::swap(batch.strides[0], batch.strides[1]);
  row.batch = &batch;
  Plan(row).run();
}

}  // namespace

void gemm(const Product& product) {
  const int batches = product.batch != nullptr ? product.batch->size() : 1;
  tile_probe.note_work(int64_t{batches} * product.rows * product.columns * product.depth);
  if (product.compact_b != nullptr) return Plan(product).run();
  if (product.columns == 1 && !product.a.is_indexed()) return multiply_as_row(product);
  if (!is_tiny(product)) return Plan(product).run();
  multiply_block({.rows = product.rows,
                  .columns = product.columns,
                  .depth = product.depth,
                  .a = product.a,
                  .b = Panels::in_place(product.b),
                  .c = product.c,
                  .c_stride = product.columns,
                  .epilogue = product.epilogue});
}

}  // namespace wasmgrad
