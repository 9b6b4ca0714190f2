// Stores float32 values in a compact format.
#include <algorithm>
#include <cmath>
#include <new>
#include <numeric>

#include "core/kernel.h"
#include "core/parallel.h"
#include "linalg/formats/formats.h"
#include "simd/vec.h"

namespace wasmgrad {
namespace {

const Format& format_of(const Call& call) {
  std::array<const char*, formats::kAll.size()> names;
  std::ranges::transform(formats::kAll, names.begin(), &Format::name);
  return *formats::kAll[call.attribute("format").index_among(names)];
}

// The least element of each column, and then the greatest, or NaN if it has one. Both lists are
// padded with zeros to whole groups.
Tensor column_extremes(const Tensor& x, int width) {
  const int groups = ceil_div(width, kColumnGroup);
  Tensor extremes = Tensor::zeros(DType::kFloat32, {2, groups, kColumnGroup});
  parallel_for(groups, x.size() / groups, [&](int begin, int end) {
    float* lows = extremes.mutable_data();
    float* highs = lows + groups * kColumnGroup;
    const int first = begin * kColumnGroup;
    const int stop = std::min(end * kColumnGroup, width);
    for (float* list : {lows, highs}) std::copy(x.data() + first, x.data() + stop, list + first);
    for (const float* row = x.data(); row < x.data() + x.size(); row += width) {
#pragma nounroll
      for (int j = first; j < stop; j += kLanes) {
        const Vec value = keep(first_lanes(width - j), load(row + j));
        store(lows + j, at_most(load(lows + j), value));
        store(highs + j, select(is_nan(value), value, at_least(load(highs + j), value)));
      }
    }
  });
  return extremes;
}

Tensor quantize(const Call& call) {
  const Tensor& x = call.input(0);
  const Format& format = format_of(call);
  if (x.size() == 0) return x;
  // A scale for each element of a vector would take more room than it saves.
  const int width = x.rank() > 1 ? x.dim(-1) : std::gcd(x.size(), kColumnGroup);
  const int rows = x.size() / width;
  const Tensor extremes = column_extremes(x, width);
  for (const float value : std::span(extremes.data(), extremes.size())) {
    require(std::abs(value) < format.limit, "{} holds only magnitudes below {}, but x has {}",
            format.name, format.limit, value);
  }
  const BufferRef buffer = BufferRef::create(sizeof(Compact) + format.bytes(rows, width));
  auto* matrix = new (buffer->data()) Compact{.format = &format, .rows = rows, .width = width};
  format.encode(*matrix, x.data(), extremes.data(), extremes.data() + extremes.size() / 2);
  buffer->mark_compact();
  return Tensor::as_stored(buffer, DType::kFloat32, x.shape());
}

constexpr Kernel kKernels[] = {
    {"Quantize", {{"x", kFloat}}, {"format"}, quantize, kZeroGradient | kChecksValues}};
const Registration registration(kKernels);

}  // namespace
}  // namespace wasmgrad
