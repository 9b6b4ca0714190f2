// Lets native kernels move and compare strings, as int32 indices into a table.
import type {TensorInfo} from '@tensorflow/tfjs-core';

import type {Storage, WasmgradBackend} from './backend.js';
import type {Inputs, Outputs} from './bridge.js';

/** One character per byte, so that keys sort as their bytes do. */
function keyOf(bytes: Uint8Array): string {
  let key = '';
  for (const byte of bytes) key += String.fromCharCode(byte);
  return key;
}

/** The strings of one call, sorted and distinct. The first is the empty string. */
export class StringTable {
  private readonly strings: Uint8Array[];
  private readonly indexOfKey: Map<string, number>;
  private readonly temporaries: Storage[] = [];

  /** Runs a native call whose string outputs are indices, and turns them back into strings. */
  static with(
    backend: WasmgradBackend,
    inputs: Inputs,
    call: (table: StringTable) => Outputs,
  ): Outputs {
    const table = new StringTable(backend, inputs);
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
    const distinct = new Map<string, Uint8Array>([['', new Uint8Array()]]);
    for (const input of Object.values(inputs)) {
      const strings = input?.dataId && backend.storage(input.dataId).strings;
      for (const bytes of strings ?? []) distinct.set(keyOf(bytes), bytes);
    }
    const sorted = [...distinct].sort(([a], [b]) => (a < b ? -1 : 1));
    this.strings = sorted.map(([, bytes]) => bytes);
    this.indexOfKey = new Map(sorted.map(([key], index) => [key, index]));
  }

  indicesOf({strings}: Storage): Storage {
    const indices = Int32Array.from(
      strings ?? [],
      (bytes) => this.indexOfKey.get(keyOf(bytes)) ?? 0,
    );
    const storage = this.backend.write(indices, [indices.length], 'int32');
    this.temporaries.push(storage);
    return storage;
  }

  private resolve(output: TensorInfo): TensorInfo {
    if (output.dtype !== 'string') return output;
    this.temporaries.push(output.dataId as Storage);
    const indices = this.backend.readSync(output.dataId) as Int32Array;
    return {
      ...output,
      dataId: this.backend.holdStrings(Array.from(indices, (index) => this.strings[index])),
    };
  }
}
