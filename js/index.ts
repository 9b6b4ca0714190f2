import {readFile} from 'node:fs/promises';
import {existsSync} from 'node:fs';

import {registerBackend} from '@tensorflow/tfjs-core';

import {WasmgradBackend} from './backend.js';
import {registerKernels} from './kernels/index.js';
import {Heap} from './module.js';
import type {Exports} from './module.js';

export {VERSION as version} from './generated/manifest.js';

async function start(): Promise<WasmgradBackend> {
  const file = `${__dirname}/wasmgrad-relaxed.wasm`;
  const relaxed = existsSync(file) && WebAssembly.validate(await readFile(file));
  const bytes = await readFile(relaxed ? file : `${__dirname}/wasmgrad-simd.wasm`);
  const heap = new Heap(new WebAssembly.Memory({initial: 32, maximum: 65536}));
  const {instance} = await WebAssembly.instantiate(bytes, heap.imports());
  const exports = instance.exports as unknown as Exports;
  exports._initialize();
  return new WasmgradBackend({exports, heap});
}

registerKernels('wasmgrad');
registerBackend('wasmgrad', start, 1.5);
