// Times one workload on one contender, in Node or in a page.
import {seededInputs, runModel} from '../lib/model-inputs.mjs';
import {onnxStep} from './onnx.mjs';
import {workloadNamed} from './workloads.mjs';

/** @typedef {import('./workloads.mjs').Context} Context */
/** @typedef {'wasmgrad' | 'wasm' | 'cpu' | 'onnx' | 'limit'} Contender */
/** @typedef {{workload: string, contender: Contender, threads: number}} Job */

/**
 * @typedef {object} Measurement
 * @property {number} ms The best step.
 * @property {number} [firstMs] Loading the backend and the inputs, and the first step.
 * @property {number} [heapBytes] After all steps.
 * @property {number[][][]} samples Of each output of the first two steps.
 */

/**
 * @typedef {object} Host
 * @property {import('./workloads.mjs').Tf} tf
 * @property {(job: Job) => Promise<unknown>} importBackend
 * @property {() => Promise<[unknown, unknown]>} importOnnx The runtime and the protobuf types.
 * @property {(name: string) => Promise<import('@tensorflow/tfjs').GraphModel>} loadModel
 * @property {(variant: string) => Promise<BufferSource>} readLimit
 */

const WARM_UP_MS = 300;
const MEASURE_MS = 350;
const SAMPLES = 64;
export const LIMIT_FLOPS = 96 * 2 ** 20;

/**
 * A busy machine only ever adds time, so the best step counts.
 * @param {() => unknown} step
 */
async function bestTime(step) {
  let best = Infinity;
  for (const budget of [WARM_UP_MS, MEASURE_MS]) {
    for (const end = performance.now() + budget; performance.now() < end;) {
      const start = performance.now();
      const pending = step();
      if (pending instanceof Promise) await pending;
      best = Math.min(best, performance.now() - start);
    }
  }
  return best;
}

/** @param {ArrayLike<number>[]} outputs */
const sample = (outputs) =>
  outputs.map((values) => {
    const length = Math.min(SAMPLES, values.length);
    return Array.from({length}, (_, i) => values[Math.floor((i * values.length) / length)]);
  });

/**
 * @param {Host} host
 * @returns {Context}
 */
function contextOf({tf, loadModel}) {
  let seed = 0;
  return {
    tf,
    uniform: (shape, low = -1, high = 1) => tf.randomUniform(shape, low, high, 'float32', ++seed),
    async inference(name) {
      const model = await loadModel(name);
      const inputs = seededInputs(tf, model);
      return () => runModel(model, inputs);
    },
  };
}

/**
 * @param {Host} host
 * @param {Job} job
 * @returns {Promise<Measurement>}
 */
async function measureBackend(host, job) {
  const {tf} = host;
  const start = performance.now();
  await host.importBackend(job);
  if (!(await tf.setBackend(job.contender))) throw new Error(`${job.contender} did not start`);
  const step = await workloadNamed(job.workload).prepare(contextOf(host));
  /** @param {Awaited<ReturnType<typeof step>>} outputs */
  const read = (outputs) => {
    const values = [outputs].flat().map((tensor) => tensor.dataSync());
    tf.engine().endScope();
    return values;
  };
  const run = () => {
    tf.engine().startScope();
    const outputs = step();
    return outputs instanceof Promise ? outputs.then(read) : read(outputs);
  };
  const first = await run();
  const firstMs = performance.now() - start;
  const samples = [first, await run()].map(sample);
  const ms = await bestTime(run);
  const {wasm} = /** @type {{wasm?: {HEAPU8: Uint8Array}}} */ (tf.backend());
  const {heapBytes = wasm?.HEAPU8.length} = /** @type {{heapBytes?: number}} */ (tf.memory());
  return {ms, firstMs, heapBytes, samples};
}

/**
 * @param {Host} host
 * @param {Job} job
 * @returns {Promise<Measurement>}
 */
export async function measure(host, job) {
  host.tf.enableProdMode();
  if (job.contender === 'limit') {
    const relaxed = await host.readLimit('relaxed');
    const binary = WebAssembly.validate(relaxed) ? relaxed : await host.readLimit('simd');
    const {instance} = await WebAssembly.instantiate(binary);
    const loop = /** @type {(...args: number[]) => number} */ (instance.exports.multiply_add);
    return {ms: await bestTime(() => loop(LIMIT_FLOPS / 96, 0.5, 1)), samples: []};
  }
  const node = workloadNamed(job.workload).onnx;
  if (job.contender !== 'onnx' || !node) return measureBackend(host, job);
  await host.tf.setBackend('cpu');
  const {run, values} = await onnxStep(...(await host.importOnnx()), contextOf(host), node);
  const samples = [await values(), await values()].map(sample);
  return {ms: await bestTime(run), samples};
}
