#include "kernels/movement/bands.h"

#include <algorithm>
#include <cstdint>

#include "core/parallel.h"

namespace wasmgrad {

void Band::read_from(const Tensor& part, size_t bytes) {
  copy_runs(next_, part.data<std::byte>() + first_row_ * bytes,
            {bytes, rows_, row_step_, static_cast<ptrdiff_t>(bytes)});
  next_ += bytes;
}

void Band::write_to(const Tensor& part, size_t bytes) {
  copy_runs(part.mutable_data<std::byte>() + first_row_ * bytes, next_,
            {bytes, rows_, static_cast<ptrdiff_t>(bytes), row_step_});
  next_ += bytes;
}

void Band::fill(const Pattern& pattern, size_t bytes) {
  fill_runs(next_, pattern, {bytes, rows_, row_step_});
  next_ += bytes;
}

void for_each_band(const Tensor& whole, int axis, int parts,
                   FunctionRef<void(Band&, size_t)> visit) {
  if (whole.size() == 0) return;
  const int rows = whole.shape().product(0, axis);
  const size_t step_bytes =
      static_cast<size_t>(whole.shape().product(axis + 1)) * whole.element_bytes();
  const size_t row_bytes = step_bytes * whole.dim(axis);
  // With very many parts, each still gets a few cache lines of work from a band.
  constexpr int64_t kMinBytesPerPart = 256;
  const int64_t band_bytes = std::max<int64_t>(kBlockBytes, kMinBytesPerPart * parts);
  const auto band_rows = static_cast<int>(std::clamp<int64_t>(band_bytes / row_bytes, 1, rows));
  const int64_t band_cycles = int64_t{band_rows} * (row_bytes / 8 + parts);
  parallel_for(ceil_div(rows, band_rows), band_cycles, [&](int begin, int end) {
    for (int index = begin; index < end; ++index) {
      const int first = index * band_rows;
      Band band(whole, row_bytes, first, std::min(band_rows, rows - first));
      visit(band, step_bytes);
    }
  });
}

}  // namespace wasmgrad
