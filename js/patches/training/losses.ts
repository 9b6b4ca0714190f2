// The losses that `compile` knows by name, as Keras defines them. Each gives one value for each
// sample, or for each of its time steps.
import {
  abs,
  add,
  all,
  broadcastTo,
  cast,
  clipByValue,
  div,
  equal,
  gather,
  log,
  logicalOr,
  max,
  maximum,
  mean,
  minimum,
  mul,
  neg,
  oneHot,
  range,
  reshape,
  rsqrt,
  softplus,
  square,
  sub,
  sum,
  util,
  where,
} from '@tensorflow/tfjs-core';
import type {Tensor} from '@tensorflow/tfjs-core';

import {CROSS_ENTROPY, SPARSE_CROSS_ENTROPY} from '../../autodiff/composites/cross-entropy.js';
import {magnitude} from '../../ops/magnitude.js';
import {runComposite} from '../../ops/run-composite.js';
import {ForwardPass} from './forward-pass.js';

export type LossFunction = (labels: Tensor, outputs: Tensor) => Tensor;

const EPSILON = 1e-7;

export const float = (x: Tensor): Tensor => (x.dtype === 'float32' ? x : cast(x, 'float32'));

const clipped = (probabilities: Tensor): Tensor => clipByValue(probabilities, EPSILON, 1 - EPSILON);
const atLeastEpsilon = (x: Tensor): Tensor => clipByValue(x, EPSILON, Infinity);
const unit = (x: Tensor): Tensor => mul(x, rsqrt(maximum(sum(square(x), -1, true), 1e-12)));

/** Labels that are all 0 or 1 stand for -1 and 1. */
function hingeTerms(y: Tensor, p: Tensor): Tensor {
  const isBinary = all(logicalOr(equal(y, 0), equal(y, 1)));
  return maximum(sub(1, mul(where(isBinary, sub(mul(y, 2), 1), y), p)), 0);
}

/** A softmax that made the probabilities has left its logits, which need no clipping. */
const logitsOf = (p: Tensor): Tensor | undefined => ForwardPass.current?.logitsOf(p, 'softmax');

function categoricalCrossentropy(y: Tensor, p: Tensor): Tensor {
  const logits = logitsOf(p);
  if (!logits) return neg(sum(mul(y, log(clipped(div(p, sum(p, -1, true))))), -1));
  const labels = util.arraysEqual(y.shape, p.shape) ? y : broadcastTo(y, p.shape);
  return runComposite(CROSS_ENTROPY, {logits: float(logits), labels}, {})[0];
}

/** As in Keras, a negative id is an error too. Not every backend's gather refuses one, but ours does. */
function checkedIds(labels: Tensor, classes: number): Tensor {
  return gather(range(0, classes, 1, 'int32'), cast(reshape(labels, [-1]), 'int32'));
}

export const LOSSES: Record<string, LossFunction> = {
  meanSquaredError: (y, p) => mean(square(sub(p, y)), -1),
  meanAbsoluteError: (y, p) => mean(magnitude(sub(p, y)), -1),
  meanAbsolutePercentageError: (y, p) =>
    mul(mean(magnitude(div(sub(y, p), atLeastEpsilon(abs(y)))), -1), 100),
  meanSquaredLogarithmicError(y, p) {
    const [logY, logP] = [y, p].map((x) => log(add(atLeastEpsilon(x), 1)));
    return mean(square(sub(logP, logY)), -1);
  },
  huber(y, p) {
    const distance = abs(sub(p, y));
    const near = minimum(distance, 1);
    return mean(mul(near, sub(distance, mul(near, 0.5))), -1);
  },
  logcosh(y, p) {
    const error = sub(p, y);
    return mean(sub(add(error, softplus(mul(error, -2))), Math.LN2), -1);
  },
  hinge: (y, p) => mean(hingeTerms(y, p), -1),
  squaredHinge: (y, p) => mean(square(hingeTerms(y, p)), -1),
  categoricalHinge: (y, p) =>
    maximum(add(sub(max(mul(sub(1, y), p), -1), sum(mul(y, p), -1)), 1), 0),
  categoricalCrossentropy,
  sparseCategoricalCrossentropy(y, p) {
    const classes = p.shape[p.rank - 1];
    const labels = reshape(checkedIds(y, classes), p.shape.slice(0, -1));
    const logits = logitsOf(p);
    return logits
      ? runComposite(SPARSE_CROSS_ENTROPY, {logits: float(logits), labels}, {})[0]
      : categoricalCrossentropy(cast(oneHot(labels, classes), 'float32'), p);
  },
  binaryCrossentropy(y, p) {
    const logits = ForwardPass.current?.logitsOf(p, 'sigmoid');
    if (logits) return mean(sub(softplus(logits), mul(y, logits)), -1);
    const q = clipped(p);
    const [logYes, logNo] = [q, sub(1, q)].map((x) => log(add(x, EPSILON)));
    return neg(mean(add(mul(y, logYes), mul(sub(1, y), logNo)), -1));
  },
  kullbackLeiblerDivergence(y, p) {
    const [wanted, given] = [y, p].map((x) => clipByValue(x, EPSILON, 1));
    return sum(mul(wanted, log(div(wanted, given))), -1);
  },
  poisson: (y, p) => mean(sub(p, mul(y, log(add(p, EPSILON)))), -1),
  cosineProximity: (y, p) => neg(sum(mul(unit(y), unit(p)), -1)),
};

const ALIASES: Record<string, string> = {
  acc: 'accuracy',
  ce: 'crossentropy',
  mse: 'meanSquaredError',
  mae: 'meanAbsoluteError',
  mape: 'meanAbsolutePercentageError',
  msle: 'meanSquaredLogarithmicError',
  kld: 'kullbackLeiblerDivergence',
  kldivergence: 'kullbackLeiblerDivergence',
  huberloss: 'huber',
  cosine: 'cosineProximity',
};

/** The key of a table that a name stands for, whether it is spelled as in tfjs or as in Keras. */
export function keyFor(name: string, table: object): string | undefined {
  const plain = name.replaceAll('_', '').toLowerCase();
  return Object.keys(table).find((key) => key.toLowerCase() === plain || key === ALIASES[plain]);
}
