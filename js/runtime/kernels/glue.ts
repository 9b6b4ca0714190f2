// What the few kernels written in TypeScript share.
import type {TensorInfo} from '@tensorflow/tfjs-core';

import type {Inputs, Kernel} from '../bridge.js';

/** Makes each kernel, given the native ones. It replaces a native kernel of the same name. */
export type GlueKernels = Record<string, (native: (name: string) => Kernel) => Kernel>;

export function required(inputs: Inputs, name: string): TensorInfo {
  const input = inputs[name];
  if (!input) throw new Error(`the input ${name} is missing`);
  if (typeof input.dataId !== 'object') throw new Error(`the input ${name} is not a tensor`);
  return input;
}

/** Whether an attribute is an array or a typed array. */
export function isList(value: unknown): value is Iterable<unknown> {
  return Array.isArray(value) || ArrayBuffer.isView(value);
}
