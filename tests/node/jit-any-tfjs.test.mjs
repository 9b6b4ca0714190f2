// What leans on the insides of tfjs's engine. tests/packaging runs this file on the oldest tfjs too.
import assert from 'node:assert/strict';
import {createRequire} from 'node:module';
import {it} from 'node:test';

import {wayOf} from '../support/activity.mjs';
import {range} from '../support/arrays.mjs';
import {wasmgrad} from '../support/backend.mjs';

const tf = createRequire(import.meta.url)('@tensorflow/tfjs');
const {expectArraysClose} = tf.test_util;

for (const way of ['deferred', 'replayed']) {
  it(`a step with dropout is ${way}`, async () => {
    const [w, sgd] = [tf.variable(tf.scalar(1)), tf.train.sgd(0.25)];
    const step = wasmgrad.jit(
      () => (sgd.minimize(() => w.square(), false, [w]), tf.dropout(tf.ones([64]), 0.5)),
      {pure: way === 'replayed'},
    );
    const masks = range(6).map(() => `${step().dataSync()}`);
    assert.equal(await wayOf(step), way);
    assert.deepEqual([w.arraySync(), sgd.iterations, new Set(masks).size], [2 ** -7, 7, 6]);
  });
}

it('a stock model is replayed', async () => {
  const model = tf.sequential({layers: [tf.layers.dense({inputShape: [1], units: 1})]});
  model.compile({optimizer: tf.train.sgd(0.2), loss: 'meanSquaredError'});
  const [x, y] = [tf.tensor([[-1], [1]]), tf.tensor([[-1], [3]])];
  await model.fit(x, y, {epochs: 40, verbose: 0});
  assert.equal(await wayOf(() => model.trainOnBatch(x, y)), 'replayed');
  expectArraysClose(model.predict(tf.tensor([[10]])).dataSync(), [21], 1e-4);
});

it('logSoftmax, which tfjs writes with customGrad, has a second derivative', () => {
  const first = (f) => (x) => f(x).slice(0, 1).sum();
  const curvature = tf.grad(first(tf.grad(first(tf.logSoftmax))));
  // It is -p (1 - p) for the same logit, and p q for the other.
  expectArraysClose(curvature(tf.log([1, 3])).dataSync(), [-3 / 16, 3 / 16], 1e-6);
});

it('a failed step takes its assignments back', () => {
  const steps = tf.variable(tf.scalar(0));
  const step = wasmgrad.jit((ids) => (steps.assign(steps.add(1)), tf.range(0, 4).gather(ids)), {
    pure: true,
  });
  range(2).forEach(() => step(tf.tensor1d([3], 'int32')));
  assert.throws(() => step(tf.tensor1d([4], 'int32')), /index/);
  assert.equal(steps.arraySync(), 2);
});
