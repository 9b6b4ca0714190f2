// The bitwise ops, from the one that tfjs has and from int32 arithmetic, which wraps.
import * as tf from '@tensorflow/tfjs-core';

import {integerAttr} from '../graph.js';
import type {GraphNode} from '../graph.js';
import type {Mend, Mends} from '../mend.js';
import {int, wrapped} from './integers.js';

/** Early releases of tfjs-core do not export `bitwiseAnd`, and it does not broadcast. */
function and(x: tf.Tensor, y: tf.Tensor): tf.Tensor {
  const shape = tf.backend_util.assertAndGetBroadcastShape(x.shape, y.shape);
  const [a, b] = [x, y].map((operand) => tf.broadcastTo(operand, shape));
  return tf.engine().runKernel('BitwiseAnd', {a, b});
}

const or = (a: tf.Tensor, b: tf.Tensor): tf.Tensor => tf.add(a, tf.sub(b, and(a, b)));

const POWERS_OF_TWO = Int32Array.from({length: 32}, (_, exponent) => 1 << exponent);

/** TensorFlow clamps a shift to the type's width. */
function clamped(shift: tf.Tensor, node: GraphNode): tf.Tensor {
  const bits = Math.min(integerAttr(node, 'T')?.bits ?? 32, 32);
  return tf.minimum(tf.maximum(shift, int(0)), int(bits - 1));
}

const twoToThe = (exponent: tf.Tensor): tf.Tensor =>
  tf.gather(tf.tensor1d(POWERS_OF_TWO), exponent);

/** tfjs holds every integer in an int32, so an op that would fill a wider type's bits is refused. */
function withinInt32(node: GraphNode): void {
  const type = integerAttr(node, 'T');
  if (!type || type.bits < 32 || (type.signed && (type.bits === 32 || node.op === 'Invert')))
    return;
  throw new Error('the attribute T names a type whose bits do not fit in an int32');
}

const LeftShift: Mend = (node) => {
  withinInt32(node);
  return {instead: ([x, shift]) => wrapped(tf.mul(x, twoToThe(clamped(shift, node))), node, 'T')};
};

const RightShift: Mend = (node) => ({
  instead([x, shift]) {
    // Two steps, since 2³¹ is no int32.
    const whole = clamped(shift, node);
    const first = tf.minimum(whole, int(30));
    return tf.floorDiv(tf.floorDiv(x, twoToThe(first)), twoToThe(tf.sub(whole, first)));
  },
});

const Invert: Mend = (node) => {
  withinInt32(node);
  return {instead: ([x]) => wrapped(tf.sub(int(-1), x), node, 'T')};
};

export const bitwise: Mends = {
  BitwiseAnd: () => ({instead: ([a, b]) => and(a, b)}),
  BitwiseOr: () => ({instead: ([a, b]) => or(a, b)}),
  BitwiseXor: () => ({instead: ([a, b]) => tf.sub(or(a, b), and(a, b))}),
  Invert,
  LeftShift,
  RightShift,
};
