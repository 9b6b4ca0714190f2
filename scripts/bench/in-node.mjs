// Measures one job and prints the result. Each job has its own process, because tfjs's gradient
// registry is global and the engine's optimisations depend on what ran before.
import fs from 'node:fs';
import {createRequire} from 'node:module';
import path from 'node:path';

import {loadModel} from '../lib/graph-models.mjs';
import {treeFolder} from '../lib/native.mjs';
import {measure} from './measure.mjs';

/** @type {{job: import('./measure.mjs').Job, folders: import('./hosts.mjs').Folders}} */
const {job, folders} = JSON.parse(process.argv[2]);
const require = createRequire(import.meta.url);
const requirePeer = createRequire(path.join(folders.peers, 'package.json'));
const tf = require('@tensorflow/tfjs');

const measurement = await measure(
  {
    tf,
    async importBackend({contender, threads}) {
      if (contender === 'wasmgrad') require('tfjs-backend-wasmgrad').setThreadsCount(threads);
      if (contender === 'wasm') require('@tensorflow/tfjs-backend-wasm');
    },
    importOnnx: async () => [requirePeer('onnxruntime-web'), requirePeer('onnx-proto').onnx],
    loadModel: (name) => loadModel(tf, folders.models, name),
    readLimit: async (tree) =>
      fs.readFileSync(path.join(treeFolder(/** @type {'simd'} */ (tree)), 'limit.wasm')),
  },
  job,
);
process.stdout.write(`\n${JSON.stringify(measurement)}`, () => process.exit());
