// The layer KerasOp, which is one call of a function of `keras.ops` in a functional graph.
import * as tf from '@tensorflow/tfjs-core';

import {mapLeaves} from '../../runtime/tree.js';
import {define} from '../definition.js';
import * as option from '../options.js';
import {check} from '../shapes.js';
import {Constant, Input, readCall} from './arguments.js';
import type {Op} from './op.js';
import {OPS} from './table.js';

interface Layer {
  readonly op: string;
  readonly savedCall: string;
}

/** A call may hold a large constant, so it is read once. */
const calls = new WeakMap<Layer, Layer & {values: unknown[]}>();

function valuesOf(layer: Layer): unknown[] {
  const {op, savedCall} = layer;
  const known = calls.get(layer);
  if (known?.op === op && known.savedCall === savedCall) return known.values;
  check(Object.hasOwn(OPS, op), `the op ${op} of keras.ops is not supported`);
  const values = readCall(OPS[op], savedCall);
  calls.set(layer, {op, savedCall, values});
  return values;
}

const withInputs = (layer: Layer, inputs: object[]): unknown[] =>
  mapLeaves(valuesOf(layer), (leaf) => {
    if (!(leaf instanceof Input)) return leaf;
    check(inputs[leaf.index], `its call needs the input ${leaf.index}`);
    return inputs[leaf.index];
  });

const isOperand = (leaf: unknown): leaf is tf.Tensor | Constant =>
  leaf instanceof tf.Tensor || leaf instanceof Constant;

/** The dtype in which the op computes, unless each tensor keeps its own. */
function dtypeFor({dtype}: Op, values: unknown[]): tf.DataType | undefined {
  if (dtype !== 'common' && dtype !== 'number') return dtype;
  const operands = values.flat(Infinity).filter(isOperand);
  const least = dtype === 'number' ? 'int32' : 'bool';
  return operands.reduce<tf.DataType>((wide, x) => tf.upcastType(wide, x.dtype), least);
}

export const kerasOp = define({
  className: 'KerasOp',
  options: {op: option.text, call: option.text},
  inputs: [1, Infinity],
  keepsDtypes: true,
  checkOptions: (layer) => void valuesOf(layer),
  outputShape(layer, shapes) {
    const operands = shapes.map((shape) => ({shape}));
    return OPS[layer.op].shape(...(withInputs(layer, operands) as never[]));
  },
  call(layer, inputs) {
    const [op, values] = [OPS[layer.op], withInputs(layer, inputs)];
    const dtype = dtypeFor(op, values);
    const tensors = mapLeaves(values, (leaf) => {
      if (!isOperand(leaf)) return leaf;
      const wanted = dtype ?? leaf.dtype;
      if (leaf instanceof tf.Tensor) return leaf.dtype === wanted ? leaf : tf.cast(leaf, wanted);
      // A number is made in the dtype that it is needed in, which saves a kernel.
      if (leaf.shape.length === 0) return tf.scalar(leaf.values[0], wanted);
      return tf.cast(tf.tensor(leaf.values, leaf.shape, leaf.dtype), wanted);
    });
    return op.run(...(tensors as never[]));
  },
});
