// Sets rows up on a backend of tfjs, in Node or in a page.
import {COMPILING, MEMORY, ONE_CORE} from './cases/costs.mjs';
import {DECODING} from './cases/decoding.mjs';
import {JOBS} from './cases/jobs.mjs';
import {LINALG} from './cases/linalg.mjs';
import {graphModel, NETWORKS} from './cases/models.mjs';
import {MODERN_JOBS} from './cases/modern-jobs.mjs';
import {PRODUCTS} from './cases/ops.mjs';
import {OVERHEADS} from './cases/overheads.mjs';
import {SWEEP} from './cases/sweep.mjs';

/** @typedef {typeof import('@tensorflow/tfjs')} Tf */
/** @typedef {import('./measure.mjs').Contender} Contender */
/** @typedef {import('./timing.mjs').Timer} Timer */

/**
 * @typedef {object} Host
 * @property {Tf} tf
 * @property {() => any} importBackend
 * @property {(name: string) => Promise<import('@tensorflow/tfjs').GraphModel>} loadModel
 * @property {Context['loadNodeEntry']} [loadNodeEntry]
 */

/**
 * @typedef {object} Context What a row is given.
 * @property {Tf} tf
 * @property {any} wasmgrad The package, if it is the contender.
 * @property {<T>(target: T) => T} jit Does nothing, unless the contender uses jit.
 * @property {(shape: number[], low?: number, high?: number) => any} uniform A seeded tensor.
 * @property {Host['loadModel']} loadModel
 * @property {() => typeof import('../../js/node.js')} loadNodeEntry
 * @property {number} startedAt When the row was asked for.
 */

/** @typedef {(context: Context) => Timer | Promise<Timer>} Case */

/** @type {Record<string, Case>} */
const CASES = {
  ...JOBS,
  ...MODERN_JOBS,
  ...NETWORKS,
  ...PRODUCTS,
  ...SWEEP,
  ...COMPILING,
  ...OVERHEADS,
  ...MEMORY,
  ...ONE_CORE,
  ...DECODING,
  ...LINALG,
};

/**
 * @param {Host} host
 * @param {Contender} contender
 * @returns {Promise<any>} The package, if it is the contender.
 */
async function startBackend({tf, importBackend}, {library, threads = 1, mode}) {
  tf.env().set('PROD', true);
  const imported = await importBackend();
  const wasmgrad = library === 'wasmgrad' ? imported : undefined;
  wasmgrad?.setThreadsCount(threads);
  if (mode === 'eager') tf.env().set('WASMGRAD_JIT', false);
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
 * The backend starts with the first row, whose time to a first result therefore includes that.
 * @param {Host} host
 * @param {Contender} contender
 * @returns {import('./measure.mjs').SetUp}
 */
export function onBackend(host, contender) {
  const {tf} = host;
  const {mode} = contender;
  /** @type {Promise<any> | undefined} */
  let started;
  /** What the current row holds, newest first. @type {{dispose(): unknown}[]} */
  const owned = [];

  return async (row) => {
    const startedAt = performance.now();
    const wasmgrad = await (started ??= startBackend(host, contender));
    for (const object of owned.splice(0)) object.dispose();
    tf.disposeVariables();
    tf.engine().startScope();
    owned.unshift({dispose: () => tf.engine().endScope()});

    let seed = 0;
    const setUp = CASES[row] ?? graphModel(row.replace('model/', ''));
    const timer = await setUp({
      tf,
      wasmgrad,
      jit(target) {
        if (mode !== 'jit' && mode !== 'pure') return target;
        const compiled = wasmgrad.jit(target, {pure: mode === 'pure'});
        if (compiled !== target) owned.unshift(compiled);
        return compiled;
      },
      uniform: (shape, low = -1, high = 1) => tf.randomUniform(shape, low, high, 'float32', ++seed),
      async loadModel(name) {
        const model = await host.loadModel(name);
        owned.unshift(model);
        return model;
      },
      loadNodeEntry: /** @type {Context['loadNodeEntry']} */ (host.loadNodeEntry),
      startedAt,
    });
    return async (milliseconds) => ({...(await timer(milliseconds)), heapBytes: heapBytes(tf)});
  };
}
