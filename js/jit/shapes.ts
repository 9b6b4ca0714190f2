// The shapes of a kernel's outputs, without their values. The kernel itself works them out in a dry
// run, and a memo remembers them.
import type {DataType} from '@tensorflow/tfjs-core';

import type {Request, Storage, WasmgradBackend} from '../runtime/backend.js';
import {send} from '../runtime/bridge.js';
import {isCompact} from '../runtime/compact.js';
import {PENDING} from '../runtime/storage.js';

/** A kernel with its attributes, and the dtypes and shapes of its inputs and outputs. */
export interface CallType extends Request {
  /** Equal types have the same number, for as long as the memo holds them. */
  readonly number: number;
  readonly outputs: readonly {dtype: DataType; shape: number[]; size: number}[];
}

const MAX_TYPES = 2 ** 13;

const memo = new Map<number, CallType[]>();
let typeCount = 0;

/** A hash of integers. Other numbers count only by their integer parts. */
export function hashOf(words: ArrayLike<number>, length: number, hash = 0): number {
  for (let i = 0; i < length; i++) hash = Math.imul(hash ^ words[i], 0x9e3779b1) ^ (hash >>> 15);
  // A small integer is the quickest key of a Map.
  return hash >> 2;
}

export function areEqual(a: ArrayLike<unknown>, b: ArrayLike<unknown>, length = b.length): boolean {
  if (a.length !== length) return false;
  for (let i = 0; i < length; i++) if (!Object.is(a[i], b[i])) return false;
  return true;
}

/**
 * Throws if the kernel refuses the call. It sees the indices that are computed already, but none of
 * the floats, so that it caches nothing for them. Compact weights are never cached, and a stand-in for
 * them would need the memory that they save.
 */
export function dryRun(
  backend: WasmgradBackend,
  request: Request,
  operands: readonly (Storage | undefined)[],
): CallType['outputs'] {
  const isSeen = ({dtype, buffer}: Storage): boolean =>
    dtype === 'int32' || isCompact(backend.module, buffer);
  const buffers = operands.map((x) => (!x ? 0 : isSeen(x) ? x.buffer : PENDING));
  return send(backend, request, buffers, 0, true).map(({dataId, dtype, shape}) => {
    backend.disposeData(dataId);
    return {dtype, shape, size: dataId.size};
  });
}

export function typeOf(
  backend: WasmgradBackend,
  request: Request,
  operands: readonly (Storage | undefined)[],
): CallType {
  const {kernel, words, length} = request;
  const hash = hashOf(words, length, kernel);
  const alike = memo.get(hash) ?? [];
  for (const type of alike) {
    if (type.kernel === kernel && areEqual(type.words, words, length)) return type;
  }
  const outputs = dryRun(backend, request, operands);
  const type = {kernel, words: words.slice(0, length), length, number: ++typeCount, outputs};
  if (typeCount % MAX_TYPES === 0) memo.clear();
  // Calls that differ only in a fraction, such as a rate that decays, all have one hash.
  memo.set(hash, [type, ...alike.slice(0, 31)]);
  return type;
}
