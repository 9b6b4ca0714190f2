// Measures one row on one contender, in Node or in a page.
import {timeJax} from './cases/jax.mjs';
import {JOBS} from './cases/jobs.mjs';
import {timeOnnx} from './cases/onnx.mjs';
import {graphModel, INFERENCE, OPS, PRODUCTS} from './cases/ops.mjs';
import {JIT_START, MEMORY, SCALING} from './cases/scaling.mjs';
import {SWEEP} from './cases/sweep.mjs';
import {bestTime} from './timing.mjs';

/** @typedef {typeof import('@tensorflow/tfjs')} Tf */
/** @typedef {typeof import('../../js/index.js')} Wasmgrad */
/** @typedef {'wasmgrad' | 'wasm' | 'cpu' | 'onnx' | 'peak' | 'torch' | 'jax'} Library */

/**
 * @typedef {object} Contender
 * @property {'node26' | 'node20' | 'chromium' | 'python'} host
 * @property {Library} library `peak` is a loop that runs at the core's peak FLOPS.
 * @property {number} [threads] By default 1.
 * @property {boolean} [jit]
 * @property {boolean} [oneCore] Confines the process to one core.
 * @property {string} [install] A folder to load the packages from, instead of this checkout.
 * @property {RegExp} [only] The rows that it can run. By default all.
 */

/** @typedef {{row: string, milliseconds: number}} Request */
/** @typedef {Measurement | {error: string}} Reply */

/**
 * @typedef {object} Measurement
 * @property {number} ms The best step.
 * @property {number} [firstMs] What it took to get started, as the row defines it.
 * @property {number} [heapBytes] After all steps. The heap never shrinks, so this is its peak.
 * @property {number[][][]} [samples] Of each output of the first two steps.
 */

/**
 * @typedef {object} Host
 * @property {Tf} tf
 * @property {() => Promise<Wasmgrad>} importWasmgrad
 * @property {() => Promise<unknown>} importWasm
 * @property {() => Promise<[unknown, unknown]>} importOnnx The runtime and the protobuf types.
 * @property {() => Promise<unknown>} [importJax]
 * @property {(name: string) => Promise<import('@tensorflow/tfjs').GraphModel>} loadModel
 * @property {(tree: 'simd' | 'relaxed') => Promise<BufferSource>} readPeakFlops
 */

/**
 * @typedef {object} Context What a row is given.
 * @property {Tf} tf
 * @property {any} wasmgrad The package, if it is the contender. It may be an older release.
 * @property {<T>(target: T) => T} jit Does nothing, unless the contender uses jit.
 * @property {(shape: number[], low?: number, high?: number) => any} uniform A seeded tensor.
 * @property {Host['loadModel']} loadModel
 * @property {number} milliseconds For how long to repeat a step.
 * @property {number} startedAt When the row was asked for.
 */

/** @typedef {(context: Context) => Promise<Measurement>} Case */

/** @type {Record<string, Case>} */
const CASES = {...JOBS, ...OPS, ...SWEEP, ...INFERENCE, ...SCALING, ...JIT_START, ...MEMORY};

/** Of one pass of the loop in wasm/peak_flops.cc. */
const FLOPS_PER_PASS = 96;

/** What `load` gave for this process's contender. @type {Promise<any> | undefined} */
let loaded;

/**
 * @param {Host} host
 * @param {Contender} contender
 */
async function load(host, {library, threads = 1}) {
  const {tf} = host;
  tf.env().set('PROD', true);
  if (library === 'jax') return host.importJax?.();
  if (library === 'onnx') return tf.setBackend('cpu').then(host.importOnnx);
  if (library === 'peak') {
    const relaxed = await host.readPeakFlops('relaxed');
    const binary = WebAssembly.validate(relaxed) ? relaxed : await host.readPeakFlops('simd');
    return (await WebAssembly.instantiate(binary)).instance.exports;
  }
  if (library === 'wasm') await host.importWasm();
  const wasmgrad = library === 'wasmgrad' ? await host.importWasmgrad() : undefined;
  wasmgrad?.setThreadsCount(threads);
  if (!(await tf.setBackend(library))) throw new Error(`${library} did not start`);
  if (wasmgrad && wasmgrad.getThreadsCount() !== threads) {
    throw new Error(
      `${threads} threads did not start: ${wasmgrad.backendInfo().fallbacks.threads}`,
    );
  }
  return wasmgrad;
}

/**
 * @param {Tf} tf
 * @returns {number | undefined}
 */
function heapBytes(tf) {
  const {wasm} = /** @type {{wasm?: {HEAPU8: Uint8Array}}} */ (tf.backend());
  return wasm?.HEAPU8.length ?? /** @type {{heapBytes?: number}} */ (tf.memory()).heapBytes;
}

/**
 * @param {Host} host
 * @param {Contender} contender
 * @param {Request} request
 * @returns {Promise<Measurement>}
 */
async function measureRow(host, contender, {row, milliseconds}) {
  const startedAt = performance.now();
  const library = await (loaded ??= load(host, contender));
  if (contender.library === 'jax') return timeJax(library, row, milliseconds);
  if (contender.library === 'peak') {
    const passes = PRODUCTS[row].flops / FLOPS_PER_PASS;
    return {ms: await bestTime(milliseconds, () => library.multiply_add(passes, 0.5, 1))};
  }
  const {tf, loadModel} = host;
  /** What the row compiled or loaded, which no scope frees. @type {{dispose(): unknown}[]} */
  const owned = [];
  let seed = 0;
  /** @type {Context} */
  const context = {
    tf,
    wasmgrad: library,
    jit(target) {
      const compiled = contender.jit ? library.jit(target) : target;
      if (compiled !== target) owned.push(compiled);
      return compiled;
    },
    uniform: (shape, low = -1, high = 1) => tf.randomUniform(shape, low, high, 'float32', ++seed),
    async loadModel(name) {
      const model = await loadModel(name);
      owned.push(model);
      return model;
    },
    milliseconds,
    startedAt,
  };
  if (contender.library === 'onnx') return timeOnnx(library, context, PRODUCTS[row].onnx);
  tf.engine().startScope();
  try {
    const run = CASES[row] ?? graphModel(row.replace('model/', ''));
    return {...(await run(context)), heapBytes: heapBytes(tf)};
  } finally {
    tf.engine().endScope();
    for (const object of owned) object.dispose();
    tf.disposeVariables();
  }
}

/** @type {(...args: Parameters<typeof measureRow>) => Promise<Reply>} */
export const measure = (...args) => measureRow(...args).catch((error) => ({error: String(error)}));
