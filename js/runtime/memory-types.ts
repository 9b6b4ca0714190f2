// Adds our fields to the type of tf.memory(), in any program that imports this package.
import type {MemoryInfo} from '@tensorflow/tfjs-core';

import type {WasmgradMemoryInfo} from './backend.js';

declare module '@tensorflow/tfjs-core/dist/globals.js' {
  /** The fields of the heap are there only while this package's backend is active. */
  export function memory(): MemoryInfo & Partial<WasmgradMemoryInfo>;
}
