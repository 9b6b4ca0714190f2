// Lets native kernels move and compare strings, as int32 indices into a table.
import type {TensorInfo} from '@tensorflow/tfjs-core';

import type {Storage, WasmgradBackend} from './backend.js';
import type {Inputs, Outputs} from './bridge.js';

/** The kernels that compare strings. The rest only move them, and are spared a sort. */
const COMPARING = /^(Equal|NotEqual|Less|LessEqual|Greater|GreaterEqual|Unique)$/;

/** One character per byte, so that keys sort as their bytes do. */
function keyOf(bytes: Uint8Array): string {
  let key = '';
  for (let i = 0; i < bytes.length; i++) key += String.fromCharCode(bytes[i]);
  return key;
}

/** The strings of one call. The first is the empty string. */
export class StringTable {
  private strings: Uint8Array[] = [new Uint8Array()];
  /** The index of each string of each input, and where an input's begin. */
  private readonly indices: Int32Array;
  private readonly starts = new Map<Storage, number>();
  private readonly temporaries: Storage[] = [];

  /** Runs a native call whose string outputs are indices, and turns them back into strings. */
  static with(
    backend: WasmgradBackend,
    kernelName: string,
    inputs: Inputs,
    call: (table: StringTable) => Outputs,
  ): Outputs {
    const table = new StringTable(backend, inputs);
    if (COMPARING.test(kernelName)) table.sortAndMerge();
    try {
      const outputs = call(table);
      return Array.isArray(outputs)
        ? outputs.map((output) => table.resolve(output))
        : table.resolve(outputs);
    } finally {
      for (const storage of table.temporaries) backend.disposeData(storage);
    }
  }

  private constructor(
    private readonly backend: WasmgradBackend,
    inputs: Inputs,
  ) {
    for (const input of Object.values(inputs)) {
      const storage = input?.dataId && backend.storage(input.dataId);
      if (!storage?.strings) continue;
      this.starts.set(storage, this.strings.length);
      for (const bytes of storage.strings) this.strings.push(bytes);
    }
    this.indices = new Int32Array(this.strings.length);
    for (let i = 0; i < this.indices.length; i++) this.indices[i] = i;
  }

  indicesOf(input: Storage): Storage {
    const start = this.starts.get(input) ?? 0;
    const indices = this.indices.subarray(start, start + input.size);
    const storage = this.backend.write(indices, [input.size], 'int32');
    this.temporaries.push(storage);
    return storage;
  }

  /** Makes indices compare as their strings do. */
  private sortAndMerge(): void {
    const {strings, indices} = this;
    const keys = strings.map(keyOf);
    const sorted = [...new Set(keys)].sort();
    const ranks = new Map(sorted.map((key, rank) => [key, rank]));
    this.strings = new Array<Uint8Array>(sorted.length);
    keys.forEach((key, i) => {
      indices[i] = ranks.get(key) ?? 0;
      this.strings[indices[i]] = strings[i];
    });
  }

  private resolve(output: TensorInfo): TensorInfo {
    if (output.dtype !== 'string') return output;
    this.temporaries.push(output.dataId as Storage);
    const indices = this.backend.readSync(output.dataId) as Int32Array;
    const strings = new Array<Uint8Array>(indices.length);
    for (let i = 0; i < indices.length; i++) strings[i] = this.strings[indices[i]];
    return {...output, dataId: this.backend.holdStrings(strings)};
  }
}
