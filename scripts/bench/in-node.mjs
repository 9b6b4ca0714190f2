// Runs one contender in Node. Each line of the input asks for a row, and gets a line in reply.
import {createRequire} from 'node:module';
import path from 'node:path';
import {createInterface} from 'node:readline';

import {loadModel} from '../lib/graph-models.mjs';
import {root} from '../lib/process.mjs';
import {onBackend} from './backend.mjs';
import {measurer} from './measure.mjs';
import {onJaxJs} from './peers/jax-js.mjs';
import {onLiteRt} from './peers/litert.mjs';
import {onMlMatrix} from './peers/ml-matrix.mjs';
import {onOnnx} from './peers/onnx.mjs';
import {atPeak} from './peers/peak.mjs';

/** @type {{contender: import('./measure.mjs').Contender, models: string, peer?: string}} */
const {contender, models, peer} = JSON.parse(process.argv[2]);
const require = createRequire(path.join(peer ?? root, 'package.json'));

/** @param {string} backend The name of its package. */
function onTfjs(backend) {
  const tf = require('@tensorflow/tfjs');
  /** @type {import('./backend.mjs').Host} */
  const host = {
    tf,
    importBackend: () => require(backend),
    loadModel: (name) => loadModel(tf, models, name),
    loadNodeEntry: () => require('tfjs-backend-wasmgrad/node'),
  };
  return onBackend(host, contender);
}

/** @type {Record<string, () => import('./measure.mjs').SetUp | Promise<import('./measure.mjs').SetUp>>} */
const LIBRARIES = {
  wasmgrad: () => onTfjs('tfjs-backend-wasmgrad'),
  wasm: () => onTfjs('@tensorflow/tfjs-backend-wasm'),
  'jax-js': () => onJaxJs(require('@jax-js/jax')),
  litert: () => onLiteRt(require, models),
  'ml-matrix': () => onMlMatrix(require('ml-matrix')),
  onnx: () => onOnnx(require('onnxruntime-web'), models),
  peak: atPeak,
};

const measure = measurer(await LIBRARIES[contender.library]());
for await (const line of createInterface({input: process.stdin})) {
  console.log(JSON.stringify(await measure(JSON.parse(line))));
}
