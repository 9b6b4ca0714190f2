// One tensor's data, which is also its dataId. That saves a lookup in a map for every input.
import type {backend_util, DataType} from '@tensorflow/tfjs-core';

import type {Pointer} from './module.js';

/**
 * A dataId travels inside every tensor, so users serialise it and post it to workers. Whatever is
 * large or cannot be cloned is therefore in a private field, which JSON and structuredClone skip.
 */
export class Storage {
  refCount = 1;
  /** The position in the owner's list of storages. */
  index = 0;
  #owner: object | null;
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

  /** False for freed data, for another backend's dataId, and for a clone of one of ours. */
  static isOwnedBy(dataId: object, owner: object): dataId is Storage {
    return #owner in dataId && dataId.#owner === owner;
  }

  /** Marks the data as freed. */
  disown(): void {
    this.#owner = this.#values = null;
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
