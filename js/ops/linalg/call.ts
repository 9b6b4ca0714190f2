// What `linalg` and `sort` share. This folder is bundled outside shared.js, so that a page which
// does not use it can leave it out. So it imports only tfjs-core.
import {engine, getKernel, Tensor, tensor} from '@tensorflow/tfjs-core';
import type {NamedAttrMap, NamedTensorMap, TensorLike} from '@tensorflow/tfjs-core';

export type Operand = Tensor | TensorLike;

export function check(op: string, condition: boolean, message: string): asserts condition {
  if (!condition) throw new Error(`${op}: ${message}`);
}

/** Throws on a backend that lacks our kernels. */
export function toTensor(op: string, x: Operand, name: string): Tensor {
  check(op, x !== undefined && x !== null, `${name} is missing`);
  const result = x instanceof Tensor ? x : tensor(x);
  const {backendName} = engine();
  const isOurs = !!getKernel('Cholesky', backendName);
  check(op, isOurs, `it needs the backend wasmgrad, but the active one is ${backendName}`);
  const {dtype} = result;
  check(op, dtype !== 'string' && dtype !== 'complex64', `${name} must be real, but is ${dtype}`);
  return result;
}

/** Throws unless each option is one of the `types`, by its name and its type. */
export function checkOptions(op: string, options: unknown, types: Record<string, string>): void {
  const fits = ([name, value]: [string, unknown]): boolean =>
    value === undefined || typeof value === types[name];
  const isValid = typeof options === 'object' && !!options && Object.entries(options).every(fits);
  const listed = Object.entries(types).map((entry) => entry.join(': '));
  check(op, isValid, `the options must be {${listed.join(', ')}}`);
}

export function run<T extends Tensor | Tensor[] = Tensor>(
  kernel: string,
  inputs: NamedTensorMap,
  attrs: object = {},
): T {
  return engine().runKernel<T>(kernel, inputs, attrs as NamedAttrMap);
}
