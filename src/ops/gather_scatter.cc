#include "ops/gather_scatter.h"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <utility>

#include "core/compact.h"
#include "core/copy.h"
#include "core/parallel.h"
#include "ops/cast.h"
#include "ops/fill.h"
#include "simd/accumulate.h"
#include "simd/vec.h"

namespace wasmgrad {
namespace {

// Short rows have loops of their own, in which a row is one or two moves.
constexpr size_t kAnyLength = 0;

template <size_t kBytes>
struct RowMover {
  static void copy(std::byte* target, const std::byte* source, size_t bytes) {
    if constexpr (kBytes == kAnyLength) {
      copy_bytes(target, source, bytes);
    } else {
      std::memcpy(target, source, kBytes);
    }
  }

  // Items [begin, end) of the list, counted across batches and outer positions.
  static void gather(std::byte* list, const std::byte* table, RowSelection selection, size_t bytes,
                     int begin, int end) {
    if (kBytes != kAnyLength) bytes = kBytes;
    const auto rows = static_cast<unsigned>(selection.rows);
    const int plane = begin / selection.count;
    const int* indices = selection.indices + plane / selection.outer * selection.count;
    int outer = plane % selection.outer;
    int item = begin % selection.count;
    table += plane * bytes * rows;
    list += begin * bytes;
    for (int remaining = end - begin; remaining > 0; item = 0, table += bytes * rows) {
      const int stop = item + std::min(remaining, selection.count - item);
      remaining -= stop - item;
      for (; item < stop; ++item, list += bytes) {
        const auto row = static_cast<unsigned>(indices[item]);
        if (row < rows) [[likely]] {
          copy(list, table + row * bytes, bytes);
        } else {
          std::memset(list, 0, bytes);
        }
      }
      if (++outer == selection.outer) {
        outer = 0;
        indices += selection.count;
      }
    }
  }

  static void overwrite(std::byte* table, const std::byte* list, RowSelection selection,
                        size_t bytes) {
    for (int item = 0; item < selection.count; ++item, list += bytes) {
      const auto row = static_cast<unsigned>(selection.indices[item]);
      if (row < static_cast<unsigned>(selection.rows)) copy(table + row * bytes, list, bytes);
    }
  }
};

auto gather_loop(size_t bytes) {
  switch (bytes) {
    case 1:
      return RowMover<1>::gather;
    case 4:
      return RowMover<4>::gather;
    case 8:
      return RowMover<8>::gather;
    case 12:
      return RowMover<12>::gather;
    case 16:
      return RowMover<16>::gather;
    default:
      return RowMover<kAnyLength>::gather;
  }
}

// Like RowMover::gather, from a compact table.
void widen_rows(float* list, const Compact& table, const RowSelection& selection, int begin,
                int end) {
  const auto [indices, count, rows, inner, batches, outer] = selection;
  for (int item = begin; item < end; ++item) {
    const int plane = item / count;
    const int row = indices[plane / outer * count + item % count];
    if (row >= 0 && row < rows) {
      table.widen((plane * rows + row) * inner, inner, list + item * inner);
    } else {
      std::memset(list + item * inner, 0, inner * sizeof(float));
    }
  }
}

// One thread's share of sum_rows: some consecutive rows of one plane of the table.
struct Band {
  const void* list;
  const int* indices;
  const int* sources;
  unsigned first_row;
  unsigned rows;
  int inner;
};

template <typename T, typename V, int kInner = kAnyLength>
void add_items(void* band_sums, Band band, int begin, int end) {
  const int inner = kInner == kAnyLength ? band.inner : kInner;
  const auto item_at = [&](int item) {
    return static_cast<const T*>(band.list) + (band.sources ? band.sources[item] : item) * inner;
  };
  for (int item = begin; item < end; ++item) {
    const unsigned row = band.indices[item] - band.first_row;
    if (row >= band.rows) continue;
    T* sum = static_cast<T*>(band_sums) + row * inner;
    const T* a = item_at(item);
    // Sorted indices repeat, and four items of one row then share a load and a store of its sum.
    if (end - item < kLanes || any(load<IVec>(band.indices + item) != band.indices[item])) {
      add_to(sum, inner, [&](int i) { return load<V>(a + i); });
      continue;
    }
    const T* b = item_at(++item);
    const T* c = item_at(++item);
    const T* d = item_at(++item);
    add_to(sum, inner, [&](int i) {
      return (load<V>(a + i) + load<V>(b + i)) + (load<V>(c + i) + load<V>(d + i));
    });
  }
}

// The weighted histogram, where looking for repeats would cost more than the sums.
void add_numbers(void* band_sums, Band band, int begin, int end) {
  auto* sums = static_cast<float*>(band_sums);
  for (int item = begin; item < end; ++item) {
    const unsigned row = band.indices[item] - band.first_row;
    if (row < band.rows) sums[row] += static_cast<const float*>(band.list)[item];
  }
}

auto add_loop(bool integers, int inner, bool indirect) {
  if (integers) return add_items<uint32_t, UVec>;
  if (inner == 1) return indirect ? add_items<float, Vec, 1> : &add_numbers;
  return inner == 3 ? add_items<float, Vec, 3> : add_items<float, Vec>;
}

// Keeps a band's float32 sums from drifting. Items are added a block at a time, and between blocks,
// the sum of each row that has had many items is moved into a total of doubles. Counting every item
// would cost as much as adding it, so those rows are found from a sample.
class LongSums {
 public:
  static constexpr int kBlockItems = 1024;

