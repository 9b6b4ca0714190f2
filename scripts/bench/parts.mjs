// The parts of the benchmark: which rows each has, who runs them, and which tables they make.
import {installModels, modelNames} from '../lib/graph-models.mjs';
import {JAX_JOBS} from './cases/jax.mjs';
import {JOBS} from './cases/jobs.mjs';
import {INFERENCE, OPS, PRODUCTS} from './cases/ops.mjs';
import {JIT_START, MEMORY, SCALING} from './cases/scaling.mjs';
import {SWEEP} from './cases/sweep.mjs';
import {chart} from './chart.mjs';
import {best, heap, quotient, speedUp, summary, table, time} from './report.mjs';

/** @typedef {import('./measure.mjs').Contender} Contender */

/**
 * @typedef {object} Part
 * @property {string[]} rows
 * @property {Record<string, Contender>} contenders Results are compared with the first one's.
 * @property {number} milliseconds For how long a row is repeated in each round.
 * @property {boolean} [fresh] Whether every row starts in new processes, to measure a first call
 *   or the peak of the heap.
 * @property {RegExp} [wrongInPeers] The rows whose results are not compared.
 * @property {(results: import('./compare.mjs').Results) => Record<string, string>} report
 *   The tables, by their markers in docs/performance.md.
 */

/** @type {(host?: Contender['host'], settings?: Partial<Contender>) => Contender} */
const ours = (host = 'node26', settings) => ({host, library: 'wasmgrad', ...settings});
/** @type {(library: Contender['library'], host?: Contender['host'], only?: RegExp) => Contender} */
const peer = (library, host = 'node26', only) => ({host, library, only});
/** @param {object} cases */
const anyOf = (cases) => new RegExp(`^(${Object.keys(cases).join('|')})$`);

