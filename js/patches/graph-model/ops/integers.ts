// Ops that must round towards zero, or wrap around.
import * as tf from '@tensorflow/tfjs-core';

import {integerAttr} from '../graph.js';
import type {GraphNode} from '../graph.js';
import type {Mend} from '../mend.js';

export const int = (value: number): tf.Scalar => tf.scalar(value, 'int32');

/** Has the sign of a. `tf.mod` has that of b, so b takes the sign of a first. */
function remainder(a: tf.Tensor, b: tf.Tensor): tf.Tensor {
  return tf.mod(a, tf.where(tf.equal(tf.less(a, 0), tf.less(b, 0)), b, tf.neg(b)));
}

export function truncatedQuotient(a: tf.Tensor, b: tf.Tensor): tf.Tensor {
  return tf.div(tf.sub(a, remainder(a, b)), b);
}

/** Wraps int32 values into the narrower type that an attribute names, if it names one. */
export function wrapped(x: tf.Tensor, node: GraphNode, attribute: string): tf.Tensor {
  const type = integerAttr(node, attribute);
  if (!type || type.bits >= 32) return x;
  const offset = int(type.signed ? 2 ** (type.bits - 1) : 0);
  return tf.sub(tf.mod(tf.add(x, offset), int(2 ** type.bits)), offset);
}

export const Mod: Mend = () => ({instead: ([a, b]) => remainder(a, b)});

export const Div: Mend = (node) =>
  integerAttr(node, 'T') && {instead: ([a, b]) => truncatedQuotient(a, b)};

export const Mean: Mend = (node) =>
  integerAttr(node, 'T') && {
    instead([x, axes]) {
      const total = tf.sum(x, [...axes.dataSync()], node.attrParams.keepDims.value as boolean);
      return truncatedQuotient(total, int(x.size / total.size));
    },
  };

/** A float that does not fit is undefined in TensorFlow, and keeps its value here. */
export const Cast: Mend = (node) => {
  const wraps = integerAttr(node, 'SrcT');
  return (
    integerAttr(node, 'DstT') && {
      instead: ([x]) => (wraps ? wrapped(tf.cast(x, 'int32'), node, 'DstT') : tf.cast(x, 'int32')),
    }
  );
};
