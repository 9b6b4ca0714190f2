// Runs real graph models on the built package, and compares every output with tfjs-backend-wasm's,
// or with the cpu backend's where that cannot run the model, or runs it wrongly. (It casts 0.003 to
// false, and so loses most of handtrack's detections.) Each model also runs under jit, which must not change its outputs.
//
//   node scripts/check-models.mjs [REGEX]
import {createRequire} from 'node:module';

import {installModels, loadModel, modelNames} from './lib/graph-models.mjs';
import {runModel, seededInputs} from './lib/model-inputs.mjs';
import {main, SetupError} from './lib/process.mjs';

/** @typedef {Parameters<typeof runModel>[0]} GraphModel */
/** @typedef {{shape: number[], dtype: string, values: ArrayLike<number>}} Output */

/** Of each output's largest magnitude. */
const TOLERANCE = 5e-3;
/** jit runs a model once, and records it twice, before it replays. */
const CALLS_BEFORE_REPLAY = 3;

// Under the name `require`, tsc would follow the calls into dist/.
const load = createRequire(import.meta.url);
/** @type {import('./lib/graph-models.mjs').Tf} */
const tf = load('@tensorflow/tfjs');
load('@tensorflow/tfjs-backend-wasm');
/** @type {{jit: ((model: object) => void) & {explain(model: object): string}}} */
const {jit} = load('tfjs-backend-wasmgrad');
tf.enableProdMode(); // Silences the cpu backend's advice.

/**
 * @param {GraphModel} model
 * @param {ReturnType<typeof seededInputs>} inputs
 * @returns {Promise<Output[]>}
 */
async function outputsOf(model, inputs) {
  const tensors = await runModel(model, inputs);
  const outputs = tensors.map((y) => ({shape: y.shape, dtype: y.dtype, values: y.dataSync()}));
  tf.dispose(tensors);
  return outputs;
}

/**
 * @template Result
 * @param {string} backend
 * @param {string} folder
 * @param {string} name
 * @param {(model: GraphModel, inputs: ReturnType<typeof seededInputs>) => Promise<Result>} action
 */
async function withModel(backend, folder, name, action) {
  if (!(await tf.setBackend(backend))) throw new SetupError(`The backend ${backend} did not start`);
  const model = await loadModel(tf, folder, name);
  const inputs = seededInputs(tf, model);
  try {
    return await action(model, inputs);
  } finally {
    tf.dispose(inputs);
    model.dispose();
  }
}

/**
 * Records the model on other inputs, and then runs it on these.
 * @param {GraphModel} model
 * @param {ReturnType<typeof seededInputs>} inputs
 * @returns {Promise<{outputs: Output[], obstacle: string | undefined}>}
 */
async function underJit(model, inputs) {
  jit(model);
  const others = Object.fromEntries(
    Object.entries(inputs).map(([name, x]) => [name, tf.reverse(x)]),
  );
  for (let i = 0; i < CALLS_BEFORE_REPLAY; i++) await outputsOf(model, others);
  tf.dispose(others);
  const outputs = await outputsOf(model, inputs);
  const lastLine = jit.explain(model).split('\n').at(-1) ?? '';
  if (lastLine.startsWith('return')) return {outputs, obstacle: undefined};
  // Its `execute` throws, so jit has seen no call.
  return {outputs, obstacle: lastLine.includes('because') ? lastLine : 'It needs executeAsync.'};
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
 * @param {Output[]} ours
 * @returns {Promise<{error: number, reference: string}>}
 */
async function compare(folder, name, ours) {
  const wasm = await withModel('wasm', folder, name, outputsOf).catch(() => undefined);
  const fromWasm = wasm && {error: largestError(ours, wasm), reference: 'wasm'};
  if (fromWasm && fromWasm.error <= TOLERANCE) return fromWasm;

  const cpu = await withModel('cpu', folder, name, outputsOf);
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
  let replaying = 0;
  for (const name of names) {
    try {
      const ours = await withModel('wasmgrad', folder, name, outputsOf);
      const {outputs, obstacle} = await withModel('wasmgrad', folder, name, underJit);
      const {error, reference} = await compare(folder, name, ours);
      const jitError = largestError(outputs, ours);
      const agrees = error <= TOLERANCE && jitError <= TOLERANCE;
      console.log(
        `${agrees ? 'ok  ' : 'FAIL'}  ${name.padEnd(28)}${error.toExponential(1)} from ${reference}; ` +
          `jit differs by ${jitError.toExponential(1)}${obstacle ? `. ${obstacle}` : ''}`,
      );
      if (agrees) agreeing++;
      if (!obstacle) replaying++;
    } catch (error) {
      console.log(`FAIL  ${name.padEnd(28)}${error}`);
    }
  }
  console.log(`${agreeing} of ${names.length} models agree within ${TOLERANCE}`);
  console.log(`${replaying} of ${names.length} models replay under jit`);
  if (agreeing === 0 || agreeing < names.length) process.exitCode = 1;
});
