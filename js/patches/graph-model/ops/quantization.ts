// The FakeQuant ops, which round to the levels of an integer type and stay in floats.
import * as tf from '@tensorflow/tfjs-core';

import {boolAttr, numberAttr} from '../graph.js';
import type {GraphNode} from '../graph.js';
import type {Mend} from '../mend.js';

/** The range may also be per channel, along the last axis. */
export const FakeQuant = (node: GraphNode): {instead(inputs: tf.Tensor[]): tf.Tensor} => {
  const lowest = Number(boolAttr(node, 'narrow_range'));
  const highest = 2 ** numberAttr(node, 'num_bits', 8) - 1;
  const roundHalfUp = (v: tf.Tensor): tf.Tensor => tf.floor(tf.add(v, 0.5));

  /** The range moves a little, so that zero is one of its levels. Returns its step and its ends. */
  const nudged = (min: tf.Tensor, max: tf.Tensor): tf.Tensor[] => {
    const step = tf.div(tf.sub(max, min), highest - lowest);
    const zero = tf.clipByValue(
      roundHalfUp(tf.sub(lowest, tf.divNoNan(min, step))),
      lowest,
      highest,
    );
    return [step, ...[lowest, highest].map((level) => tf.mul(tf.sub(level, zero), step))];
  };

  // Rounding counts as the identity. What is clipped sends its gradient to the bound.
  const gradFunc = (dy: tf.Tensor, [x, min, max]: tf.Tensor[]): tf.Tensor[] => {
    const [, low, high] = nudged(min, max);
    const clipped = [tf.less(x, low), tf.greater(x, high)].map((mask) => tf.mul(dy, mask));
    const totals = clipped.map((g) =>
      tf.reshape(tf.sum(tf.reshape(g, [-1, min.size]), 0), min.shape),
    );
    return [tf.sub(dy, tf.addN(clipped)), ...totals];
  };

  const quantize = tf.customGrad((...args) => {
    const [x, min, max, save] = args as [tf.Tensor, tf.Tensor, tf.Tensor, tf.GradSaveFunc];
    save([x, min, max]);
    const [step, low, high] = nudged(min, max);
    const above = tf.sub(tf.maximum(tf.minimum(x, high), low), low);
    const level = roundHalfUp(tf.mul(above, tf.divNoNan(1, step)));
    return {value: tf.add(tf.mul(level, step), low), gradFunc};
  });
  return {instead: (inputs) => quantize(...inputs.slice(0, 3))};
};

export const FakeQuantWithMinMaxArgs: Mend = (node) => {
  const bounds = [numberAttr(node, 'min', -6), numberAttr(node, 'max', 6)];
  const withVars = FakeQuant(node);
  return {instead: ([x]) => withVars.instead([x, ...bounds.map((bound) => tf.scalar(bound))])};
};
