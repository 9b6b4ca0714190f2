// Turns a loss for each sample or time step into the loss of the batch.
import {broadcastTo, cast, div, maximum, mean, mul, reshape, sum} from '@tensorflow/tfjs-core';
import type {Tensor} from '@tensorflow/tfjs-core';

import type {Mask} from './types.js';

/** Weights or a mask as float32, with their axes on the first axes of `values`. */
export function alignedTo(values: Tensor, weights: Tensor): Tensor {
  const shape = values.shape.map((_, axis) => weights.shape[axis] ?? 1);
  const fits =
    weights.shape.slice(values.rank).every((length) => length === 1) &&
    shape.every((length, axis) => length === 1 || length === values.shape[axis]);
  if (!fits || (values.rank === 0 && weights.rank > 0)) {
    throw new Error(
      `Weights of the shape [${weights.shape.join()}] do not fit losses of the shape [${values.shape.join()}]. The loss must give one value for each sample`,
    );
  }
  return reshape(cast(weights, 'float32'), shape);
}

/** The mean of the weighted losses that are not padding. */
export function reduceLosses(losses: Tensor, weights: Mask, mask: Mask): Tensor {
  const weighted = weights ? mul(losses, alignedTo(losses, weights)) : losses;
  // A user's loss may have reduced the time steps itself.
  if (!mask || losses.rank < mask.rank) return mean(weighted);
  const counted = broadcastTo(alignedTo(losses, mask), losses.shape);
  // On other backends, divNoNan has no gradient.
  return div(sum(mul(weighted, counted)), maximum(sum(counted), 1));
}
