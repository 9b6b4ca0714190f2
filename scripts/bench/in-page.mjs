// Measures one job in a page that has loaded tfjs by a script tag. hosts.mjs serves the folders.
import {measure} from './measure.mjs';

/** The globals that the script tags define. @type {any} */
const scope = globalThis;

/** @param {string} src */
const loadScript = (src) =>
  new Promise((onload, onerror) =>
    document.head.append(Object.assign(document.createElement('script'), {src, onload, onerror})),
  );

/** @param {import('./measure.mjs').Job} job */
export async function measureInPage(job) {
  await loadScript('/node_modules/@tensorflow/tfjs/dist/tf.es2017.min.js');
  const {tf} = scope;
  return measure(
    {
      tf,
      async importBackend({contender, threads}) {
        if (contender === 'wasmgrad') {
          await loadScript('/dist/tf-backend-wasmgrad.min.js');
          tf.wasmgrad.setThreadsCount(threads);
        } else if (contender === 'wasm') {
          const folder = '/node_modules/@tensorflow/tfjs-backend-wasm/dist/';
          await loadScript(`${folder}tf-backend-wasm.es2017.min.js`);
          tf.wasm.setWasmPaths(folder);
          tf.env().set('WASM_HAS_MULTITHREAD_SUPPORT', false);
        }
      },
      async importOnnx() {
        await loadScript('/peers/node_modules/onnxruntime-web/dist/ort.wasm.min.js');
        await loadScript('/peers/onnx-proto.js');
        return [scope.ort, scope.onnxProto.onnx];
      },
      loadModel: (name) => tf.loadGraphModel(`/models/${name}.json`),
      readLimit: async (tree) => (await fetch(`/build/${tree}/limit.wasm`)).arrayBuffer(),
    },
    job,
  );
}
