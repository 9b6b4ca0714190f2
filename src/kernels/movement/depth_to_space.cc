// Moving channels into square spatial blocks, and back. The channel of the deep tensor is
// (row in the block * block + column in the block) * depth + channel of the wide one.
#include <cstdint>

#include "core/copy.h"
#include "core/kernel.h"

namespace wasmgrad {
namespace {

struct Layout {
  explicit Layout(const Call& call)
      : block(call.attribute("blockSize").integer()),
        channels_first(call.attribute("dataFormat").choice({"NHWC", "NCHW"}) == 1) {
    require_rank(call.input(0), 4, "x");
    require(block > 0, "blockSize must be positive, but is {}", block);
  }

  int height_axis() const { return channels_first ? 2 : 1; }
  int depth_axis() const { return channels_first ? 1 : 3; }

  int block;
  bool channels_first;
};

// Reshapes x so that the blocks have axes of their own, transposes it, and reshapes the result.
Tensor shuffled(const Tensor& x, const Shape& unfolded, const Dims& order, const Shape& shape) {
  if (x.size() == 0) return x.reshaped(shape);
  return transposed(x.reshaped(unfolded), order).reshaped(shape);
}

Tensor depth_to_space(const Call& call) {
  const Tensor& x = call.input(0);
  const Layout layout(call);
  const int block = layout.block;
  const int height = x.dim(layout.height_axis());
  const int width = x.dim(layout.height_axis() + 1);
  require(x.dim(layout.depth_axis()) % (int64_t{block} * block) == 0,
          "the depth of shape {} is not divisible by the square of blockSize {}", x.shape(), block);
  const int depth = x.dim(layout.depth_axis()) / block / block;
  const int rows = checked_dimension(int64_t{height} * block);
  const int columns = checked_dimension(int64_t{width} * block);
  const int batch = x.dim(0);
  if (layout.channels_first) {
    return shuffled(x, {batch, block, block, depth, height, width}, {0, 3, 4, 1, 5, 2},
                    {batch, depth, rows, columns});
  }
  return shuffled(x, {batch, height, width, block, block, depth}, {0, 1, 3, 2, 4, 5},
                  {batch, rows, columns, depth});
}

Tensor space_to_depth(const Call& call) {
  const Tensor& x = call.input(0);
  const Layout layout(call);
  const int block = layout.block;
  const int rows = x.dim(layout.height_axis());
  const int columns = x.dim(layout.height_axis() + 1);
  require(rows % block == 0 && columns % block == 0,
          "the height and width of shape {} are not divisible by blockSize {}", x.shape(), block);
  const int height = rows / block;
  const int width = columns / block;
  const int depth = x.dim(layout.depth_axis());
  const int channels =
      checked_dimension(int64_t{checked_dimension(int64_t{depth} * block)} * block);
  const int batch = x.dim(0);
  if (layout.channels_first) {
    return shuffled(x, {batch, depth, height, block, width, block}, {0, 3, 5, 1, 2, 4},
                    {batch, channels, height, width});
  }
  return shuffled(x, {batch, height, block, width, block, depth}, {0, 1, 3, 2, 4, 5},
                  {batch, height, width, channels});
}

constexpr Kernel kKernels[] = {
    {"DepthToSpace", {{"x", kAny}}, {"blockSize", "dataFormat"}, depth_to_space},
    {"SpaceToDepth", {{"x", kAny}}, {"blockSize", "dataFormat"}, space_to_depth},
};
const Registration registration(kKernels);

}  // namespace
}  // namespace wasmgrad
