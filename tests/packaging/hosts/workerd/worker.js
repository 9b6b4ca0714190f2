import * as tf from '@tensorflow/tfjs-core';
import * as wasmgrad from 'tfjs-backend-wasmgrad';
import binary from 'tfjs-backend-wasmgrad/dist/wasmgrad-simd.wasm';

import {exercise, publish} from '../exercise.mjs';

await tf.setBackend('wasmgrad');
const {error: errorWithoutModule} = wasmgrad.backendInfo();

wasmgrad.setWasmPaths(binary);
const startedAtImport = await tf.setBackend('wasmgrad');

export default {
  async test() {
    publish({...(await exercise(tf, wasmgrad)), errorWithoutModule, startedAtImport});
  },
};
