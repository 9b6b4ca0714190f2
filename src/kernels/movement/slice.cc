// Slices, plain and strided, and the adjoint of a strided one.
#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

#include "core/copy.h"
#include "core/kernel.h"

namespace wasmgrad {
namespace {

int count_of(const Attribute& list) {
  return list.present() ? static_cast<int>(list.numbers().size()) : 0;
}

// Axes that `begin` and `size` leave out are taken whole, and a size of -1 reaches the end.
Tensor slice(const Call& call) {
  const Tensor& x = call.input(0);
  const Attribute& begin = call.attribute("begin");
  const Attribute& size = call.attribute("size");
  const auto begins = static_cast<int>(begin.numbers().size());
  const int sizes = count_of(size);
  require(begins <= x.rank() && sizes <= x.rank(),
          "begin and size have {} and {} values, but x has rank {}", begins, sizes, x.rank());
  Shape shape = x.shape();
  Placement from{0, contiguous_strides(shape)};
  for (int axis = 0; axis < x.rank(); ++axis) {
    const int first = axis < begins ? begin.integer_at(axis) : 0;
    require(first >= 0, "slice() does not support negative begin indexing. begin[{}] is {}", axis,
            first);
    const int asked = axis < sizes ? size.integer_at(axis) : -1;
    require(asked >= -1, "size[{}] must be -1 or more, but is {}", axis, asked);
    const int available = shape[axis] - first;
    require(std::max(asked, 0) <= available,
            "a slice from {} of size {} passes the end of axis {} of shape {}", first, asked, axis,
            x.shape());
    shape[axis] = asked < 0 ? available : asked;
    if (shape[axis] > 0) from.offset += first * from.strides[axis];
  }
  return extract_box(x, shape, from);
}

// The elements that a slice takes: the result's shape, and where they lie in the input.
struct SliceBox {
  Shape shape;
  Placement place;
};

// Python's indexing. Entry i of the lists, with bit i of the masks, is one of: an ellipsis, a new
// axis, a single index, or begin:end:stride.
class StridedSlice {
 public:
  StridedSlice(const Call& call, const Shape& shape)
      : begin_(call.attribute("begin")),
        end_(call.attribute("end")),
        steps_(call.attribute("strides")),
        entries_(count_of(steps_.present() ? steps_ : begin_)),
        shape_(shape),
        strides_(contiguous_strides(shape)) {
    require(entries_ <= kMaxEntries, "a slice of {} entries is above the limit of {}", entries_,
            kMaxEntries);
    const auto mask = [&](const char* name) {
      return static_cast<unsigned>(call.attribute(name).integer_or(0)) & ((1U << entries_) - 1);
    };
    open_begins_ = mask("beginMask");
    open_ends_ = mask("endMask");
    ellipses_ = mask("ellipsisMask");
    new_axes_ = mask("newAxisMask") & ~ellipses_;
    indices_ = mask("shrinkAxisMask");
    require(std::popcount(ellipses_) <= 1, "Multiple ellipses in slice is not allowed.");
  }

  SliceBox select() {
    const int named = entries_ - std::popcount(ellipses_ | new_axes_);
    require(named <= shape_.size(), "the slice names {} axes, but the shape is {}", named, shape_);
    for (int entry = 0; entry < entries_; ++entry) {
      if (has(ellipses_, entry)) {
        take_whole(shape_.size() - named);
      } else if (has(new_axes_, entry)) {
        add_axis(1, 0);
      } else if (has(indices_, entry)) {
        take_index(entry);
      } else {
        take_range(entry);
      }
    }
    take_whole(shape_.size() - axis_);
    return box_;
  }

 private:
  static constexpr int kMaxEntries = 31;  // Each has a bit in the masks.

  static bool has(unsigned mask, int entry) { return ((mask >> entry) & 1) != 0; }

  void add_axis(int length, int stride) {
    box_.shape.push_back(length);
    box_.place.strides.push_back(stride);
  }

  void take_whole(int count) {
    for (; count > 0; --count, ++axis_) add_axis(shape_[axis_], strides_[axis_]);
  }

  int step_at(int entry) const {
    const int step = steps_.present() ? steps_.integer_at(entry) : 1;
    require(step != 0, "strides[{}] must be non-zero", entry);
    return step;
  }

  // Counts a negative position from the end. Any size is fine, since ranges are clamped.
  double position_at(const Attribute& list, int entry) const {
    require(entry < count_of(list), "{} has too few values: {}", list.name(), count_of(list));
    const double value = list.numbers()[entry];
    require(value == std::trunc(value), "{} must hold integers, but has {}", list.name(), value);
    return value < 0 ? value + shape_[axis_] : value;
  }

  void take_index(int entry) {
    require(step_at(entry) > 0, "strides[{}] must be positive for a single index", entry);
    const double index = position_at(begin_, entry);
    require(index >= 0 && index < shape_[axis_], "the index {} is outside axis {} of shape {}",
            begin_.numbers()[entry], axis_, shape_);
    box_.place.offset += static_cast<int>(index) * strides_[axis_++];
  }

  void take_range(int entry) {
    const int step = step_at(entry);
    const int low = step > 0 ? 0 : -1;
    const int high = low + shape_[axis_];
    const auto bound = [&](const Attribute& list, unsigned open, int fallback) {
      if (has(open, entry)) return fallback;
      return static_cast<int>(std::clamp<double>(position_at(list, entry), low, high));
    };
    const int first = bound(begin_, open_begins_, step > 0 ? low : high);
    const int end = bound(end_, open_ends_, step > 0 ? high : low);
    const int distance = step > 0 ? end - first : first - end;
    const int length =
        distance > 0 ? static_cast<int>((distance - 1) / std::abs(int64_t{step})) + 1 : 0;
    if (length > 0) box_.place.offset += first * strides_[axis_];
    add_axis(length, length > 1 ? step * strides_[axis_] : 0);
    ++axis_;
  }

  const Attribute& begin_;
  const Attribute& end_;
  const Attribute& steps_;
  int entries_;
  unsigned open_begins_, open_ends_, ellipses_, new_axes_, indices_;
  const Shape& shape_;
  Dims strides_;
  int axis_ = 0;  // The next axis of the input.
  SliceBox box_{};
};

Tensor strided_slice(const Call& call) {
  const Tensor& x = call.input(0);
  const SliceBox box = StridedSlice(call, x.shape()).select();
  return extract_box(x, box.shape, box.place);
}

// Zeros of the given shape, with dy where the slice lies.
Tensor strided_slice_gradient(const Call& call) {
  const Tensor& dy = call.input("dy");
  const Shape shape = call.attribute("shape").shape();
  const SliceBox box = StridedSlice(call, shape).select();
  require_shape(dy, box.shape, "dy");
  Tensor dx = Tensor::zeros(dy.dtype(), shape);
  copy_box(dy.shape(), dy, {0, contiguous_strides(dy.shape())}, dx, box.place);
  return dx;
}

constexpr Kernel kKernels[] = {
    {"Slice", {{"x", kAny}}, {"begin", "size"}, slice},
    {"StridedSlice",
     {{"x", kAny}},
     {"begin", "end", "strides", "beginMask", "endMask", "ellipsisMask", "newAxisMask",
      "shrinkAxisMask"},
     strided_slice},
    {"StridedSliceGrad",
     {{"dy", kFloat | kComplex}},
     {"shape", "begin", "end", "strides", "beginMask", "endMask", "ellipsisMask", "newAxisMask",
      "shrinkAxisMask"},
     strided_slice_gradient},
};
const Registration registration(kKernels);

}  // namespace
}  // namespace wasmgrad
