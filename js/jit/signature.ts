// The text that selects a program: the dtypes and shapes of the tensors, and all other values.
import {Variable} from '@tensorflow/tfjs-core';
import type {Tensor} from '@tensorflow/tfjs-core';

import {isPlainObject, isTensor} from '../tree.js';

/** Deeper arguments are taken for a cycle. */
const MAX_DEPTH = 32;

const identities = new WeakMap<object, number>();
let identityCount = 0;

function identityOf(value: object): number {
  if (!identities.has(value)) identities.set(value, identityCount++);
  return identities.get(value) as number;
}

/** A variable is not passed as a value, because the function may assign to it. */
export const isTensorArgument = (value: unknown): value is Tensor =>
  isTensor(value) && !(value instanceof Variable);

/** Appends the tensors to `tensors`, in the order of `mapLeaves`. */
export function signatureOf(value: unknown, tensors: Tensor[], depth = 0): string {
  if (typeof value === 'string') return JSON.stringify(value);
  if (typeof value === 'function') return `#${identityOf(value)}`;
  if (typeof value !== 'object' || value === null) {
    return Object.is(value, -0) ? '-0' : `${String(value)}${typeof value === 'bigint' ? 'n' : ''}`;
  }
  if (isTensorArgument(value)) {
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
  const bytes = new Uint8Array(value.buffer, value.byteOffset, value.byteLength);
  return `${value.constructor.name}(${bytes.join()})`;
}
