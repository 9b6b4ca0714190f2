#include "ops/lines.h"

namespace wasmgrad {

void for_each_strip(int planes, int columns, int64_t cycles_per_column,
                    FunctionRef<void(const Strip&)> body) {
  const int strips = ceil_div(columns, Strip::kMaxWidth);
  const int64_t cycles = cycles_per_column * std::min(columns, Strip::kMaxWidth) + 16;
  parallel_for(planes * strips, cycles, [&](int begin, int end) {
    Strip strip{begin / strips, begin % strips * Strip::kMaxWidth};
    for (int i = begin; i < end; ++i) {
      strip.width = std::min(columns - strip.column, Strip::kMaxWidth);
      body(strip);
      strip.column += strip.width;
      if (strip.column == columns) strip = {strip.plane + 1};
    }
  });
}

}  // namespace wasmgrad
