// The k largest elements of each row, in descending order. Equal elements keep their order, and NaN
// counts as larger than any number. With `ascending`, it gives the k smallest, in ascending order.
#include <algorithm>
#include <bit>
#include <limits>
#include <utility>

#include "core/kernel.h"
#include "core/parallel.h"
#include "ops/cast.h"
#include "simd/vec.h"

namespace wasmgrad {
namespace {

// An element's key in the high half and its index in the low half. Sorting entries in ascending
// order puts the elements in the order of the result.
using Entry = int64_t;

Entry entry_of(int32_t key, int index) { return Entry{key} * (Entry{1} << 32) + index; }
int32_t key_of(Entry entry) { return static_cast<int32_t>(entry >> 32); }
int index_of(Entry entry) { return static_cast<int32_t>(entry); }

// Merges two sorted runs that lie side by side. The order of real data cannot be predicted, so each
// step chooses by arithmetic, and not by a branch.
void merge_runs(const Entry* left, const Entry* middle, const Entry* end, Entry* merged) {
  const Entry* right = middle;
  while (left < middle && right < end) {
    const bool takes_right = *right < *left;
    *merged++ = std::min(*left, *right);
    right += takes_right;
    left += !takes_right;
  }
  while (left < middle) *merged++ = *left++;
  while (right < end) *merged++ = *right++;
}

// A merge sort, which moves the entries between two arrays. Returns the one that has the result.
const Entry* merge_sort(Entry* entries, Entry* spare, int count) {
  for (int run = 1; run < count; run *= 2, std::swap(entries, spare)) {
    for (int start = 0; start < count; start += 2 * run) {
      merge_runs(entries + start, entries + std::min(start + run, count),
                 entries + std::min(start + 2 * run, count), spare + start);
    }
  }
  return entries;
}

// Keeps a row's best entries. Most elements fail a vector comparison with the k-th best so far.
class TopKSearch {
 public:
  TopKSearch(int length, int k, bool is_float, bool ascending)
      : length_(length), k_(k), is_float_(is_float), flip_(ascending ? -1 : 0) {}

  // How many entries `select` needs room for.
  int capacity() const { return is_small() ? k_ : 2 * k_ + kLanes; }

  // Returns the best k entries, in order, somewhere in that room.
  const Entry* select(const int32_t* row, Entry* entries) const {
    if (is_small()) {
      by_insertion(row, entries);
      return entries;
    }
    by_partition(row, entries);
    return merge_sort(entries, entries + k_, k_);
  }

 private:
  static constexpr int kMaxInsertionSort = 16;

  bool is_small() const { return k_ <= kMaxInsertionSort; }

  // The keys of four elements. A larger element has a smaller key.
  IVec descending_keys_at(const int32_t* x) const {
    const IVec bits = load<IVec>(x);
    if (!is_float_) return ~bits;
    constexpr int32_t kMagnitude = std::numeric_limits<int32_t>::max();
    const IVec magnitude = bits & kMagnitude;
    return wasmgrad::select(is_nan(from_bits(bits)), IVec(-kMagnitude),
                            wasmgrad::select(bits >> 31, magnitude, -magnitude));
  }

  // Calls offer(entry) for the first k elements, and for each later one whose key is below the
  // threshold. The callback may lower the threshold.
  template <typename Offer>
  void scan(const int32_t* row, const int32_t& threshold, Offer offer) const {
    for (int i = 0; i < length_; i += kLanes) {
      const IVec keys = descending_keys_at(row + i) ^ flip_;
      if (i >= k_ && !any(keys < threshold)) continue;
#pragma clang loop unroll(disable)
      for (int lane = 0; lane < std::min(kLanes, length_ - i); ++lane) {
        if (keys[lane] < threshold || i + lane < k_) offer(entry_of(keys[lane], i + lane));
      }
    }
  }

  void by_insertion(const int32_t* row, Entry* entries) const {
    int count = 0;
    int32_t threshold = 0;
    scan(row, threshold, [&](Entry entry) {
      count = std::min(count + 1, k_);
      int slot = count - 1;
      for (; slot > 0 && entry < entries[slot - 1]; --slot) entries[slot] = entries[slot - 1];
      entries[slot] = entry;
      threshold = key_of(entries[count - 1]);
    });
  }

