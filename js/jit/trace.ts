// A trace: kernel calls that have not run yet, and the data that they start from.
//
// A value is one Storage, and has a number in the trace. Every output of a call has a Storage of its
// own, so two values are never confused because they happen to share a buffer.
import type {TensorInfo} from '@tensorflow/tfjs-core';

import type {Storage, WasmgradBackend} from '../runtime/backend.js';
import {DTYPES} from '../runtime/generated/manifest.js';
import type {Pointer} from '../runtime/module.js';
import {PENDING} from '../runtime/storage.js';
import type {CallType} from './shapes.js';

/** A value that had its data before the trace used it. */
export interface Source {
  readonly value: number;
  readonly storage: Storage;
  /** The trace holds a reference of its own, since the storage may be freed before the calls run. */
  buffer: Pointer;
  /** The number in it, if it is one that was uploaded. */
  readonly scalar: number | undefined;
}

export interface Call {
  readonly type: CallType;
  /** ABSENT stands for an optional input that was left out. */
  readonly inputs: number[];
  /** The outputs have consecutive numbers. */
  readonly firstOutput: number;
}

export const ABSENT = -1;

export class Trace {
  readonly sources: Source[] = [];
  readonly calls: Call[] = [];
  /** Two traces do the same if their keys and their outputs are equal. */
  readonly key: number[] = [];
  private readonly storages: Storage[] = [];
  private readonly values = new Map<Storage, number>();

  constructor(readonly backend: WasmgradBackend) {}

  /** A storage that no call has made becomes a source at its first use. */
  valueOf(storage: Storage): number {
    const known = this.values.get(storage);
    if (known !== undefined) return known;
    const buffer = storage.computedBuffer;
    this.backend.module.exports.retain_buffer(buffer);
    const value = this.define(storage);
    this.sources.push({value, storage, buffer, scalar: storage.scalar ?? undefined});
    this.key.push(~DTYPES.indexOf(storage.dtype), storage.size);
    return value;
  }

  has(storage: Storage): boolean {
    return this.values.has(storage);
  }

  /** Returns the call's outputs, which have no data yet. */
  append(type: CallType, operands: readonly (Storage | undefined)[]): TensorInfo[] {
    const inputs = operands.map((storage) => (storage ? this.valueOf(storage) : ABSENT));
    this.calls.push({type, inputs, firstOutput: this.storages.length});
    this.key.push(type.number);
    for (const input of inputs) this.key.push(input);
    return type.outputs.map(({dtype, shape, size}) => {
      const dataId = this.backend.hold(dtype, size, PENDING);
      this.define(dataId);
      return {dataId, dtype, shape};
    });
  }

  /** The values that the calls make, and that a tensor still holds. */
  liveOutputs(): number[] {
    const live: number[] = [];
    this.storages.forEach(({buffer, isFreed}, value) => {
      if (buffer === PENDING && !isFreed) live.push(value);
    });
    return live;
  }

  /** Takes over a reference to the data of a value. */
  fill(value: number, buffer: Pointer): void {
    const storage = this.storages[value];
    if (storage.buffer === PENDING && !storage.isFreed) storage.buffer = buffer;
    else this.backend.module.exports.release_buffer(buffer);
  }

  /** Gives up the trace's reference to a source before the trace's end. */
  release(source: Source): void {
    if (source.buffer && this.backend.isRunning) {
      this.backend.module.exports.release_buffer(source.buffer);
    }
    source.buffer = 0;
  }

  dispose(): void {
    for (const source of this.sources) this.release(source);
  }

  private define(storage: Storage): number {
    this.values.set(storage, this.storages.length);
    return this.storages.push(storage) - 1;
  }
}
