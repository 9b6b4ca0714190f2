// The form of an op of `keras.ops`. Its two functions take the op's parameters in order, whether
// Keras saved them in the config or in the call:
//
//   Tile: {
//     parameters: '$x repeats',
//     shape: (x: Operand, repeats: number[]) => x.shape.map(…),
//     run: (x: Tensor, repeats: number[]) => tf.tile(x, repeats),
//   },
import * as tf from '@tensorflow/tfjs-core';

import {check} from '../shapes.js';
import type {Shape} from '../shapes.js';

/** A tensor, or what stands for one while a graph is built. */
export interface Operand {
  readonly shape: Shape;
}

export interface Op {
  /**
   * Keras's names, those of the call first. `$` marks a tensor or a list of tensors, and `$$` the
   * tensors that are all the arguments. Such a one is needed, unless it ends in `?`. A parameter
   * that is null arrives as undefined.
   */
  readonly parameters: string;
  /**
   * The dtype to which the tensors are cast. 'common' is the widest among them, and 'number' is at
   * least int32. By default they stay as they are.
   */
  readonly dtype?: 'float32' | 'bool' | 'common' | 'number';
  /** Throws if the parameters do not fit. */
  readonly shape: (...parameters: never[]) => Shape | Shape[];
  readonly run: (...parameters: never[]) => tf.Tensor | tf.Tensor[];
}

export type Ops = Record<string, Op>;

/** tfjs has no 64-bit numbers. */
const DTYPES: Record<string, tf.DataType | undefined> = {
  bool: 'bool',
  float32: 'float32',
  float64: 'float32',
  int32: 'int32',
  int64: 'int32',
};

export function dtypeOf(name: string): tf.DataType {
  const dtype = DTYPES[name];
  check(typeof dtype === 'string', `the dtype ${JSON.stringify(name)} is not supported`);
  return dtype;
}

export const asDtype = (x: tf.Tensor, name?: string): tf.Tensor =>
  name ? tf.cast(x, dtypeOf(name)) : x;