  struct Row {
    int samples = 0;  // Since its sum was last moved.
    int total = -1;   // Which of the totals is its own.
  };

  static int64_t totals_needed(int64_t rows, int count) {
    const int samples = ceil_div(count, kBlockItems) * ceil_div(kBlockItems, kSampleStep);
    return std::min<int64_t>(rows, samples / kSamplesPerMove);
  }

  LongSums(const Band& band, float* sums, Row* rows, double* totals)
      : band_(band), sums_(sums), rows_(rows), totals_(totals) {
    std::fill_n(rows, band.rows, Row());
  }

  void after_block(int begin, int end) {
    // Each block starts its sample elsewhere, so that no repeating pattern of indices escapes it.
    for (int item = end - 1 - begin / kBlockItems % kSampleStep; item >= begin;
         item -= kSampleStep) {
      const unsigned row = band_.indices[item] - band_.first_row;
      if (row < band_.rows && ++rows_[row].samples == kSamplesPerMove) move(row);
    }
  }

  // Adds the totals back to what is left of the sums.
  void finish() const {
    for (unsigned row = 0; row < band_.rows; ++row) {
      if (rows_[row].total < 0) continue;
      float* sum = sums_ + row * band_.inner;
      const double* total = total_of(row);
#pragma clang loop unroll(disable) vectorize(disable)
      for (int i = 0; i < band_.inner; ++i) sum[i] = static_cast<float>(sum[i] + total[i]);
    }
  }

 private:
  static constexpr int kSampleStep = 17;
  static constexpr int kSamplesPerMove = 16;

  double* total_of(unsigned row) const { return totals_ + rows_[row].total * band_.inner; }

  void move(unsigned row) {
    if (rows_[row].total < 0) {
      rows_[row].total = totals_used_++;
      std::fill_n(total_of(row), band_.inner, 0.0);
    }
    rows_[row].samples = 0;
    float* sum = sums_ + row * band_.inner;
    double* total = total_of(row);
#pragma clang loop unroll(disable) interleave(disable)
    for (int i = 0; i < band_.inner; ++i) total[i] += std::exchange(sum[i], 0);
  }