  // Leaves the best k entries first, in any order.
  void by_partition(const int32_t* row, Entry* entries) const {
    int count = 0;
    int32_t threshold = std::numeric_limits<int32_t>::min();
    const auto keep_best = [&] {
      std::nth_element(entries, entries + k_ - 1, entries + count);
      count = k_;
      threshold = key_of(entries[k_ - 1]);
    };
    scan(row, threshold, [&, full = capacity()](Entry entry) {
      entries[count++] = entry;
      if (index_of(entry) < k_) threshold = std::max(threshold, key_of(entry));
      if (count == full) keep_best();
    });
    if (count > k_) keep_best();
  }

  int length_;
  int k_;
  bool is_float_;
  // All ones to invert the keys, which reverses their order, or else zero.
  int32_t flip_;
};

// The result is always sorted, which `sorted: false` allows too.
Tensors top_k(const Call& call) {
  const Tensor& input = call.input(0);
  require(input.rank() > 0, "x must have rank 1 or more");
  const int length = input.dim(-1);
  const int k = call.attribute("k").integer_or(1);
  require(k >= 0 && k <= length, "k must be in [0, {}], but is {}", length, k);
  const bool ascending = call.attribute("ascending").flag();
  const Tensor x = cast(input, promote(input.dtype(), DType::kInt32));
  Shape shape = x.shape();
  shape.back() = k;
  const Tensor values = Tensor::uninitialized(x.dtype(), shape);
  const Tensor indices = Tensor::uninitialized(DType::kInt32, shape);

  if (values.size() > 0) {
    const TopKSearch search(length, k, x.dtype() == DType::kFloat32, ascending);
    const int rows = x.size() / length;
    // A lone row runs on thread 0. The gap keeps the threads off each other's cache lines.
    constexpr int kGapEntries = 8;
    constexpr int64_t kCyclesPerResult = 64;
    const int room = search.capacity() + kGapEntries;
    const Scratch<Entry> scratch(int64_t{room} * (rows == 1 ? 1 : thread_count()));
    parallel_for(rows, length + k * kCyclesPerResult, [&](int begin, int end, int thread) {
      Entry* entries = scratch.data() + thread * room;
      for (int row = begin; row < end; ++row) {
        const int32_t* from = x.data<int32_t>() + row * length;
        const Entry* best = search.select(from, entries);
#pragma clang loop vectorize(disable) unroll(disable)
        for (int i = 0; i < k; ++i) {
          indices.mutable_data<int32_t>()[row * k + i] = index_of(best[i]);
          values.mutable_data<int32_t>()[row * k + i] = from[index_of(best[i])];
        }
      }
    });
  }
  return {cast(values, input.dtype()), indices};
}

// Adds each element of dy into rows of `length` zeros, at its index.
Tensor top_k_gradient(const Call& call) {
  const Tensor dy = as_float(call.input("dy"));
  require(dy.rank() > 0, "dy must have rank 1 or more");
  require_shape(call.input("indices"), dy.shape(), "indices");
  const int length = checked_dimension(call.attribute("length").integer());
  Shape shape = dy.shape();
  const int k = std::exchange(shape.back(), length);
  Tensor dx = Tensor::zeros(DType::kFloat32, shape);
  const int32_t* indices = call.input("indices").data<int32_t>();
  float* row = dx.mutable_data();
  for (int first = 0; first < dy.size(); first += k, row += length) {
    for (int i = first; i < first + k; ++i) {
      require(indices[i] >= 0 && indices[i] < length, "the index {} is not in [0, {})", indices[i],
              length);
      row[indices[i]] += dy.data()[i];
    }
  }
  return dx;
}

constexpr Kernel kKernels[] = {
    {"TopK", {{"x", kRealOrBool}}, {"k", "ascending"}, top_k},
    {"TopKGrad",
     {{"dy", kRealOrBool}, {"indices", kInt}},
     {"length"},
     top_k_gradient,
     kChecksValues},
};
const Registration registration(kKernels);

}  // namespace
}  // namespace wasmgrad
