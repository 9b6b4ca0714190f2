// Runs one contender in Node. Each line of the input asks for a row, and gets a line in reply.
import fs from 'node:fs';
import {createRequire} from 'node:module';
import path from 'node:path';
import {createInterface} from 'node:readline';

import {loadModel} from '../lib/graph-models.mjs';
import {treeFolder} from '../lib/native.mjs';
import {root} from '../lib/process.mjs';
import {measure} from './measure.mjs';

/** @type {{contender: import('./measure.mjs').Contender, folders: {models: string, peer?: string}}} */
const {contender, folders} = JSON.parse(process.argv[2]);
const require = createRequire(path.join(contender.install ?? root, 'package.json'));
const requirePeer = createRequire(path.join(folders.peer ?? root, 'package.json'));
const tf = require('@tensorflow/tfjs');

/** @type {import('./measure.mjs').Host} */
const host = {
  tf,
  importWasmgrad: async () => require('tfjs-backend-wasmgrad'),
  importWasm: async () => require('@tensorflow/tfjs-backend-wasm'),
  importOnnx: async () => [requirePeer('onnxruntime-web'), requirePeer('onnx-proto').onnx],
  importJax: async () => requirePeer('@jax-js/jax'),
  loadModel: (name) => loadModel(tf, folders.models, name),
  readPeakFlops: async (tree) => fs.readFileSync(path.join(treeFolder(tree), 'peak_flops.wasm')),
};

for await (const line of createInterface({input: process.stdin})) {
  console.log(JSON.stringify(await measure(host, contender, JSON.parse(line))));
}
