#include "xnn/convolution.h"

#include "core/cache.h"
#include "core/copy.h"
#include "core/dry_run.h"
#include "core/parallel.h"
#include "xnn/operator.h"

namespace wasmgrad::xnn {
namespace {

constexpr int64_t kMaxTableEntries = 4 << 20;
// Its tables are computed in 32 bits.
constexpr int kMaxReach = 1 << 12;

// Returns the bytes of workspace that a run needs.
size_t reshape(const Operator& op, const Window& window, pthreadpool* pool) {
  size_t bytes = 0;
  size_t alignment = 0;
  check(xnn_reshape_convolution2d_nhwc_f32(op.get(), window.batch, window.height.input,
                                           window.width.input, &bytes, &alignment, nullptr, nullptr,
                                           pool));
  return bytes;
}

// The table of pointers is made anew in each run's workspace, so one operator serves all sizes.
std::shared_ptr<Operator> create(const Convolution& convolution) {
  const auto& [window, filter, bias, rectifier] = convolution;
  const float low = rectifier == Rectifier::kNone ? -kInfinity : 0;
  const float high = rectifier == Rectifier::kRelu6 ? 6 : kInfinity;
  const auto& [rank, batch, channels, depth, height, width] = window;
  const int outputs = filter.dim(-1);
  const Tensor weights = transposed(filter, {3, 0, 1, 2});
  const auto op = std::make_shared<Operator>();
  xnn_operator_t created = nullptr;
  initialize();
  check(xnn_create_convolution2d_nhwc_f32(
      height.pad_before, width.pad_after(), height.pad_after(), width.pad_before, height.taps,
      width.taps, height.stride, width.stride, height.dilation, width.dilation, 1, channels,
      outputs, channels, outputs, weights.data(),
      bias != nullptr ? reinterpret_cast<const float*>(bias->data()) : nullptr, low, high,
      XNN_FLAG_TRANSIENT_INDIRECTION_BUFFER, nullptr, nullptr, &created));
  op->reset(created);
  // The first reshape allocates a row of zeros, which belongs to the cache entry.
  reshape(*op, window, nullptr);
  return op;
}

CacheKey key_of(const Convolution& convolution) {
  const auto& [window, filter, bias, rectifier] = convolution;
  const auto& [rank, batch, channels, depth, height, width] = window;
  return {filter.buffer(),
          {channels, static_cast<int>(rectifier), height.taps, height.stride, height.dilation,
           height.pad_before, height.pad_after(), width.taps, width.stride, width.dilation,
           width.pad_before, width.pad_after()},
          bias != nullptr ? bias->id() : 0};
}

}  // namespace

bool can_convolve(const Window& window, const Epilogue& epilogue) {
  if (epilogue.addend != nullptr || epilogue.rectifier == Rectifier::kPrelu) return false;
  for (const WindowAxis& axis : {window.height, window.width}) {
    if (axis.pad_before < 0 || axis.pad_before >= axis.span()) return false;
    // It works out the output's size itself, so it cannot stop short of the input's end.
    if (int64_t{axis.output} * axis.stride - axis.pad_before + axis.span() <= axis.input)
      return false;
    if (axis.pad_after() >= axis.span() || std::max(axis.span(), axis.stride) > kMaxReach) {
      return false;
    }
  }
  const int64_t entries = int64_t{window.height.output} * window.width.output * window.taps();
  return window.spatial_rank == 2 && window.taps() > 1 && entries <= kMaxTableEntries;
}

void convolve(const Convolution& convolution, const float* x, float* y) {
  if (DryRun::is_active()) return;
  const Window& window = convolution.window;
  const auto make = [&] { return create(convolution); };
  const std::shared_ptr<Operator> op =
      cached_or_made<Operator>(key_of(convolution), convolution.filter.buffer()->bytes(), make);

  const int64_t pixels = window.output_shape(1).product();
  pthreadpool* pool = thread_pool_for(pixels * convolution.filter.size() / 8);
  const Scratch<std::byte> workspace(static_cast<int64_t>(reshape(*op, window, pool)));
  check(xnn_setup_convolution2d_nhwc_f32(op->get(), workspace.data(), x, y));
  check(xnn_run_operator(op->get(), pool));
}

}  // namespace wasmgrad::xnn
