// Ops that tfjs runs with an argument missing, or with the wrong one.
import * as tf from '@tensorflow/tfjs-core';

import {constantInput, numberAttr, numberOf} from '../graph.js';
import type {Mend} from '../mend.js';

/** A condition that is a vector chooses rows. */
export const Select: Mend = () => ({
  instead([condition, a, b]) {
    const shape = a.shape.map((_, axis) => condition.shape[axis] ?? 1);
    return tf.where(tf.reshape(condition, shape), a, b);
  },
});

export const ClipByValue: Mend = () => ({
  instead: ([x, low, high]) => tf.maximum(tf.minimum(x, high), low),
});

/** tfjs also refuses a depth of 1. */
export const OneHot: Mend = (node, executor) => {
  const axis = numberAttr(node, 'axis', -1);
  if (axis < 0 && constantInput(node, 1, executor) !== 1) return;
  return {
    instead([indices, depth, on, off]) {
      const size = numberOf(depth);
      const later = axis < 0 ? [] : indices.shape.slice(axis).fill(1);
      const classes = tf.reshape(tf.range(0, size, 1, 'int32'), [size, ...later]);
      return tf.where(tf.equal(tf.expandDims(indices, axis), classes), on, off);
    },
  };
};

export const RFFT: Mend = () => ({instead: ([x, length]) => tf.rfft(x, numberOf(length))});

/** tfjs loses the leading axes. If it has also taken another length, the reshape fails. */
export const IRFFT: Mend = () => ({
  after: ([x, length], [y]) => tf.reshape(y, [...x.shape.slice(0, -1), numberOf(length)]),
});

/** tfjs's new list ends at the last element that is set, whatever length an input asks for. */
export const newList: Mend = ({inputParams}) => ({
  after(inputs, [handle], context) {
    const length = numberOf(inputs[inputParams.numElements.inputIndexStart]);
    if (length > 0) context.getTensorList(handle.id).tensors.length = length;
    return handle;
  },
});

/** tfjs leaves out the elements that were never set. */
export const wholeList: Mend = () => ({
  after([handle], outputs, context) {
    if (!context.getTensorList(handle.id).tensors.includes(undefined)) return outputs;
    throw new Error('an element is not set');
  },
});

export const MatrixBandPart: Mend = ({inputParams}) => {
  // Early releases of tfjs lack the op, and say so themselves.
  if (inputParams.numUpper) inputParams.numUpper.inputIndexStart = 2;
};

export const ShapeN: Mend = () => ({
  after: (_inputs, shapes) => shapes.map((shape) => tf.cast(shape, 'int32')),
});

/** A value that is read into JavaScript has no gradient. A constant needs none. */
export const Fill: Mend = ({inputs}) =>
  inputs[1].op !== 'Const' && {
    instead: ([shape, value]) => tf.broadcastTo(value, [...shape.dataSync()]),
  };

export const LookupTableFind: Mend = () => ({
  after: ([, keys], [values]) => tf.reshape(values, [...keys.shape, ...values.shape.slice(1)]),
});

/** An op on N tensors. tfjs counts from the last input, which may be a control input. */
export const variadic: Mend = (node) => {
  const count = numberAttr(node, 'N');
  if (!count) return;
  node.inputParams.tensors.inputIndexEnd = count;
  if (node.op === 'ConcatV2') node.inputParams.axis.inputIndexStart = count;
};
