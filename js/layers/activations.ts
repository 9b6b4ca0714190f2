// The activations of Keras 3 that neither tfjs nor the patch `keras-names` has.
import * as tf from '@tensorflow/tfjs-core';

import {moveAxis} from '../patches/layers/layer.js';
import {axisIn} from './shapes.js';

/**
 * Each row less a threshold, cut off at 0. The threshold is Keras's, since its models were trained
 * with that. The textbook adds up the largest values, but Keras adds up their running totals.
 */
function sparsemax(x: tf.Tensor, axis = -1): tf.Tensor {
  const rows = moveAxis(x, axis, -1);
  const length = rows.shape.at(-1)!;
  const {values} = tf.topk(rows, length);
  const totals = tf.cumsum(values, rows.rank - 1);
  const isLarge = tf.greater(tf.mul(values, tf.range(1, length + 1)), tf.sub(totals, 1));
  const sumOfLarge = (terms: tf.Tensor | number) => tf.sum(tf.where(isLarge, terms, 0), -1, true);
  const threshold = tf.div(tf.sub(sumOfLarge(totals), 1), sumOfLarge(1));
  return moveAxis(tf.relu(tf.sub(rows, threshold)), -1, axis);
}

/** By name. Those that take parameters have Keras's defaults. */
export const ACTIVATIONS = {
  celu: (x: tf.Tensor, alpha = 1) => tf.mul(tf.elu(tf.div(x, alpha)), alpha),
  glu(this: void, x: tf.Tensor, axis = -1) {
    const [value, gate] = tf.split(x, 2, axisIn(axis, x.rank));
    return tf.mul(value, tf.sigmoid(gate));
  },
  hardShrink: (x: tf.Tensor, threshold = 0.5) =>
    tf.where(tf.greater(tf.abs(x), threshold), x, tf.zerosLike(x)),
  hardTanh: (x: tf.Tensor) => tf.clipByValue(x, -1, 1),
  softShrink: (x: tf.Tensor, threshold = 0.5) =>
    tf.sub(x, tf.clipByValue(x, -threshold, threshold)),
  sparsemax,
  sparsePlus: (x: tf.Tensor) =>
    tf.where(tf.less(x, 1), tf.div(tf.square(tf.relu(tf.add(x, 1))), 4), x),
  sparseSigmoid: (x: tf.Tensor) => tf.clipByValue(tf.div(tf.add(x, 1), 2), 0, 1),
  squareplus: (x: tf.Tensor, b = 4) => tf.div(tf.add(x, tf.sqrt(tf.add(tf.square(x), b))), 2),
  tanhShrink: (x: tf.Tensor) => tf.sub(x, tf.tanh(x)),
} satisfies Record<string, (x: tf.Tensor) => tf.Tensor>;
