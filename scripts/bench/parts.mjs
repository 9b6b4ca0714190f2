// The parts of the benchmark: which rows each has, who runs them, and which tables they make.
import {installModels, modelNames} from '../lib/graph-models.mjs';
import {COMPILING, MEMORY, ONE_CORE} from './cases/costs.mjs';
import {DECODING} from './cases/decoding.mjs';
import {JOBS} from './cases/jobs.mjs';
import {LINALG} from './cases/linalg.mjs';
import {NETWORKS} from './cases/models.mjs';
import {MODERN_JOBS} from './cases/modern-jobs.mjs';
import {PRODUCTS} from './cases/ops.mjs';
import {OVERHEADS} from './cases/overheads.mjs';
import {SWEEP} from './cases/sweep.mjs';
import {chart} from './chart.mjs';
import {heap, overhead, speedUp, time} from './figures.mjs';
import {exportNetworks} from './peers/install.mjs';
import {JAX_JS_JOBS} from './peers/jax-js.mjs';
import {groupTable, table} from './tables.mjs';

/** @typedef {import('./measure.mjs').Contender} Contender */
/** @typedef {import('./compare.mjs').Results} Results */

/**
 * @typedef {object} Peer One that the summary compares us with.
 * @property {string} title
 * @property {string} contender
 * @property {string} [work] What the rows are. Without it, each group of jobs gets a mean.
 */

/**
 * @typedef {object} Part
 * @property {() => string[] | Promise<string[]>} rows
 * @property {() => Promise<string>} [models] Gives the folder of the models that the rows load.
 * @property {Record<string, Contender>} contenders Results are compared with the first one's.
 * @property {number} rounds
 * @property {number} milliseconds For how long a row is repeated in each round.
 * @property {import('./compare.mjs').Quantity[]} [quantities] What is kept. By default the time.
 * @property {boolean} [fresh] Whether every round starts in new processes, to measure a first call
 *   or the peak of the heap.
 * @property {RegExp} [wrongInPeers] The rows whose results are not compared.
 * @property {Peer[]} [peers]
 * @property {(results: Results) => Record<string, string>} tables By their markers in
 *   docs/performance.md. One that has no marker is only printed.
 * @property {(results: Results) => string} [chart] In SVG.
 */

/** @type {(settings?: Partial<Contender>) => Contender} */
const ours = (settings) => ({host: 'node26', library: 'wasmgrad', ...settings});
/** @type {(library: Contender['library'], settings?: Partial<Contender>) => Contender} */
const peer = (library, settings) => ({host: 'node26', library, ...settings});
/** @type {(...cases: object[]) => () => string[]} */
const namesOf =
  (...cases) =>
  () =>
    cases.flatMap(Object.keys);

/** The three ways to run that `versus` compares. */
const WAYS = {unchanged: ours(), jit: ours({mode: 'pure'}), wide: ours({mode: 'pure', wide: true})};

/** The peers in WebAssembly that gain from wide vectors are given those too. */
const WIDE_PEERS = /** @type {Record<string, string>} */ ({litert: 'wideLitert', onnx: 'wideOnnx'});

/** Our speed-ups over a peer. @param {string} contender */
export const versus = (contender) => ({
  Unchanged: speedUp(contender, 'unchanged'),
  'With `jit`': speedUp(contender, 'jit'),
  'With `jit` and wide vectors': speedUp(WIDE_PEERS[contender] ?? contender, 'wide'),
});

/** @type {(results: Results, title: string, contender: string) => string} */
const peerTable = (results, title, contender) =>
  table(results, {[`${title} (ms)`]: time(contender), ...versus(contender)});

/** Gives each peer a table, under its title. @type {(part: Part, results: Results) => Record<string, string>} */
const peerTables = ({peers = []}, results) =>
  Object.fromEntries(
    peers.map(({title, contender}) => [title, peerTable(results, title, contender)]),
  );

