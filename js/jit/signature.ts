// The text that selects a program: the dtypes and shapes of the tensors, and all other values.
import {Variable} from '@tensorflow/tfjs-core';
import type {Tensor} from '@tensorflow/tfjs-core';

import {isPlainObject, isTensor} from '../runtime/tree.js';

/** Deeper arguments are taken for a cycle. */
const MAX_DEPTH = 32;

/** A typed array selects a program by its values, up to this size. */
const MAX_ARRAY_BYTES = 1024;

/** The part of a signature that stands for a typed array above that size. */
export const TOO_LARGE = '<data>';

const identities = new WeakMap<object, number>();
let identityCount = 0;

function identityOf(value: object): number {
  if (!identities.has(value)) identities.set(value, identityCount++);
  return identities.get(value) as number;
}

/** A variable is not passed as a value, because the function may assign to it. */
export const isTensorArgument = (value: unknown): value is Tensor =>
  isTensor(value) && !(value instanceof Variable);

/** A replay neither sees nor sets the mask that tfjs-layers hangs on a tensor. */
export const hasMask = ({kerasMask}: Tensor): boolean => kerasMask?.isDisposed === false;

/** Appends the tensors to `tensors`, each once. */
export function signatureOf(value: unknown, tensors: Tensor[], depth = 0): string {
  if (typeof value === 'string') return JSON.stringify(value);
  if (typeof value === 'function') return `#${identityOf(value)}`;
  if (typeof value !== 'object' || value === null) {
    return Object.is(value, -0) ? '-0' : `${String(value)}${typeof value === 'bigint' ? 'n' : ''}`;
  }
  if (isTensorArgument(value)) {
    // A function can see whether two of its arguments are one tensor.
    if (tensors.includes(value)) return `tensor ${tensors.indexOf(value)}`;
    tensors.push(value);
    return `${value.dtype}[${value.shape.join()}]`;
  }
  if (depth > MAX_DEPTH) throw new Error('jit: an argument or a result contains itself');
  let members = '';
  if (Array.isArray(value)) {
    for (const member of value) members += `${signatureOf(member, tensors, depth + 1)}, `;
    return `[${members}]`;
  }
  if (isPlainObject(value)) {
    for (const key in value) {
      members += `${JSON.stringify(key)}: ${signatureOf(value[key], tensors, depth + 1)}, `;
    }
    return `{${members}}`;
  }
  if (!ArrayBuffer.isView(value)) return `#${identityOf(value)}`;
  if (value.byteLength > MAX_ARRAY_BYTES) return TOO_LARGE;
  const bytes = new Uint8Array(value.buffer, value.byteOffset, value.byteLength);
  return `${value.constructor.name}(${bytes.join()})`;
}
