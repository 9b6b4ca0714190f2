// The cross-entropy of the softmax of each row of logits, with a class id or a row of labels. The
// probabilities are never stored: the gradient makes them again from two numbers for each row.
#include <limits>

#include "core/kernel.h"
#include "core/parallel.h"
#include "kernels/normalization/row_loops.h"
#include "ops/indices.h"
#include "ops/row_function.h"
#include "ops/shifted_exp.h"

namespace wasmgrad {
namespace {

// A probability is e^(logit - largest) / total.
struct Partition {
  float largest;
  float total;
};

// The checked inputs of a loss or of its gradient.
struct Rows {
  explicit Rows(const Call& call) {
    const Tensor& given = call.input("logits");
    const Tensor& targets = call.input("labels");
    require(given.rank() > 0, "logits must have an axis of classes, but is a scalar");
    shape = given.shape().slice(0, given.rank() - 1);
    count = checked_size(shape);
    classes = given.dim(-1);
    logits = given.data();
    const bool is_sparse = targets.dtype() == DType::kInt32;
    require_shape(targets, is_sparse ? shape : given.shape(), "labels");
    if (is_sparse) {
      ids = targets.data<int>();
    } else {
      labels = targets.data();
    }
  }

  // Only the loss refuses an id past the classes. To the gradient it is padding.
  bool is_padding(int row) const { return ids != nullptr && (ids[row] < 0 || ids[row] >= classes); }
  int64_t cycles() const { return int64_t{classes} * 2 + 50; }

  Shape shape;  // That of the losses.
  int count;
  int classes;
  const float* logits;
  // One of these is null.
  const int* ids = nullptr;
  const float* labels = nullptr;
};

Tensors cross_entropy(const Call& call) {
  const Rows rows(call);
  if (rows.ids != nullptr) {
    const int outside =
        find_outside(call.input("labels"), std::numeric_limits<int>::min(), rows.classes - 1);
    if (outside >= 0) {
      fail("the id {} is out of range for {} classes", rows.ids[outside], rows.classes);
    }
  }
  const Tensor losses = Tensor::zeros(DType::kFloat32, rows.shape);
  const Tensor partitions = Tensor::zeros(DType::kFloat32, {rows.count, 2});
  parallel_for(rows.count, rows.cycles(), [&](int begin, int end) {
    const int classes = rows.classes;
    const LongRow row(classes);
    for (int r = begin; r < end; ++r) {
      if (rows.is_padding(r)) continue;
      const float* x = rows.logits + r * classes;
      const Vec largest = largest_of(row, x);
      const ShiftedExp exponential(largest);
      const Vec total =
          row.sum([=](int i, int) { return exponential(load(x + i)); }) * (1 / ShiftedExp::kScale);
      partitions.mutable_data<Partition>()[r] = {largest[0], total[0]};
      const Vec log_total = log(total);
      const auto surprise = [=](Vec logit) { return log_total - (logit - largest); };
      if (rows.ids != nullptr) {
        losses.mutable_data()[r] = surprise(x[rows.ids[r]])[0];
        continue;
      }
      // A class that is masked with a logit of -Infinity adds nothing, unless it has a label.
      const float* labels = rows.labels + r * classes;
      losses.mutable_data()[r] = row_sums(classes, [=](int i) {
                                   const Vec label = load(labels + i);
                                   return Factors{label, keep(label != 0, surprise(load(x + i)))};
                                 }).products[0];
    }
  });
  return {losses, partitions};
}

// dx = dy (probabilities * sum(labels) - labels)
Tensor cross_entropy_gradient(const Call& call) {
  const Rows rows(call);
  const Tensor& dy = call.input("dy");
  const Tensor& partitions = call.input("statistics");
  require_shape(dy, rows.shape, "dy");
  require_shape(partitions, {rows.count, 2}, "statistics");
  Tensor gradient = Tensor::uninitialized(DType::kFloat32, call.input("logits").shape());
  parallel_for(rows.count, rows.cycles(), [&](int begin, int end) {
    const int classes = rows.classes;
    for (int r = begin; r < end; ++r) {
      const float* x = rows.logits + r * classes;
      float* dx = gradient.mutable_data() + r * classes;
      const float upstream = dy.data()[r];
      // A row that does not count may hold any logits, even NaN.
      if (upstream == 0 || rows.is_padding(r)) {
        std::memset(dx, 0, classes * sizeof(float));
        continue;
      }
      const float* labels = rows.ids == nullptr ? rows.labels + r * classes : nullptr;
      const auto label = [=](int i) { return Factors{load(labels + i), 0}; };
      const Vec weight = upstream * (labels != nullptr ? row_sums(classes, label).plain : Vec(1));
      const auto [largest, total] = partitions.data<Partition>()[r];
      const ShiftedExp exponential(largest);
      const Vec factor = weight / (total * ShiftedExp::kScale);
      write_row(dx, classes, [=](int i) { return exponential(load(x + i)) * factor; });
      if (labels == nullptr) {
        dx[rows.ids[r]] -= upstream;
      } else {
        write_row(dx, classes, [=](int i) { return load(dx + i) - load(labels + i) * upstream; });
      }
    }
  });
  return gradient;
}

constexpr Input kLogits = {"logits", kFloat};
constexpr Input kIds = {"labels", only(DType::kInt32)};
constexpr Input kLabels = {"labels", kFloat};
constexpr Input kDy = {"dy", kFloat};
constexpr Input kPartitions = {"statistics", kFloat};

constexpr Kernel kKernels[] = {
    {"CrossEntropy", {kLogits, kLabels}, {}, cross_entropy},
    {"CrossEntropyGrad", {kDy, kLogits, kLabels, kPartitions}, {}, cross_entropy_gradient},
    {"SparseCrossEntropy", {kLogits, kIds}, {}, cross_entropy, kChecksValues},
    {"SparseCrossEntropyGrad", {kDy, kLogits, kIds, kPartitions}, {}, cross_entropy_gradient},
};
const Registration registration(kKernels);

}  // namespace
}  // namespace wasmgrad
