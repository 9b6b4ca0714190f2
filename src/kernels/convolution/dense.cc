#include "kernels/convolution/dense.h"

#include <memory>

#include "core/cache.h"
#include "core/copy.h"
#include "core/parallel.h"
#include "kernels/convolution/mirrored.h"
#include "linalg/block.h"
#include "linalg/gemm.h"
#include "linalg/patches.h"
#include "linalg/winograd.h"
#include "xnn/convolution.h"

namespace wasmgrad::dense {
namespace {

// Runs a product whose A is the matrix of x's patches.
void multiply_patches(const Window& window, const Tensor& x, Product product) {
  const auto gather = [&](Range pixels, Range columns, float* target, int stride) {
    gather_patches(window, x.data(), pixels, columns, target, stride);
  };
  const Gather gather_ref = gather;
  product.a.data = x.data();
  product.a.stride = window.channels;
  if (!is_pointwise(window)) product.gather_a = &gather_ref;
  gemm(product);
}

// Gathering patches costs the most when few output channels share them. XNNPACK gathers nothing,
// but pays for every tap of every tile, and for packing a filter that may change at each step.
bool prefers_xnnpack(const Window& window, int outputs, const Epilogue& epilogue) {
  return window.channels >= 16 && outputs > kLanes && outputs <= 32 && epilogue.slope == nullptr &&
         epilogue.addend == nullptr && window.output_shape(1).product() >= 512 &&
         xnn::can_convolve(window, false);
}

// Multiplies dy by the filter's transpose, a band of output rows at a time, and adds the patches
// to dx. Bands are so long that only neighbours overlap: first the even ones run, then the odd.
class PatchScatter {
 public:
  PatchScatter(const Window& window, const Tensor& dy, const Tensor& filter)
      : window_(window),
        dy_(dy),
        depth_(dy.dim(-1)),
        columns_(filter.size() / depth_),
        pixels_(dy.size() / depth_),
        column_block_(std::min(round_up(columns_, kPanelWidth), 320)),
        row_block_(round_up(std::max(24, 4096 / column_block_), kTileRows)) {
    const auto pack = [&] {
      return std::make_shared<PackedMatrix>(Matrix{filter.data(), depth_, true}, depth_, columns_);
    };
    filter_ = cached_or_made<PackedMatrix>(
        {pixels_ <= 256 ? filter.buffer() : nullptr, {depth_, columns_, 1}},
        PackedMatrix::bytes(depth_, columns_), pack);
    const WindowAxis& outer = window.spatial_rank == 3 ? window.depth : window.height;
    const int row = pixels_ / window.batch / outer.output;
    const int rows = std::max(ceil_div(outer.span(), outer.stride) - 1, ceil_div(96, row));
    band_ = static_cast<int>(std::min<int64_t>(int64_t{rows} * row, pixels_));
    phases_ = outer.span() > outer.stride ? 2 : 1;
  }

  void add_to(float* dx) const {
    const int per_thread = row_block_ * column_block_;
    const Scratch<float> scratch(int64_t{per_thread} * thread_count());
    const int bands = ceil_div(pixels_, band_);
    const int64_t cycles = int64_t{band_} * columns_ / 8 * (depth_ + 4);
    for (int phase = 0; phase < phases_; ++phase) {
      parallel_for(ceil_div(bands - phase, phases_), cycles, [&](int begin, int end, int thread) {
        for (int index = begin; index < end; ++index) {
          const int first = (index * phases_ + phase) * band_;
          add_band({first, first + std::min(band_, pixels_ - first)}, dx,
                   &scratch[thread * per_thread]);
        }
      });
    }
  }

 private:
  void add_band(Range band, float* dx, float* patches) const {
    for (int j = 0; j < columns_; j += column_block_) {
      const int columns = std::min(column_block_, columns_ - j);
      for (int i = band.begin; i < band.end; i += row_block_) {
        const int rows = std::min(row_block_, band.end - i);
        multiply_block({rows,
                        round_up(columns, kLanes),
                        depth_,
                        {dy_.data() + i * depth_, depth_},
                        filter_->panels().from(0, j),
                        patches,
                        column_block_});
        scatter_patches(window_, dx, {i, i + rows}, {j, j + columns}, patches, column_block_);
      }
    }
  }

  const Window& window_;
  const Tensor& dy_;
  int depth_;
  int columns_;
  int pixels_;
  int column_block_;
  int row_block_;
  int band_;
  int phases_;
  std::shared_ptr<PackedMatrix> filter_;
};

}  // namespace

Tensor convolve(const Window& window, const Tensor& x, const Tensor& filter,
                const Epilogue& epilogue, Buffer* bias) {
  const int outputs = filter.dim(-1);
  Tensor y = Tensor::uninitialized(DType::kFloat32, window.output_shape(outputs));
  if (winograd::suits(window, outputs) && winograd::suits_filter(filter) &&
      winograd::convolve(window, x.data(), filter, epilogue, y.mutable_data())) {
    return y;
  }
  if (prefers_xnnpack(window, outputs, epilogue)) {
    xnn::convolve({window, filter, false, bias, epilogue.low, epilogue.high}, x.data(),
                  y.mutable_data());
    return y;
  }
  multiply_patches(window, x,
                   {.rows = y.size() / outputs,
                    .columns = outputs,
                    .depth = filter.size() / outputs,
                    .b = {filter.data(), outputs},
                    .c = y.mutable_data(),
                    .epilogue = epilogue,
                    .weights = filter.buffer()});
  return y;
}

Tensor input_gradient(const Window& window, const Tensor& dy, const Tensor& filter) {
  const int inputs = window.channels;
  const int outputs = dy.dim(-1);
  Tensor dx = Tensor::uninitialized(DType::kFloat32, window.input_shape());
  if (is_pointwise(window)) {
    gemm({.rows = dy.size() / outputs,
          .columns = inputs,
          .depth = outputs,
          .a = {dy.data(), outputs},
          .b = {filter.data(), outputs, true},
          .c = dx.mutable_data(),
          .weights = filter.buffer()});
    return dx;
  }
  const std::optional<Window> mirror = mirrored(window, outputs);
  if (mirror && winograd::suits(*mirror, inputs) && winograd::suits_filter(filter)) {
    const int tap = inputs * outputs;
    const Tensor reversed =
        extract_box(filter, {3, 3, outputs, inputs}, {8 * tap, {-3 * tap, -tap, 1, outputs}});
    if (winograd::convolve(*mirror, dy.data(), reversed, {}, dx.mutable_data())) return dx;
  }
  std::fill_n(dx.mutable_data(), dx.size(), 0);
  PatchScatter(window, dy, filter).add_to(dx.mutable_data());
  return dx;
}

Tensor filter_gradient(const Window& window, const Tensor& x, const Tensor& dy,
                       const Shape& filter) {
  const int outputs = dy.dim(-1);
  Tensor gradient = Tensor::uninitialized(DType::kFloat32, filter);
  if (winograd::suits(window, outputs) &&
      winograd::filter_gradient(window, x.data(), dy, gradient.mutable_data())) {
    return gradient;
  }
  multiply_patches(window, x,
                   {.rows = gradient.size() / outputs,
                    .columns = outputs,
                    .depth = dy.size() / outputs,
                    .a = {.transposed = true},
                    .b = {dy.data(), outputs},
                    .c = gradient.mutable_data()});
  return gradient;
}

}  // namespace wasmgrad::dense