/** @type {Record<string, (options: {baseline?: string}) => Part | Promise<Part>>} */
export const PARTS = {
  // Whole jobs, beside PyTorch, jax-js and tfjs-backend-wasm.
  jobs() {
    /** @type {Part['contenders']} */
    const contenders = {};
    for (const threads of [1, 2]) {
      for (const host of /** @type {const} */ (['node26', 'chromium'])) {
        contenders[`${host} eager ${threads}`] = ours(host, {threads});
        contenders[`${host} jit ${threads}`] = ours(host, {threads, jit: true});
      }
      contenders[`torch ${threads}`] = {host: 'python', library: 'torch', threads};
    }
    contenders.jax = peer('jax', 'node26', anyOf(JAX_JOBS));
    // It lacks second derivatives, and the gradients of convolutions and embeddings.
    contenders.wasm = peer('wasm', 'node26', /tabular|policy|mlp/);

    /** @type {(theirs: string, host?: string, threads?: number) => ReturnType<typeof speedUp>[]} */
    const eagerAndJit = (theirs, host = 'node26', threads = 1) =>
      ['eager', 'jit'].map((mode) => speedUp(theirs, `${host} ${mode} ${threads}`));
    /** @param {string} theirs */
    const inNode = (theirs, threads = 1) => {
      const [eager, jit] = eagerAndJit(theirs, 'node26', threads);
      return {'Speed-up without jit': eager, 'With jit': jit};
    };
    /** @param {number} threads */
    const torchColumns = (threads) => {
      const theirs = `torch ${threads}`;
      const [eager, jit] = eagerAndJit(theirs, 'chromium', threads);
      return {
        'PyTorch (ms)': time(theirs),
        ...inNode(theirs, threads),
        'In Chromium, without jit': eager,
        'In Chromium, with jit': jit,
      };
    };
    return {
      rows: Object.keys(JOBS),
      contenders,
      milliseconds: 300,
      report: (results) => ({
        'our times': table(results, {
          'Without jit (ms)': time('node26 eager 1'),
          'With jit (ms)': time('node26 jit 1'),
          'Speed-up from jit': speedUp('node26 eager 1', 'node26 jit 1'),
          'Further, from two threads': speedUp('node26 jit 1', 'node26 jit 2'),
        }),
        'pytorch on one thread': table(results, torchColumns(1), {means: true}),
        'pytorch on two threads': table(results, torchColumns(2), {means: true}),
        'jax-js': table(results, {'jax-js (ms)': time('jax'), ...inNode('jax')}),
        'wasm jobs': table(results, {'tfjs-backend-wasm (ms)': time('wasm'), ...inNode('wasm')}),
        'performance.svg': chart(
          'Speed-up over native PyTorch: Node 26, one thread each',
          results,
          inNode('torch 1'),
        ),
      }),
    };
  },

  // Large ops on every host, and the products beside ONNX Runtime Web and the peak FLOPS.
  ops: () => ({
    rows: Object.keys(OPS),
    contenders: {
      node26: ours(),
      threads: ours('node26', {threads: 2}),
      wasm: peer('wasm'),
      cpu: peer('cpu'),
      onnx: peer('onnx', 'node26', anyOf(PRODUCTS)),
      peak: peer('peak', 'node26', anyOf(PRODUCTS)),
      node20: ours('node20'),
      wasm20: peer('wasm', 'node20'),
      chromium: ours('chromium'),
      wasmChromium: peer('wasm', 'chromium'),
      onnxChromium: peer('onnx', 'chromium', anyOf(PRODUCTS)),
    },
    milliseconds: 100,
    report: (results) => ({
      ops: table(results, {
        'Ours (ms)': time('node26'),
        'Speed-up in Node 26': speedUp('wasm', 'node26'),
        'In Node 20': speedUp('wasm20', 'node20'),
        'In Chromium': speedUp('wasmChromium', 'chromium'),
      }),
      cpu: table(results, {'Speed-up over the cpu backend': speedUp('cpu', 'node26')}),
      onnx: table(results, {
        'Speed-up in Node 26': speedUp('onnx', 'node26'),
        'In Chromium': speedUp('onnxChromium', 'chromium'),
      }),
      'peak flops': table(results, {
        'Fraction of the peak FLOPS': speedUp('peak', 'node26'),
        'Speed-up from two threads': speedUp('node26', 'threads'),
      }),
    }),
  }),

  // Many ops and shapes, to find where tfjs-backend-wasm is the faster.
  sweep: () => ({
    rows: Object.keys(SWEEP),
    contenders: {ours: ours(), wasm: peer('wasm'), cpu: peer('cpu')},
    milliseconds: 20,
    wrongInPeers: /gradient of maxPool/, // The cpu backend agrees with ours.
    report: (results) => ({
      'rows of the sweep': table(results, {
        'Ours (ms)': time('ours'),
        'Speed-up': speedUp('wasm', 'ours'),
      }),
      sweep: summary(results, speedUp('wasm', 'ours')),
    }),
  }),

  // Four real graph models, with their memory and start-up.
  inference: () => ({
    rows: Object.keys(INFERENCE),
    contenders: {eager: ours(), jit: ours('node26', {jit: true}), wasm: peer('wasm')},
    milliseconds: 400,
    fresh: true,
    report: (results) => ({
      inference: table(
        results,
        {
          'Ours (ms)': time('eager'),
          'Speed-up without jit': speedUp('wasm', 'eager'),
          'With jit': speedUp('wasm', 'jit'),
        },
        {means: true},
      ),
      footprint: table(results, {
        'Our heap (MiB)': heap('eager'),
        'Its heap': heap('wasm'),
        'Our first result (ms)': time('eager', 'firstMs'),
        'Its first result': time('wasm', 'firstMs'),
      }),
    }),
  }),

  // All the real graph models. tfjs-backend-wasm cannot run one, and gets another wrong.
  models: async () => ({
    rows: modelNames(await installModels())
      .filter((name) => name !== 'facemesh-attention')
      .map((name) => `model/${name}`),
    contenders: {ours: ours(), wasm: peer('wasm')},
    milliseconds: 80,
    wrongInPeers: /handtrack/,
    report: (results) => ({
      'each model': table(results, {
        'Ours (ms)': time('ours'),
        'Speed-up': speedUp('wasm', 'ours'),
      }),
      models: summary(results, speedUp('wasm', 'ours')),
    }),
  }),

  // Costs that must stay in proportion.
  scaling: () => ({
    rows: Object.keys(SCALING),
    contenders: {
      ours: ours('node26', {only: /^(create|frames)/}),
      one: ours('node26', {oneCore: true, only: /^one-core/}),
      four: ours('node26', {oneCore: true, threads: 4, only: /^one-core/}),
    },
    milliseconds: 700,
    fresh: true,
    report: (results) => ({
      scaling: table(results, {'Time (ms)': time('ours')}),
      'one core': table(results, {
        'One thread (ms)': time('one'),
        'Four threads (ms)': time('four'),
        'Four over one': speedUp('four', 'one'),
      }),
    }),
  }),

  // What jit costs before it pays.
  jit: () => ({
    rows: Object.keys(JIT_START),
    contenders: {eager: ours(), jit: ours('node26', {jit: true})},
    milliseconds: 200,
    fresh: true,
    report: (results) => ({
      jit: table(results, {
        'Eager step (ms)': time('eager'),
        'First three calls, in eager steps': quotient(best('jit', 'firstMs'), best('eager')),
        'The same without jit': quotient(best('eager', 'firstMs'), best('eager')),
        'Speed-up of a later call': speedUp('eager', 'jit'),
        'Heap without jit (MiB)': heap('eager'),
        'Heap with jit': heap('jit'),
      }),
    }),
  }),

  // The peak heap of a large training step.
  memory: ({baseline}) => ({
    rows: Object.keys(MEMORY),
    contenders: {
      ours: ours(),
      ...(baseline && {baseline: ours('node26', {install: baseline, only: /plain|tidy/})}),
    },
    milliseconds: 0,
    fresh: true,
    report: (results) => ({
      memory: table(results, {
        'Heap (MiB)': heap('ours'),
        'Step (ms)': time('ours'),
        "The baseline's heap (MiB)": heap('baseline'),
        "The baseline's step (ms)": time('baseline'),
      }),
    }),
  }),
};
