#include "xnn/pooling.h"

#include <cstddef>

#include "core/parallel.h"
#include "simd/vec.h"
#include "xnn/operator.h"

namespace wasmgrad::xnn {
namespace {

// XNNPACK refuses gaps between windows, and pads by repeating the edge, which is wrong for a window
// that is all padding. Its table of taps grows with the window, even past the input.
bool is_supported(const WindowAxis& axis) {
  return axis.taps <= axis.input && axis.stride <= axis.taps && axis.pad_before < axis.taps &&
         axis.pad_after() < axis.taps;
}

// Its passes over nine taps, then eight at a time, suit middling windows with many channels. A
// maximum must also pay for has_nan: it keeps pace only with full passes and much overlap.
bool keeps_pace(Pooling kind, const Window& window) {
  const int taps = window.taps();
  if (kind == Pooling::kAverage) return window.channels >= 128 && taps > 9 && taps <= 256;
  return window.channels >= 256 && taps == 9 + 2 * 8 && window.height.stride == 1 &&
         window.width.stride == 1 && window.height.output * window.width.output >= taps;
}

// Its tree of maxima can lose a number that it compares with NaN.
bool has_nan(const Tensor& x) {
  const float* values = x.data();
  IVec found = 0;
  int i = 0;
  for (; i <= x.size() - 4 * kLanes; i += 4 * kLanes) {
    // Infinities of both signs raise a false alarm, which only costs time.
    found |= is_nan((load(values + i) + load(values + i + kLanes)) +
                    (load(values + i + 2 * kLanes) + load(values + i + 3 * kLanes)));
  }
  for (; i < x.size(); ++i) found |= is_nan(values[i]);
  return any(found);
}

void max_pool(const Window& window, const Tensor& x, const Tensor& y, pthreadpool* pool) {
  const auto& [rank, batch, channels, depth, height, width] = window;
  xnn_operator_t op = nullptr;
  check(xnn_create_max_pooling2d_nhwc_f32(height.pad_before, width.pad_after(), height.pad_after(),
                                          width.pad_before, height.taps, width.taps, height.stride,
                                          width.stride, 1, 1, -kInfinity, kInfinity, 0, &op));
  const Operator owner(op);
  check(xnn_reshape_max_pooling2d_nhwc_f32(op, batch, height.input, width.input, channels, channels,
                                           channels, nullptr, nullptr, pool));
  check(xnn_setup_max_pooling2d_nhwc_f32(op, x.data(), y.mutable_data()));
  check(xnn_run_operator(op, pool));
}

void average_pool(const Window& window, const Tensor& x, const Tensor& y, pthreadpool* pool) {
  const auto& [rank, batch, channels, depth, height, width] = window;
  xnn_operator_t op = nullptr;
  check(xnn_create_average_pooling2d_nhwc_f32(
      height.pad_before, width.pad_after(), height.pad_after(), width.pad_before, height.taps,
      width.taps, height.stride, width.stride, -kInfinity, kInfinity, 0, &op));
  const Operator owner(op);
  size_t workspace_bytes = 0;
  size_t alignment = 0;  // WebAssembly's loads need none.
  check(xnn_reshape_average_pooling2d_nhwc_f32(op, batch, height.input, width.input, channels,
                                               channels, channels, &workspace_bytes, &alignment,
                                               nullptr, nullptr, pool));
  const Scratch<std::byte> workspace(workspace_bytes);
  check(xnn_setup_average_pooling2d_nhwc_f32(op, workspace.data(), x.data(), y.mutable_data()));
  check(xnn_run_operator(op, pool));
}

}  // namespace

bool try_pooling(Pooling kind, const Window& window, const Tensor& x, const Tensor& y) {
  if (window.spatial_rank != 2 || !is_supported(window.height) || !is_supported(window.width) ||
      !keeps_pace(kind, window) || (kind == Pooling::kMax && has_nan(x))) {
    return false;
  }
  initialize();
  pthreadpool* pool = thread_pool_for(int64_t{y.size()} * window.taps() / kLanes);
  (kind == Pooling::kMax ? max_pool : average_pool)(window, x, y, pool);
  return true;
}

}  // namespace wasmgrad::xnn
