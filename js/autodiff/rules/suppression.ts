// The choice of boxes is a step. A chosen score is the given one times, in soft suppression,
// exp(-overlap^2 / (2 sigma)) for each box chosen before it.
import {
  add,
  cast,
  concat,
  div,
  exp,
  expandDims,
  gather,
  greater,
  maximum,
  minimum,
  mul,
  prod,
  range,
  relu,
  reverse,
  sign,
  split,
  square,
  sub,
  sum,
  transpose,
  unsortedSegmentSum,
  where,
} from '@tensorflow/tfjs-core';
import type {Tensor, Tensor1D} from '@tensorflow/tfjs-core';

import {rule, ZERO} from '../rule.js';
import type {Gradients, Rules} from '../rule.js';

/** Stands in for the union of two flat boxes, whose overlap is zero. */
const LEAST_AREA = 1e-30;

const pairwise = (f: (a: Tensor, b: Tensor) => Tensor, x: Tensor): Tensor =>
  f(expandDims(x, 1), expandDims(x, 0));
const exceeds = (a: Tensor, b: Tensor): Tensor => cast(greater(a, b), 'float32');
const shareOfMaximum = (a: Tensor, b: Tensor): Tensor => div(add(sign(sub(a, b)), 1), 2);

/** The factor on each chosen box's score, and the map from its logarithm's gradient to the boxes'. */
function decayOf(boxes: Tensor, sigma: number): [Tensor, (byLog: Tensor) => Tensor] {
  const [first, second] = split(boxes, 2, 1);
  const [low, high] = [minimum(first, second), maximum(first, second)];
  const sides = sub(high, low);
  const commonSides = relu(sub(pairwise(minimum, high), pairwise(maximum, low)));
  const common = prod(commonSides, 2);
  const union = maximum(sub(pairwise(add, prod(sides, 1)), common), LEAST_AREA);
  const overlap = div(common, union);
  const withEarlier = mul(overlap, pairwise(exceeds, range(0, boxes.shape[0])));

  const toBoxes = (byLog: Tensor): Tensor => {
    const byLater = mul(withEarlier, expandDims(div(byLog, -sigma), 1));
    // d overlap = ((1 + overlap) d common - overlap d area) / union, for either box of the pair.
    const weight = div(add(byLater, transpose(byLater)), union);
    const byCommonSides = mul(expandDims(mul(weight, add(overlap, 1)), 2), reverse(commonSides, 2));
    const bySides = mul(sum(mul(weight, overlap), 1, true), reverse(sides, 1));
    // A common side ends at the inner one of two edges. Equal edges share its gradient.
    const inner = (edges: Tensor): Tensor =>
      sum(mul(byCommonSides, pairwise(shareOfMaximum, edges)), 1);
    const [byLow, byHigh] = [sub(bySides, inner(low)), sub(inner(mul(high, -1)), bySides)];
    const flipped = greater(first, second);
    return concat([where(flipped, byHigh, byLow), where(flipped, byLow, byHigh)], 1);
  };
  return [exp(div(sum(square(withEarlier), 1), -2 * sigma)), toBoxes];
}

export const suppressionRules: Rules = {
  NonMaxSuppressionV3: ZERO,
  NonMaxSuppressionV4: ZERO,
  NonMaxSuppressionV5: rule<{softNmsSigma?: number}>({
    savesInputs: ['boxes', 'scores'],
    savesOutputs: true,
    gradients({ys: [indices, chosen], dys: [, dy], saved, attrs}): Gradients {
      const sigma = attrs.softNmsSigma;
      if (indices.size === 0) return {};
      const toInput = (x: Tensor): Tensor =>
        unsortedSegmentSum(x, indices as Tensor1D, saved.scores.size);
      if (!sigma) return {scores: () => toInput(dy)};
      const [decay, toBoxes] = decayOf(cast(gather(saved.boxes, indices), 'float32'), sigma);
      return {
        boxes: () => toInput(toBoxes(mul(dy, chosen))),
        scores: () => toInput(mul(dy, decay)),
      };
    },
  }),
};
