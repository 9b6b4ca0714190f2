// Whole runs: they repeat from a seed, and are right however tfjs was loaded.
import assert from 'node:assert/strict';
import {describe, it} from 'node:test';

import {tf} from '../support/node-entry.mjs';
import {inNewProcess} from '../support/process.mjs';
import {assertNear, chain, compiled, numbersOf, onCpu} from '../support/training.mjs';

/** It has random weights, noise, dropout and a shuffle, and enough steps to be replayed. */
async function run() {
  const model = chain(
    tf.layers.dense({inputShape: [2], units: 4}),
    tf.layers.gaussianNoise({stddev: 0.1}),
    tf.layers.dropout({rate: 0.3}),
    tf.layers.dense({units: 2}),
  );
  const x = tf.range(0, 40).sin().reshape([20, 2]);
  await compiled(model, {optimizer: 'adam'}).fit(x, x, {verbose: 0, batchSize: 2, epochs: 4});
  return numbersOf(model.getWeights());
}

async function assertRepeats(seed) {
  const runs = [];
  for (const value of [1, 1, 2]) {
    seed(value);
    runs.push(await run());
  }
  assert.deepEqual(runs[0], runs[1]);
  assert.notDeepEqual(runs[0], runs[2]);
}

// This comes first, since `random.seed` takes over from Math.random for good.
it('a seeded Math.random repeats a run', async (t) => {
  let state;
  t.mock.method(Math, 'random', () => (state = (state * 48271) % 2147483647) / 2147483647);
  await assertRepeats((value) => (state = value));
});

it('random.seed repeats a run, also on cpu', async () => {
  await assertRepeats(tf.random.seed);
  await onCpu(() => assertRepeats(tf.random.seed));
});

describe('the main entry mends training', () => {
  async function train(stock) {
    await stock.setBackend('wasmgrad');
    const kernelInitializer = stock.initializers.constant({value: 40});
    const options = {inputShape: [1], units: 1, useBias: false, activation: 'sigmoid'};
    const model = stock.sequential({layers: [stock.layers.dense({...options, kernelInitializer})]});
    const {precision, recall} = stock.metrics;
    const optimizer = stock.train.sgd(0.3);
    model.compile({optimizer, loss: 'binaryCrossentropy', metrics: [precision, recall]});
    const [x, y] = [stock.tensor([[0.01], [1], [-1]]), stock.tensor([1, 0, 0])];
    const {history} = await model.fit(x, y, {
      verbose: 0,
      sampleWeight: stock.tensor([0, 1, 0]),
      callbacks: stock.callbacks.earlyStopping({monitor: 'loss'}),
    });
    return [...Object.values(history), model.getWeights()[0].dataSync()[0]];
  }
  const EXPECTED = [40 / 3, 0.5, 1, 39.9];

  it('if tfjs-layers is imported after it', () => {
    const program = (require) => {
      require('tfjs-backend-wasmgrad');
      return train(require('@tensorflow/tfjs'));
    };
    assertNear(inNewProcess(program, {helpers: [train]}), EXPECTED);
  });

  for (const file of ['tf.min.js', 'tf.es2017.min.js']) {
    it(`in the minified ${file}`, () => {
      const program = (require, path) => {
        const stock = require(path);
        require.cache[require.resolve('@tensorflow/tfjs-core')] = {loaded: true, exports: stock};
        require('tfjs-backend-wasmgrad');
        return train(stock);
      };
      const args = [`@tensorflow/tfjs/dist/${file}`];
      assertNear(inNewProcess(program, {args, helpers: [train]}), EXPECTED);
    });
  }
});