  const Band& band_;
  float* sums_;
  Row* rows_;
  double* totals_;
  int totals_used_ = 0;
};

}  // namespace

Tensor gather_rows(const Tensor& table, const RowSelection& selection, const Shape& shape) {
  Tensor list = Tensor::uninitialized(table.dtype(), shape);
  if (list.size() == 0) return list;
  const size_t bytes = static_cast<size_t>(selection.inner) * table.element_bytes();
  const auto loop = gather_loop(bytes);
  parallel_for(list.size() / selection.inner, 2 + bytes / 8, [&](int begin, int end) {
    if (table.compact() != nullptr) {
      return widen_rows(list.mutable_data(), *table.compact(), selection, begin, end);
    }
    loop(list.mutable_data<std::byte>(), table.data<std::byte>(), selection, bytes, begin, end);
  });
  return list;
}

Tensor sum_rows(const Tensor& list, const RowSelection& selection, const Shape& shape,
                const int* sources) {
  if (list.dtype() == DType::kBool) {
    return sum_rows(cast(list, DType::kInt32), selection, shape, sources);
  }
  Tensor table = Tensor::uninitialized(list.dtype(), shape);
  if (table.size() == 0) return table;
  const bool exact = list.dtype() == DType::kInt32;
  const int count = selection.count;
  const int64_t rows = selection.rows;
  const int inner = selection.inner * (table.element_bytes() / 4);
  const int planes = selection.batches * selection.outer;
  const auto add = add_loop(exact, inner, sources != nullptr);

  constexpr int kBlock = LongSums::kBlockItems;
  const bool is_long = !exact && count > kBlock;
  const int64_t totals_size = is_long ? LongSums::totals_needed(rows, count) * inner : 0;
  const auto counts =
      is_long ? Scratch<LongSums::Row>(rows * thread_count()) : Scratch<LongSums::Row>();
  const auto totals = is_long ? Scratch<double>(totals_size * thread_count()) : Scratch<double>();

  // Each band reads all the indices, which pays only for long rows. A row's items are added in
  // their order, whichever band has it.
  const int bands = inner >= 16 && planes < thread_count() ? thread_count() : 1;
  const int64_t cycles = (count + rows / 2) * (2 + inner / 2) / bands;
  parallel_for(planes * bands, cycles, [&](int begin, int end, int thread) {
    for (int task = begin; task < end;) {
      const int plane = task / bands;
      const int next = std::min(end, (plane + 1) * bands);
      const auto first_row = static_cast<unsigned>(rows * (task - plane * bands) / bands);
      const auto end_row = static_cast<unsigned>(rows * (next - plane * bands) / bands);
      task = next;
      const Band band{list.data() + plane * count * inner,
                      selection.indices + plane / selection.outer * count,
                      sources,
                      first_row,
                      end_row - first_row,
                      inner};
      const size_t offset = (plane * rows + first_row) * inner;
      const int size = band.rows * inner;
      float* sums = table.mutable_data() + offset;
      std::memset(sums, 0, size * sizeof(float));
      if (!is_long) {
        add(sums, band, 0, count);
        continue;
      }
      LongSums long_sums(band, sums, &counts[thread * rows], &totals[thread * totals_size]);
      for (int item = 0, stop = 0; item < count; item = stop) {
        stop = item + std::min(count - item, kBlock);
        add(sums, band, item, stop);
        long_sums.after_block(item, stop);
      }
      long_sums.finish();
    }
  });
  return table;
}

void write_rows(const Tensor& table, const Tensor& list, const RowSelection& selection) {
  if (table.size() == 0) return;
  const size_t bytes = static_cast<size_t>(selection.inner) * table.element_bytes();
  const auto loop = bytes == 4 ? RowMover<4>::overwrite : RowMover<kAnyLength>::overwrite;
  loop(table.mutable_data<std::byte>(), list.data<std::byte>(), selection, bytes);
}

Tensor overwrite_rows(const Tensor& background, const Tensor& list, const RowSelection& selection,
                      const Shape& shape) {
  Tensor table = writable_copy(background, shape);
  write_rows(table, list, selection);
  return table;
}

}  // namespace wasmgrad
