// Greedy non-maximum suppression of overlapping boxes, hard or soft.
#include <algorithm>
#include <cmath>
#include <limits>

#include "core/kernel.h"
#include "ops/cast.h"
#include "simd/vec.h"

namespace wasmgrad {
namespace {

// A box is stored as (top, left, -bottom, -right). The lane-wise maximum of two boxes is then their
// intersection.
using Box = Vec;

Box box_at(const float* corners) {
  const Vec given = load(corners);
  const Vec opposite = __builtin_shufflevector(given, given, 2, 3, 0, 1);
  return __builtin_shufflevector(at_most(given, opposite), -at_least(given, opposite), 0, 1, 6, 7);
}

double area_of(Box box) { return (double{box[0]} + box[2]) * (double{box[1]} + box[3]); }

// Intersection over union. A box that is flat, or not finite, overlaps nothing.
double overlap_of(Box a, Box b) {
  const Box common = at_least(a, b);
  if (any(common + __builtin_shufflevector(common, common, 2, 3, 0, 1) >= 0)) return 0;
  const double area = area_of(common);
  const double ratio = area / (area_of(a) + area_of(b) - area);
  return ratio > 0 ? ratio : 0;
}

struct Candidate {
  double score;
  int index;
  int compared;  // How many of the chosen boxes have acted on the score.

  // Of equal scores the earlier box goes first.
  bool operator<(const Candidate& other) const {
    return score < other.score || (score == other.score && index > other.index);
  }
};

class Suppression {
 public:
  explicit Suppression(const Call& call);

  int count() const { return count_; }
  int limit() const { return limit_; }
  // The chosen boxes' indices, padded with zeros to the given length.
  Tensor indices(int length) const;
  Tensor scores() const;

 private:
  void choose(const float* boxes, const Tensor& scores);
  double score_after_overlaps(const Candidate& candidate, Box box) const;

  double iou_threshold_;
  double score_threshold_;
  double sigma_;
  int limit_;
  int count_ = 0;
  Scratch<Candidate> chosen_;
  Scratch<Box> chosen_boxes_;
};

Suppression::Suppression(const Call& call)
    : iou_threshold_(call.attribute("iouThreshold").number_or(0.5)),
      score_threshold_(
          call.attribute("scoreThreshold").number_or(-std::numeric_limits<double>::infinity())),
      sigma_(call.attribute("softNmsSigma").number_or(0)) {
  const Tensor boxes = as_float(call.input(0));
  const Tensor scores = as_float(call.input(1));
  require_rank(scores, 1, "scores");
  require_shape(boxes, {scores.size(), 4}, "boxes");
  require(iou_threshold_ >= 0 && iou_threshold_ <= 1, "iouThreshold must be in [0, 1], but is {}",
          iou_threshold_);
  require(sigma_ >= 0, "softNmsSigma must be at least 0, but is {}", sigma_);
  const double limit = call.attribute("maxOutputSize").number();
  require(limit >= 0, "maxOutputSize must be at least 0, but is {}", limit);
  limit_ = static_cast<int>(std::min<double>(std::ceil(limit), kMaxElements));
  chosen_ = Scratch<Candidate>(std::min(limit_, scores.size()));
  chosen_boxes_ = Scratch<Box>(std::min(limit_, scores.size()));
  choose(boxes.data(), scores);
}

// Returns -infinity if a chosen box suppresses the candidate outright. As in tfjs, an overlap that
// equals the threshold is enough.
double Suppression::score_after_overlaps(const Candidate& candidate, Box box) const {
  double squares = 0;
  for (int i = count_ - 1; i >= candidate.compared; --i) {
    const double overlap = overlap_of(box, chosen_boxes_[i]);
    if (overlap >= iou_threshold_) return -std::numeric_limits<double>::infinity();
    squares += overlap * overlap;
  }
  const bool decays = sigma_ > 0 && squares > 0;
  return decays ? candidate.score * std::exp(-0.5 * squares / sigma_) : candidate.score;
}

// Scores are updated lazily: a candidate is compared with the newly chosen boxes only when it
// reaches the top of the heap.
void Suppression::choose(const float* boxes, const Tensor& scores) {
  const Scratch<Candidate> heap(scores.size());
  Candidate* end = heap.data();
  for (int i = 0; i < scores.size(); ++i) {
    if (scores.data()[i] > score_threshold_) *end++ = {scores.data()[i], i, 0};
  }
  std::make_heap(heap.data(), end);
  while (count_ < limit_ && end != heap.data()) {
    std::pop_heap(heap.data(), end--);
    const Candidate best = *end;
    const Box box = box_at(boxes + 4 * best.index);
    const double score = score_after_overlaps(best, box);
    if (score == best.score) {
      chosen_[count_] = best;
      chosen_boxes_[count_++] = box;
    } else if (score > score_threshold_) {
      *end++ = {score, best.index, count_};
      std::push_heap(heap.data(), end);
    }
  }
}

Tensor Suppression::indices(int length) const {
  Tensor indices = Tensor::zeros(DType::kInt32, {length});
  for (int i = 0; i < count_; ++i) indices.mutable_data<int32_t>()[i] = chosen_[i].index;
  return indices;
}

Tensor Suppression::scores() const {
  Tensor scores = Tensor::uninitialized(DType::kFloat32, {count_});
  for (int i = 0; i < count_; ++i) scores.mutable_data()[i] = static_cast<float>(chosen_[i].score);
  return scores;
}

Tensor indices_only(const Call& call) {
  const Suppression chosen(call);
  return chosen.indices(chosen.count());
}

Tensors indices_and_count(const Call& call) {
  const Suppression chosen(call);
  const Tensor count = Tensor::uninitialized(DType::kInt32, {});
  *count.mutable_data<int32_t>() = chosen.count();
  const bool padded = call.attribute("padToMaxOutputSize").flag();
  return {chosen.indices(padded ? chosen.limit() : chosen.count()), count};
}

Tensors indices_and_scores(const Call& call) {
  const Suppression chosen(call);
  return {chosen.indices(chosen.count()), chosen.scores()};
}

constexpr Kernel declare(const char* name, const char* own_attribute, KernelBody body) {
  return {name,
          {{"boxes", kRealOrBool}, {"scores", kRealOrBool}},
          {"maxOutputSize", "iouThreshold", "scoreThreshold", own_attribute},
          body,
          kDataDependentShape};
}

constexpr Kernel kKernels[] = {
    declare("NonMaxSuppressionV3", nullptr, indices_only),
    declare("NonMaxSuppressionV4", "padToMaxOutputSize", indices_and_count),
    declare("NonMaxSuppressionV5", "softNmsSigma", indices_and_scores),
};
const Registration registration(kKernels);

}  // namespace
}  // namespace wasmgrad
