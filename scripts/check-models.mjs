// Runs real graph models on the built package, and compares every output with tfjs-backend-wasm's,
// or with the cpu backend's where that cannot run the model.
//
//   node scripts/check-models.mjs [REGEX]
import {createRequire} from 'node:module';

import {installModels, loadModel, modelNames, runModel, seededInputs} from './lib/graph-models.mjs';
import {main, SetupError} from './lib/process.mjs';

/** @typedef {{name: string, shape: number[], dtype: string, values: ArrayLike<number>}} Output */

/** Of each output's largest magnitude. */
const TOLERANCE = 5e-3;

const require = createRequire(import.meta.url);
/** @type {import('./lib/graph-models.mjs').Tf} */
const tf = require('@tensorflow/tfjs');
require('@tensorflow/tfjs-backend-wasm');
require('tfjs-backend-wasmgrad');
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
    const outputs = tensors.map((tensor, i) => ({
      name: model.outputNodes[i],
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
  const [got, want] = [actual, expected].map(({dtype, shape}) => `${dtype} [${shape}]`);
  if (got !== want) throw new Error(`${actual.name} is ${got}, want ${want}`);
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
 * @param {string} folder
 * @param {string} name
 * @returns {Promise<string>} How close it came. Throws if not close enough.
 */
async function check(folder, name) {
  const actual = await outputsOn('wasmgrad', folder, name);
  let reference = 'wasm';
  const expected = await outputsOn(reference, folder, name).catch(() =>
    outputsOn((reference = 'cpu'), folder, name),
  );
  const errors = expected.map((output, i) => relativeError(actual[i], output));
  const wrong = errors.findIndex((error) => !(error <= TOLERANCE));
  const describe = (/** @type {number} */ error) => `${error.toExponential(1)} from ${reference}`;
  if (wrong >= 0) throw new Error(`${actual[wrong].name} is ${describe(errors[wrong])}`);
  return describe(Math.max(...errors));
}

await main(async () => {
  const folder = await installModels();
  const names = modelNames(folder).filter((name) => new RegExp(process.argv[2] ?? '').test(name));
  let agreeing = 0;
  for (const name of names) {
    try {
      console.log(`ok    ${name.padEnd(28)}${await check(folder, name)}`);
      agreeing++;
    } catch (error) {
      console.log(`FAIL  ${name.padEnd(28)}${error}`);
    }
  }
  console.log(`${agreeing} of ${names.length} models agree within ${TOLERANCE}`);
  if (agreeing === 0 || agreeing < names.length) process.exitCode = 1;
});
