// Runs the package in a page, with tfjs loaded by a script tag. hosts.mjs serves the folders.
import {onBackend} from './backend.mjs';
import {measurer} from './measure.mjs';

/** @param {string} src */
const loadScript = (src) =>
  new Promise((onload, onerror) =>
    document.head.append(Object.assign(document.createElement('script'), {src, onload, onerror})),
  );

await loadScript('/node_modules/@tensorflow/tfjs/dist/tf.es2017.min.js');
const {tf} = /** @type {any} */ (globalThis);

/** @type {import('./backend.mjs').Host} */
const host = {
  tf,
  importBackend: () => loadScript('/dist/tf-backend-wasmgrad.min.js').then(() => tf.wasmgrad),
  loadModel: (name) => tf.loadGraphModel(`/models/${name}.json`),
};

/** @type {ReturnType<typeof measurer> | undefined} */
let measure;

/**
 * @param {import('./measure.mjs').Contender} contender The same at every call.
 * @param {import('./measure.mjs').Request} request
 */
export const measureInPage = (contender, request) =>
  (measure ??= measurer(onBackend(host, contender)))(request);
