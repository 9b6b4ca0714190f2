// Shows that the heap stays flat in long runs, and that a training step scales with its batch.
// It needs a current dist/, and fails if a figure misses its goal.
//
//   --steps N     the length of each run, 10,000 by default
//   --threads N   1 by default
import {createRequire} from 'node:module';
import {parseArgs} from 'node:util';

import {createPredictor, createTrainer} from './lib/networks.mjs';
import {peakBytes} from './lib/peak-bytes.mjs';
import {main, SetupError, verdict} from './lib/process.mjs';

const WARM_UP_STEPS = 200;
const [SMALL_BATCH, LARGE_BATCH] = [32, 320];
const MOST_RATIO = 12;
const TURNS = 15;

const require = createRequire(import.meta.url);
/** @type {typeof import('@tensorflow/tfjs-core')} */
const tf = require('@tensorflow/tfjs-core');
/** @type {typeof import('../js/index.js')} */
const wasmgrad = require('tfjs-backend-wasmgrad');

const mebibytes = (/** @type {number} */ bytes) => `${(bytes / 2 ** 20).toFixed(2)} MiB`;
const median = (/** @type {number[]} */ values) => values.sort((a, b) => a - b)[values.length >> 1];

/** Each measurement starts on a new heap, so that it cannot hide in the room left by another. */
async function restart() {
  const factory = tf.findBackendFactory('wasmgrad');
  tf.removeBackend('wasmgrad');
  tf.registerBackend('wasmgrad', factory);
  if (!(await tf.setBackend('wasmgrad'))) throw new SetupError(wasmgrad.backendInfo().error);
}

/**
 * @param {string} what
 * @param {number} steps
 * @param {() => void} step
 */
function checkFlat(what, steps, step) {
  const [warm, last] = [WARM_UP_STEPS, steps].map((count) => {
    for (let i = 0; i < count; i++) step();
    return wasmgrad.backendInfo().heapBytes;
  });
  verdict(`${steps} ${what}: heap ${mebibytes(warm)}, then ${mebibytes(last)}`, last === warm);
}

function checkScaling() {
  const trainer = createTrainer(tf, 28);
  const sizes = [SMALL_BATCH, LARGE_BATCH];
  const peaks = sizes.map((size) =>
    tf.tidy(() => {
      const batch = trainer.batch(size);
      return peakBytes(wasmgrad.setMemoryLimit, () => trainer.step(batch));
    }),
  );
  const batches = sizes.map(trainer.batch);
  /** @type {number[][]} */
  const times = [[], []];
  for (let turn = 0; turn < TURNS; turn++) {
    batches.forEach((batch, i) => {
      const repeats = LARGE_BATCH / sizes[i];
      const start = performance.now();
      for (let n = 0; n < repeats; n++) trainer.step(batch);
      times[i].push((performance.now() - start) / repeats);
    });
  }
  /** @type {[string, number[], (value: number) => string][]} */
  const figures = [
    ['time', times.map(median), (ms) => `${ms.toFixed(1)} ms`],
    ['peak memory', peaks, mebibytes],
  ];
  for (const [name, [small, large], show] of figures) {
    verdict(
      `${name} of a step: ${show(small)} at batch ${SMALL_BATCH}, ${show(large)} at ` +
        `${LARGE_BATCH}, ${(large / small).toFixed(1)} times`,
      large / small <= MOST_RATIO,
    );
  }
}

await main(async () => {
  const {values} = parseArgs({
    options: {steps: {type: 'string', default: '10000'}, threads: {type: 'string', default: '1'}},
  });
  const steps = Number(values.steps);
  wasmgrad.setThreadsCount(Number(values.threads));

  await restart();
  const {variant, threads} = wasmgrad.backendInfo();
  console.log(`Node ${process.versions.node}, binary ${variant}, threads: ${threads}`);
  const trainer = createTrainer(tf, 28);
  const batch = trainer.batch(8);
  checkFlat('training steps', steps, () => trainer.step(batch));

  await restart();
  checkFlat('inferences on random sizes', steps, createPredictor(tf, 128));

  await restart();
  checkScaling();
});