/** @type {Record<string, Part>} */
export const PARTS = {
  // Whole jobs, beside the other libraries that can train.
  jobs: {
    rows: namesOf(JOBS, MODERN_JOBS),
    contenders: {
      ...WAYS,
      eager: ours({mode: 'eager'}),
      torch: peer('torch', {host: 'python'}),
      // It has the jobs that train, but no sparse gradients.
      jax: peer('jax', {host: 'python', oneCore: true, only: /^(?!.*(policy|decode|recommender))/}),
      jaxJs: peer('jax-js', {only: new RegExp(Object.keys(JAX_JS_JOBS).join('|'))}),
      // It lacks second derivatives, and the gradients of convolutions and embeddings.
      wasm: peer('wasm', {only: /tabular|policy|mlp/}),
    },
    rounds: 12,
    milliseconds: 70,
    peers: [
      {title: 'PyTorch', contender: 'torch'},
      {title: 'JAX', contender: 'jax'},
      {title: 'jax-js', contender: 'jaxJs', work: 'dense jobs'},
      {title: 'tfjs-backend-wasm', contender: 'wasm', work: 'dense jobs'},
    ],
    tables: (results) => ({
      'our times': table(results, {
        '`WASMGRAD_JIT` off (ms)': time('eager'),
        'Unchanged (ms)': time('unchanged'),
        'With `jit` (ms)': time('jit'),
        'With `jit` and wide vectors (ms)': time('wide'),
      }),
      ...peerTables(PARTS.jobs, results),
    }),
    chart: (results) =>
      chart('Speed-up over native PyTorch: Node 26, one thread each', results, {
        Unchanged: speedUp('torch', 'unchanged'),
        'With jit': speedUp('torch', 'jit'),
        'With jit and wide vectors': speedUp('torch', 'wide'),
      }),
  },

  // The same jobs in other engines, and on two threads.
  hosts: {
    rows: namesOf(JOBS, MODERN_JOBS),
    contenders: {
      node26: WAYS.jit,
      node22: ours({mode: 'pure', host: 'node22'}),
      node20: ours({mode: 'pure', host: 'node20'}),
      chromium: ours({mode: 'pure', host: 'chromium'}),
      two: ours({mode: 'pure', threads: 2}),
      torchOnTwo: peer('torch', {host: 'python', threads: 2}),
    },
    rounds: 10,
    milliseconds: 70,
    tables: (results) => ({
      hosts: table(results, {
        'Node 22': speedUp('node26', 'node22'),
        'Node 20': speedUp('node26', 'node20'),
        Chromium: speedUp('node26', 'chromium'),
        'Two threads': speedUp('node26', 'two'),
        'Two threads, over PyTorch on two': speedUp('torchOnTwo', 'two'),
      }),
    }),
  },

  // Inference with the same networks and weights, beside the runtimes that are made for that.
  networks: {
    rows: namesOf(NETWORKS),
    models: exportNetworks,
    contenders: {
      ...WAYS,
      litert: peer('litert'),
      wideLitert: peer('litert', {wide: true}),
      onnx: peer('onnx'),
      wideOnnx: peer('onnx', {wide: true}),
    },
    rounds: 12,
    milliseconds: 70,
    peers: [
      {title: 'LiteRT.js', contender: 'litert', work: 'networks, predicting'},
      {title: 'ONNX Runtime Web', contender: 'onnx', work: 'networks, predicting'},
    ],
    tables: (results) => peerTables(PARTS.networks, results),
  },

  // All the real graph models. tfjs-backend-wasm cannot run one, and gets another wrong.
  models: {
    rows: async () =>
      modelNames(await installModels())
        .filter((name) => name !== 'facemesh-attention')
        .map((name) => `model/${name}`),
    models: installModels,
    contenders: {unchanged: WAYS.unchanged, jit: WAYS.jit, wasm: peer('wasm')},
    rounds: 8,
    milliseconds: 25,
    wrongInPeers: /handtrack/,
    peers: [{title: 'tfjs-backend-wasm', contender: 'wasm', work: 'real models, predicting'}],
    tables: (results) => ({'each model': peerTable(results, 'tfjs-backend-wasm', 'wasm')}),
  },

  // The memory and the start-up of four of those.
  footprint: {
    rows: () => ['blazeface', 'facemesh', 'movenet-lightning', 'selfie'].map((m) => `model/${m}`),
    models: installModels,
    contenders: {ours: ours(), wasm: peer('wasm')},
    rounds: 4,
    milliseconds: 100,
    quantities: ['firstMs', 'heapBytes'],
    fresh: true,
    tables: (results) => ({
      footprint: table(results, {
        'Our heap (MiB)': heap('ours'),
        "tfjs-backend-wasm's heap (MiB)": heap('wasm'),
        'Our first result (ms)': time('ours', 'firstMs'),
        "tfjs-backend-wasm's first result (ms)": time('wasm', 'firstMs'),
      }),
    }),
  },

  // Many ops and shapes, to find where tfjs-backend-wasm is the faster.
  sweep: {
    rows: namesOf(SWEEP),
    contenders: {unchanged: ours(), wasm: peer('wasm')},
    rounds: 16,
    milliseconds: 5,
    wrongInPeers: /gradient of maxPool/, // The cpu backend agrees with ours.
    peers: [{title: 'tfjs-backend-wasm', contender: 'wasm', work: 'single ops'}],
    tables: (results) => ({
      'each op': peerTable(results, 'tfjs-backend-wasm', 'wasm'),
      sweep: groupTable(results, {
        'Mean speed-up, and the worst row': speedUp('wasm', 'unchanged'),
      }),
    }),
  },

  // Large products, beside the most that 128-bit vectors can do.
  products: {
    rows: namesOf(PRODUCTS),
    contenders: {ours: ours(), wide: ours({wide: true}), peak: peer('peak'), wasm: peer('wasm')},
    rounds: 10,
    milliseconds: 25,
    tables: (results) => ({
      products: table(results, {
        'Ours (ms)': time('ours'),
        'Speed-up over tfjs-backend-wasm': speedUp('wasm', 'ours'),
        'Fraction of the peak': speedUp('peak', 'ours'),
        'The same with wide vectors': speedUp('peak', 'wide'),
      }),
    }),
  },

  // Linear algebra: a whole step beside PyTorch, and single matrices beside ml-matrix.
  linalg: {
    rows: namesOf(LINALG),
    contenders: {
      unchanged: WAYS.unchanged,
      jit: ours({mode: 'pure', only: /^process/}),
      torch: peer('torch', {host: 'python', only: /^process/}),
      mlMatrix: peer('ml-matrix', {only: /^matrix/}),
    },
    rounds: 6,
    milliseconds: 120,
    tables: (results) => ({
      'Gaussian process': peerTable(results, 'PyTorch', 'torch'),
      'ml-matrix': table(results, {
        'Ours (ms)': time('unchanged'),
        'ml-matrix (ms)': time('mlMatrix'),
        'Speed-up': speedUp('mlMatrix', 'unchanged'),
      }),
    }),
  },

  // What jit costs before it pays.
  compiling: {
    rows: namesOf(COMPILING),
    contenders: {eager: ours({mode: 'eager'}), jit: WAYS.jit},
    rounds: 4,
    milliseconds: 200,
    quantities: ['ms', 'firstMs'],
    fresh: true,
    tables: (results) => ({
      compiling: table(results, {
        'First three calls, eager (ms)': time('eager', 'firstMs'),
        'The same with `jit` (ms)': time('jit', 'firstMs'),
        'A later call, eager (ms)': time('eager'),
        'A later call with `jit` (ms)': time('jit'),
      }),
    }),
  },

  // Programs that compiling cannot help.
  overheads: {
    rows: namesOf(OVERHEADS),
    contenders: {unchanged: ours(), jit: ours({mode: 'jit', only: /function|one-shot|frame/})},
    rounds: 6,
    milliseconds: 400,
    quantities: ['ms', 'eagerMs'],
    tables: (results) => ({
      overheads: table(results, {
        'Time unchanged': overhead('unchanged'),
        'Time with `jit`, without `pure`': overhead('jit'),
      }),
    }),
  },

  // The peak heap of a large training step, which is the same in every run.
  memory: {
    rows: namesOf(MEMORY),
    contenders: {ours: ours(), eager: ours({mode: 'eager'})},
    rounds: 1,
    milliseconds: 0,
    quantities: ['ms', 'heapBytes'],
    fresh: true,
    tables: (results) => ({
      memory: table(results, {
        'Heap (MiB)': heap('ours'),
        'Step (ms)': time('ours'),
        'Heap with `WASMGRAD_JIT` off (MiB)': heap('eager'),
        'Step with it off (ms)': time('eager'),
      }),
    }),
  },

  // More threads than cores.
  crowding: {
    rows: namesOf(ONE_CORE),
    contenders: {one: ours({oneCore: true}), four: ours({oneCore: true, threads: 4})},
    rounds: 6,
    milliseconds: 300,
    tables: (results) => ({
      crowding: table(results, {
        'One thread (ms)': time('one'),
        'Four threads (ms)': time('four'),
        'Speed-up from four': speedUp('one', 'four'),
      }),
    }),
  },

  // From the bytes of an image file to a tensor.
  decoding: {
    rows: namesOf(DECODING),
    contenders: {ours: ours()},
    rounds: 4,
    milliseconds: 100,
    tables: (results) => ({decoding: table(results, {'Time (ms)': time('ours')})}),
  },
};
