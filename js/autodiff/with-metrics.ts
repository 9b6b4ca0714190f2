// A `variableGrads` whose function also returns metrics. It is written in tfjs's public functions.
import {clone, dispose, keep, tidy, variableGrads} from '@tensorflow/tfjs-core';
import type {NamedTensorMap, Scalar, Tensor, Variable} from '@tensorflow/tfjs-core';

import {isTensor, mapLeaves} from '../runtime/tree.js';

export interface GradsWithMetrics<Metrics> {
  value: Scalar;
  grads: NamedTensorMap;
  metrics: Metrics;
}

/**
 * Like `tf.variableGrads`, for an `f` that returns `{loss, metrics}`. The metrics are tensors and
 * other values, or arrays and plain objects of them. The caller owns every tensor in the result.
 */
export function variableGradsWithMetrics<Metrics>(
  f: () => {loss: Tensor; metrics: Metrics},
  variables?: Variable[],
): GradsWithMetrics<Metrics> {
  const mapTensors = (tree: Metrics, map: (x: Tensor) => Tensor): Metrics =>
    mapLeaves(tree, (leaf) => (isTensor(leaf) ? map(leaf) : leaf));
  // The gradient's scopes free all that `f` makes, so clones of the metrics are kept until they end.
  const kept: Tensor[] = [];
  let metrics: Metrics;
  const lossOnly = (): Scalar => {
    const result = f();
    if (!isTensor(result?.loss)) {
      throw new Error(
        'variableGradsWithMetrics: f must return {loss, metrics}, with a tensor as loss',
      );
    }
    metrics = mapTensors(result.metrics, (x) => kept[kept.push(keep(clone(x))) - 1]);
    return result.loss as Scalar;
  };
  try {
    return tidy(() => {
      const {value, grads} = variableGrads(lossOnly, variables);
      return {value, grads, metrics: mapTensors(metrics, clone)} as never;
    });
  } finally {
    dispose(kept);
  }
}
