// Checks of the arguments of `nn`, with the same messages on every backend.
import {util} from '@tensorflow/tfjs-core';
import type {DataType, Tensor} from '@tensorflow/tfjs-core';

import {isTensor} from '../../runtime/tree.js';

export interface Check {
  (condition: boolean, message: string): void;
  tensor(x: unknown, name: string, dtype: DataType): void;
  shape(x: Tensor, name: string, shape: number[]): void;
}

/** Each check throws an error that names the op. */
export function checker(op: string): Check {
  const check: Check = (condition, message) => {
    if (!condition) throw new Error(`nn.${op}: ${message}`);
  };
  check.tensor = (x, name, dtype) => {
    const given = isTensor(x) ? x.dtype : 'not a tensor';
    check(given === dtype, `${name} must be a tensor of ${dtype}, but is ${given}`);
  };
  check.shape = (x, name, shape) =>
    check(
      util.arraysEqual(x.shape, shape),
      `${name} must have shape [${shape.join()}], but has shape [${x.shape.join()}]`,
    );
  return check;
}
