// The functions of `tf.losses`, which reduce their losses to one number themselves.
import {
  add,
  broadcastTo,
  cast,
  div,
  equal,
  losses,
  notEqual,
  Reduction,
  sum,
  tensor,
  tidy,
} from '@tensorflow/tfjs-core';
import type {Tensor, TensorLike} from '@tensorflow/tfjs-core';

import {runUnrecorded} from '../../runtime/engine.js';
import {isTensor} from '../../runtime/tree.js';
import {patch} from '../patch.js';
import type {Patch} from '../patch.js';
import type {LossFunction} from './losses.js';

type CoreLoss = (...args: unknown[]) => Tensor;
type CoreLosses = Record<string, CoreLoss>;

/** Where each function takes its weights and its reduction. */
const POSITIONS: Record<string, [weights: number, reduction: number]> = {
  absoluteDifference: [2, 3],
  computeWeightedLoss: [1, 2],
  cosineDistance: [3, 4],
  hingeLoss: [2, 3],
  huberLoss: [2, 4],
  logLoss: [2, 4],
  meanSquaredError: [2, 3],
  sigmoidCrossEntropy: [2, 4],
  softmaxCrossEntropy: [2, 4],
};

function callUnreduced(loss: CoreLoss, args: unknown[], reductionAt: number): Tensor {
  return loss(...Object.assign([...args], {[reductionAt]: Reduction.NONE}));
}

/** If `loss` is a function of `tf.losses`, the same loss for each element, so it can be weighted. */
export function unreducedCoreLoss(loss: unknown): LossFunction | undefined {
  const name = Object.keys(POSITIONS).find(
    (key) => (losses as unknown as CoreLosses)[key] === loss,
  );
  return name ? (y, p) => callUnreduced(loss as CoreLoss, [y, p], POSITIONS[name][1]) : undefined;
}

function withSafeMean(loss: CoreLoss, [weightsAt, reductionAt]: [number, number]): CoreLoss {
  const safe: CoreLoss = (...args) => {
    const given = args[weightsAt];
    const reduction = args[reductionAt] ?? Reduction.SUM_BY_NONZERO_WEIGHTS;
    const divides = reduction === Reduction.MEAN || reduction === Reduction.SUM_BY_NONZERO_WEIGHTS;
    if (given === null || given === undefined || !divides) return loss(...args);
    return tidy(() => {
      const weighted = callUnreduced(loss, args, reductionAt);
      const weights = isTensor(given) ? given : tensor(given as TensorLike);
      const counted = cast(
        reduction === Reduction.MEAN ? weights : notEqual(weights, 0),
        'float32',
      );
      const total = sum(broadcastTo(counted, weighted.shape));
      // On other backends, a comparison has no gradient.
      const isZero = runUnrecorded(() => cast(equal(total, 0), 'float32'));
      return div(sum(weighted), add(total, isZero));
    });
  };
  // A metric is logged under its function's name.
  return Object.defineProperty(safe, 'name', {value: loss.name});
}

export const coreLossPatch: Patch = patch<CoreLosses>({
  name: 'losses-without-weight',
  reason: 'The functions of `tf.losses` give NaN if all the weights are 0.',
  target: () => losses as unknown as CoreLosses,
  // A bundler may have frozen the namespace.
  probe: (target) => !Object.isFrozen(target),
  replace: (stock) =>
    Object.fromEntries(
      Object.entries(POSITIONS).map(([name, at]) => [name, withSafeMean(stock[name], at)]),
    ),
});
