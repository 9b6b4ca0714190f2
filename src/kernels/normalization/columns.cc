#include "kernels/normalization/columns.h"

#include <algorithm>
#include <cstring>

#include "core/parallel.h"

namespace wasmgrad {
namespace {

// The sums and the coefficients of this many strips stay in the first cache.
constexpr int kBandStrips = 96;

}  // namespace

Columns::Columns(const Tensor& x, int samples)
    : samples_(samples),
      channels_(x.dim(-1)),
      rows_(x.size() / samples / channels_),
      width_(channels_) {
  const auto is_narrow = [&] { return width_ < (width_ % kVectorPair == 0 ? 64 : 256); };
  for (; is_narrow() && rows_ % 2 == 0 && rows_ >= kChunkRows; rows_ /= 2) width_ *= 2;
  chunks_ = ceil_div(rows_, kChunkRows);
  strips_ = ceil_div(width_, kVectorPair);
  coefficients_ = Scratch<Coefficients>(int64_t{samples} * strips_);
  sums_ = Scratch<StripSums>(int64_t{samples} * chunks_ * strips_);
  // Lanes past the last column are computed too, and stray subnormals would make that slow.
  for (int sample = 1; sample <= samples; ++sample) coefficients_[sample * strips_ - 1] = {};
}

void Columns::sum_blocks(FunctionRef<void(const Block&, StripSums*)> add) {
  const int bands = ceil_div(strips_, kBandStrips);
  const int64_t cycles = int64_t{std::min(rows_, kChunkRows)} * (width_ / bands);
  parallel_for(samples_ * chunks_ * bands, cycles, [&](int begin, int end) {
    // Backwards, since the last kernel left the end of x in the cache, and the next pass will start
    // at the front.
    for (int i = end - 1; i >= begin; --i) {
      const int chunk = i / bands, strip = i % bands * kBandStrips;
      const int sample = chunk / chunks_, row = chunk % chunks_ * kChunkRows;
      const int column = strip * kVectorPair;
      StripSums* sums = &sums_[chunk * strips_ + strip];
      std::memset(sums, 0, std::min(kBandStrips, strips_ - strip) * sizeof(StripSums));
      add({(sample * rows_ + row) * width_ + column, std::min(kChunkRows, rows_ - row),
           std::min(kBandStrips * kVectorPair, width_ - column), width_,
           &coefficients_[sample * strips_ + strip]},
          sums);
    }
  });
}

void Columns::for_each_block(FunctionRef<void(const Block&)> write) const {
  parallel_for(samples_ * rows_, width_, [&](int begin, int end) {
    for (int row = begin; row < end;) {
      const int sample = row / rows_;
      const int rows = std::min(end, (sample + 1) * rows_) - row;
      write({row * width_, rows, width_, width_, &coefficients_[sample * strips_]});
      row += rows;
    }
  });
}

}  // namespace wasmgrad
