// Runs real graph models on the built package, and compares every output with tfjs-backend-wasm's,
// or with the cpu backend's where that cannot run the model, or runs it wrongly. (It casts 0.003 to
// false, and so loses most of handtrack's detections.)
//
//   node scripts/check-models.mjs [REGEX]
import {createRequire} from 'node:module';

import {installModels, loadModel, modelNames} from './lib/graph-models.mjs';
import {runModel, seededInputs} from './lib/model-inputs.mjs';
import {main, SetupError} from './lib/process.mjs';

/** @typedef {{shape: number[], dtype: string, values: ArrayLike<number>}} Output */

/** Of each output's largest magnitude. */
const TOLERANCE = 5e-3;

// Under the name `require`, tsc would follow the calls into dist/.
const load = createRequire(import.meta.url);
/** @type {import('./lib/graph-models.mjs').Tf} */
const tf = load('@tensorflow/tfjs');
load('@tensorflow/tfjs-backend-wasm');
load('tfjs-backend-wasmgrad');
tf.enableProdMode(); // Silences the cpu backend's advice.

/**
 * @param {string} backend
 * @param {string} folder
 * @param {string} name
 * @returns {Promise<Output[]>}
 */
async function outputsOn(backend, folder, name) {
  if (!(await tf.setBackend(backend))) throw new SetupError(`The backend ${backend} did not start`);
  const model = await loadModel(tf, folder, name);
  const inputs = seededInputs(tf, model);
  try {
    const tensors = await runModel(model, inputs);
    const outputs = tensors.map((tensor) => ({
      shape: tensor.shape,
      dtype: tensor.dtype,
      values: tensor.dataSync(),
    }));
    tf.dispose(tensors);
    return outputs;
  } finally {
    tf.dispose(inputs);
    model.dispose();
  }
}

/**
 * The largest difference, as a share of the largest expected magnitude.
 * @param {Output} actual
 * @param {Output} expected
 */
function relativeError(actual, expected) {
  if (actual.dtype !== expected.dtype || `${actual.shape}` !== `${expected.shape}`) return Infinity;
  let difference = 0;
  let largest = 0;
  for (let i = 0; i < expected.values.length; i++) {
    const [a, b] = [actual.values[i], expected.values[i]];
    if (Number.isFinite(b)) largest = Math.max(largest, Math.abs(b));
    if (!Object.is(a, b)) difference = Math.max(difference, Math.abs(a - b));
  }
  return difference === 0 ? 0 : difference / largest;
}

/**
 * @param {Output[]} actual
 * @param {Output[]} expected
 */
const largestError = (actual, expected) =>
  Math.max(...expected.map((output, i) => relativeError(actual[i], output)));

/**
 * @param {string} folder
 * @param {string} name
 * @returns {Promise<{error: number, reference: string}>}
 */
async function compare(folder, name) {
  const ours = await outputsOn('wasmgrad', folder, name);
  const wasm = await outputsOn('wasm', folder, name).catch(() => undefined);
  const fromWasm = wasm && {error: largestError(ours, wasm), reference: 'wasm'};
  if (fromWasm && fromWasm.error <= TOLERANCE) return fromWasm;

  const cpu = await outputsOn('cpu', folder, name);
  const error = largestError(ours, cpu);
  if (!wasm || !fromWasm) return {error, reference: 'cpu (wasm cannot run it)'};
  const betweenThem = largestError(wasm, cpu);
  if (betweenThem <= TOLERANCE) return fromWasm;
  return {error, reference: `cpu (wasm is ${betweenThem.toExponential(1)} from cpu)`};
}

await main(async () => {
  const folder = await installModels();
  const names = modelNames(folder).filter((name) => new RegExp(process.argv[2] ?? '').test(name));
  let agreeing = 0;
  for (const name of names) {
    try {
      const {error, reference} = await compare(folder, name);
      const verdict = error <= TOLERANCE ? 'ok  ' : 'FAIL';
      console.log(`${verdict}  ${name.padEnd(28)}${error.toExponential(1)} from ${reference}`);
      if (error <= TOLERANCE) agreeing++;
    } catch (error) {
      console.log(`FAIL  ${name.padEnd(28)}${error}`);
    }
  }
  console.log(`${agreeing} of ${names.length} models agree within ${TOLERANCE}`);
  if (agreeing === 0 || agreeing < names.length) process.exitCode = 1;
});
