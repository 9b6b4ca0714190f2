// Lets native kernels move and compare strings, as int32 indices into a table.
//
// The buffer of a string tensor holds the indices 1, 2, 3 and so on from the moment that it is made.
// A call's first string input is sent as it is, so a slice or a gather costs only what it returns.
import type {TensorInfo} from '@tensorflow/tfjs-core';

import type {Storage, WasmgradBackend} from './backend.js';

/** The kernels that compare strings. The rest only move them, and are spared a sort. */
const COMPARING = /^(Equal|NotEqual|Less|LessEqual|Greater|GreaterEqual|Unique)$/;

/** The string that the index 0 stands for. */
const EMPTY = new Uint8Array();

/** One character per byte, so that keys sort as their bytes do. */
function keyOf(bytes: Uint8Array): string {
  let key = '';
  for (let i = 0; i < bytes.length; i++) key += String.fromCharCode(bytes[i]);
  return key;
}

/** The strings of one call. The index i stands for `strings[i - 1]`. */
export class StringTable {
  private strings: readonly Uint8Array[] = [];
  /** The inputs whose own buffers do not hold their indices in this table. */
  private readonly renumbered = new Map<Storage, Storage>();
  private readonly temporaries: Storage[] = [];

  /** Runs a native call whose string outputs are indices, and turns them back into strings. */
  static with(
    backend: WasmgradBackend,
    kernelName: string,
    inputs: Record<string, TensorInfo | null | undefined>,
    call: (table: StringTable) => TensorInfo | TensorInfo[],
  ): TensorInfo | TensorInfo[] {
    const table = new StringTable(backend);
    const distinct = new Set<Storage>();
    for (const input of Object.values(inputs)) {
      const storage = input?.dataId && backend.storage(input.dataId);
      if (storage?.strings) distinct.add(storage);
    }
    const texts = [...distinct];
    const results: TensorInfo[] = [];
    try {
      if (COMPARING.test(kernelName)) table.numberByRank(texts);
      else table.numberInOrder(texts);
      const outputs = call(table);
      const natives = Array.isArray(outputs) ? outputs : [outputs];
      for (const {dataId} of natives) table.temporaries.push(backend.storage(dataId));
      for (const output of natives) results.push(table.resolve(output));
      return Array.isArray(outputs) ? results : results[0];
    } catch (error) {
      for (const {dataId} of results) backend.disposeData(dataId);
      throw error;
    } finally {
      for (const storage of table.temporaries) backend.disposeData(storage);
    }
  }

  private constructor(private readonly backend: WasmgradBackend) {}

  /** The data whose buffer holds the indices of the input's strings. */
  indicesOf(input: Storage): Storage {
    return this.renumbered.get(input) ?? input;
  }

  /** Lays the inputs end to end. */
  private numberInOrder([first, ...others]: Storage[]): void {
    this.strings = first?.strings ?? [];
    if (others.length === 0) return;
    const all = this.strings.slice();
    for (const input of others) this.renumber(input, (bytes) => all.push(bytes));
    this.strings = all;
  }

  /** Makes indices compare as their strings do. */
  private numberByRank(inputs: Storage[]): void {
    const distinct = new Map<string, Uint8Array>();
    for (const input of inputs)
      input.strings?.forEach((bytes) => distinct.set(keyOf(bytes), bytes));
    const keys = [...distinct.keys()].sort();
    const ranks = new Map(keys.map((key, i) => [key, i + 1]));
    this.strings = keys.map((key) => distinct.get(key) ?? EMPTY);
    for (const input of inputs) this.renumber(input, (bytes) => ranks.get(keyOf(bytes)) ?? 0);
  }

  private renumber(input: Storage, indexOf: (bytes: Uint8Array) => number): void {
    const indices = new Int32Array(input.size);
    input.strings?.forEach((bytes, i) => (indices[i] = indexOf(bytes)));
    const storage = this.backend.write(indices, [input.size], 'int32');
    this.temporaries.push(storage);
    this.renumbered.set(input, storage);
  }

  /** The output as tfjs gets it, with a reference of its own. */
  private resolve(output: TensorInfo): TensorInfo {
    if (output.dtype !== 'string') {
      this.backend.incRef(output.dataId);
      return output;
    }
    const indices = this.backend.readSync(output.dataId) as Int32Array;
    const strings = new Array<Uint8Array>(indices.length);
    for (let i = 0; i < indices.length; i++) {
      strings[i] = indices[i] === 0 ? EMPTY : this.strings[indices[i] - 1];
    }
    return {...output, dataId: this.backend.holdStrings(strings)};
  }
}
