// Runs one contender in a page, with tfjs loaded by a script tag. hosts.mjs serves the folders.
import {measure} from './measure.mjs';

/** The globals that the script tags define. @type {any} */
const scope = globalThis;

/** @param {string} src */
const loadScript = (src) =>
  new Promise((onload, onerror) =>
    document.head.append(Object.assign(document.createElement('script'), {src, onload, onerror})),
  );

await loadScript('/node_modules/@tensorflow/tfjs/dist/tf.es2017.min.js');
const {tf} = scope;

/** @type {import('./measure.mjs').Host} */
const host = {
  tf,
  async importWasmgrad() {
    await loadScript('/dist/tf-backend-wasmgrad.min.js');
    return tf.wasmgrad;
  },
  async importWasm() {
    const folder = '/node_modules/@tensorflow/tfjs-backend-wasm/dist/';
    await loadScript(`${folder}tf-backend-wasm.es2017.min.js`);
    tf.wasm.setWasmPaths(folder);
    tf.env().set('WASM_HAS_MULTITHREAD_SUPPORT', false);
  },
  async importOnnx() {
    await loadScript('/peer/node_modules/onnxruntime-web/dist/ort.wasm.min.js');
    await loadScript('/peer/onnx-proto.js');
    return [scope.ort, scope.onnxProto.onnx];
  },
  loadModel: (name) => tf.loadGraphModel(`/models/${name}.json`),
  readPeakFlops: async (tree) => (await fetch(`/build/${tree}/peak_flops.wasm`)).arrayBuffer(),
};

/**
 * @param {import('./measure.mjs').Contender} contender
 * @param {import('./measure.mjs').Request} request
 */
export const measureInPage = (contender, request) => measure(host, contender, request);
