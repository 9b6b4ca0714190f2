// The metrics that `compile` knows by name, as Keras defines them.
import {
  add,
  argMax,
  broadcastTo,
  cast,
  concat,
  div,
  divNoNan,
  equal,
  greater,
  matMul,
  mean,
  mul,
  notEqual,
  onesLike,
  reshape,
  slice,
  split,
  square,
  stack,
  sub,
  sum,
  tensor1d,
  unstack,
  util,
  where,
  zerosLike,
} from '@tensorflow/tfjs-core';
import type {Tensor} from '@tensorflow/tfjs-core';

import {float, LOSSES} from './losses.js';
import type {LossFunction} from './losses.js';
import type {Mask} from './types.js';
import {alignedTo} from './weighting.js';

/**
 * A metric that is no plain mean over the samples cannot be averaged over batches. So a batch gives
 * statistics, those of all batches are merged, and the result follows from them.
 */
export interface Metric {
  /** A scalar is the batch's own result, and counts by the batch's size. */
  statistics(labels: Tensor, outputs: Tensor, mask: Mask): Tensor;
  merge(a: Tensor, b: Tensor): Tensor;
  result(statistics: Tensor): Tensor;
}

/** 1 for each element of x that counts, and 0 for padding. */
const shares = (x: Tensor, mask: Mask): Tensor =>
  mask ? broadcastTo(alignedTo(x, mask), x.shape) : onesLike(x);

/** The same for a metric that compares each output with its label, which must not broadcast. */
function pairs(y: Tensor, p: Tensor, mask: Mask): Tensor {
  util.assertShapesMatch(y.shape, p.shape, 'The metric needs a label for each output.');
  return shares(p, mask);
}

/** The statistics are a numerator and a denominator. */
const ratio = (statistics: Metric['statistics']): Metric => ({
  statistics,
  merge: add,
  result: (total) => divNoNan(...(unstack(total) as [Tensor, Tensor])),
});

export const meanOf = (f: LossFunction): Metric =>
  ratio((y, p, mask) => {
    const values = float(f(y, p));
    if (!mask || values.rank < mask.rank) return mean(values);
    const counted = shares(values, mask);
    return stack([sum(mul(values, counted)), sum(counted)]);
  });

/** The share of the hits among the predicted positives, or among the true ones. */
const hitsAmong = (group: 'predicted' | 'actual'): Metric =>
  ratio((y, p, mask) => {
    const counted = pairs(y, p, mask);
    const positives = {
      predicted: mul(float(greater(p, 0.5)), counted),
      actual: mul(float(notEqual(y, 0)), counted),
    };
    return stack([sum(mul(positives.predicted, positives.actual)), sum(positives[group])]);
  });

const THRESHOLDS = Array.from({length: 200}, (_, i) => i / 199)
  .fill(-1e-7, 0, 1)
  .fill(1 + 1e-7, -1);

/** The area under the ROC curve, from the true and the false positives at each threshold. */
const auc: Metric = {
  statistics(y, p, mask) {
    const counted = pairs(y, p, mask);
    const classes = stack([notEqual(y, 0), equal(y, 0)].map((is) => mul(float(is), counted)));
    const isAbove = greater(reshape(p, [-1, 1]), tensor1d(THRESHOLDS));
    return matMul(reshape(classes, [2, -1]), float(isAbove));
  },
  merge: add,
  result(counts) {
    // Every sample is above the first threshold.
    const rates = divNoNan(counts, slice(counts, [0, 0], [2, 1]));
    const [before, after] = [0, 1].map((i) =>
      unstack(slice(rates, [0, i], [2, THRESHOLDS.length - 1])),
    );
    return div(sum(mul(add(before[0], after[0]), sub(before[1], after[1]))), 2);
  },
};

/**
 * The mean of each output's R². The statistics are four rows: the count, the labels' mean, their
 * squared deviations from it, and the squared errors. Plain sums of squares would lose digits.
 */
const r2Score: Metric = {
  statistics(y, p, mask) {
    const [labels, outputs, counted] = [float(y), p, pairs(y, p, mask)].map((x) =>
      reshape(x, [-1, p.shape[p.rank - 1]]),
    );
    const total = (x: Tensor): Tensor => sum(mul(x, counted), 0, true);
    const count = sum(counted, 0, true);
    const center = divNoNan(total(labels), count);
    const squaresFrom = (x: Tensor): Tensor => total(square(sub(labels, x)));
    return concat([count, center, squaresFrom(center), squaresFrom(outputs)]);
  },
  merge(first, second) {
    const [a, b] = [first, second].map((rows) => split(rows, 4));
    const count = add(a[0], b[0]);
    const gap = sub(b[1], a[1]);
    const shift = mul(gap, divNoNan(b[0], count));
    const deviations = add(add(a[2], b[2]), mul(mul(gap, shift), a[0]));
    return concat([count, add(a[1], shift), deviations, add(a[3], b[3])]);
  },
  result(rows) {
    const [, , deviations, errors] = unstack(rows);
    // Labels that are all equal give 0, unless they are met exactly.
    const isUndefined = mul(equal(deviations, 0), notEqual(errors, 0));
    const scores = sub(1, divNoNan(errors, deviations));
    return mean(where(cast(isUndefined, 'bool'), zerosLike(scores), scores));
  },
};

/** Whether the labels are the numbers of classes, and not a row for each sample. */
const areIds = (y: Tensor, p: Tensor): boolean => y.size < p.size;

const binaryAccuracy: LossFunction = (y, p) => mean(float(equal(y, float(greater(p, 0.5)))), -1);

const classAccuracy: LossFunction = (y, p) => {
  const guesses = argMax(p, -1);
  return equal(areIds(y, p) ? reshape(y, guesses.shape) : argMax(y, -1), guesses);
};

const isBinary = (p: Tensor): boolean => p.shape[p.rank - 1] === 1;

export const METRICS: Record<string, Metric> = {
  ...Object.fromEntries(
    Object.entries(LOSSES).map(([name, loss]) => [name, meanOf((y, p) => loss(float(y), p))]),
  ),
  accuracy: meanOf((y, p) => (isBinary(p) ? binaryAccuracy : classAccuracy)(y, p)),
  binaryAccuracy: meanOf(binaryAccuracy),
  categoricalAccuracy: meanOf(classAccuracy),
  sparseCategoricalAccuracy: meanOf(classAccuracy),
  crossentropy: meanOf((y, p) => {
    if (isBinary(p)) return LOSSES.binaryCrossentropy(y, p);
    return LOSSES[areIds(y, p) ? 'sparseCategoricalCrossentropy' : 'categoricalCrossentropy'](y, p);
  }),
  precision: hitsAmong('predicted'),
  recall: hitsAmong('actual'),
  auc,
  r2Score,
};
