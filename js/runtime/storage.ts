// One tensor's data, which is also its dataId. That saves a lookup in a map for every input.
import {util} from '@tensorflow/tfjs-core';
import type {backend_util, DataType} from '@tensorflow/tfjs-core';

import type {Pointer} from './module.js';

/** In the place of a buffer: a deferred kernel has yet to compute the data. wasm/abi.cc knows it too. */
export const PENDING = 1;

/**
 * A dataId travels inside every tensor, so users serialise it and post it to workers. Whatever is
 * large or cannot be cloned is therefore in a private field, which JSON and structuredClone skip.
 */
export class Storage {
  refCount = 1;
  /** The position in the owner's list of storages. */
  index = 0;
  /** The number in it, if it is a single one that JavaScript has uploaded. */
  scalar: number | null = null;
  #watchers: Set<() => void> | undefined;
  #owner: object | null;
  #record: object | undefined;
  #values: backend_util.BackendValues | null = null;
  readonly #strings: readonly Uint8Array[] | null;

  constructor(
    owner: object,
    readonly dtype: DataType,
    readonly size: number,
    /** Holds one C++ reference. For strings, the buffer holds indices: see strings.ts. */
    public buffer: Pointer,
    strings: readonly Uint8Array[] | null = null,
  ) {
    this.#owner = owner;
    this.#strings = strings;
  }

  /** False for another backend's dataId, and for a clone of one of ours. */
  static is(dataId: unknown): dataId is Storage {
    return typeof dataId === 'object' && dataId !== null && #owner in dataId;
  }

  /** False for freed data, for another backend's dataId, and for a clone of one of ours. */
  static isOwnedBy(dataId: object, owner: object): dataId is Storage {
    return #owner in dataId && dataId.#owner === owner;
  }

  /** Marks the data as freed. */
  disown(): void {
    this.#owner = this.#values = null;
    this.#watchers?.forEach((watcher) => watcher());
  }

  get isFreed(): boolean {
    return this.#owner === null;
  }

  /** Each is called when the data is freed. */
  get watchers(): Set<() => void> {
    return (this.#watchers ??= new Set());
  }

  /** What the engine knows about the data: see patches/engine/bookkeeping.ts. */
  get record(): object | undefined {
    return this.#record;
  }

  set record(record: object | undefined) {
    this.#record = record;
  }

  get bytes(): number {
    return this.size * util.bytesPerElement(this.dtype === 'string' ? 'int32' : this.dtype);
  }

  get computedBuffer(): Pointer {
    if (this.buffer !== PENDING) return this.buffer;
    throw new Error('a tensor has no value, because the step that made it has failed');
  }

  /** The elements of a string tensor, as kernels see them. */
  get strings(): readonly Uint8Array[] | null {
    return this.#strings;
  }

  /**
   * If set, reads return these values. They are either strings with the holes that a tf.buffer
   * leaves, or numbers that were copied out of the heap when the backend was removed.
   */
  get values(): backend_util.BackendValues | null {
    return this.#values;
  }

  set values(values: backend_util.BackendValues) {
    this.#values = values;
  }
}
