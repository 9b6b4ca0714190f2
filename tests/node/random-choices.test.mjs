// Random integers, permutations and outcomes, and the generator's state.
import assert from 'node:assert/strict';
import {describe, it} from 'node:test';

import {range} from '../support/arrays.mjs';
import {tf} from '../support/node-entry.mjs';
import {assertAsEager, pure, WARM_UP, watchWarnings} from '../support/replay.mjs';
import {withoutLeaks} from '../support/tensors.mjs';

const {random} = tf;
const valuesOf = (x) => [...x.dataSync()];

/** Each value comes with its probability, within five standard errors, and no other comes. */
function assertFrequencies(values, probabilities) {
  const counts = Object.fromEntries(Object.keys(probabilities).map((key) => [key, 0]));
  for (const value of values) counts[value]++;
  for (const [key, count] of Object.entries(counts)) {
    const [p, n] = [probabilities[key], values.length];
    assert.ok(
      Math.abs(count - n * p) <= 5 * Math.sqrt(n * p * (1 - p)),
      `${key}: ${count} of ${n}`,
    );
  }
}

for (const backend of ['cpu', 'wasmgrad']) {
  describe(`on ${backend}`, () => {
    const check = (name, body) =>
      it(name, async () => {
        await tf.setBackend(backend);
        random.seed(3);
        body();
      });

    check('randint is even, also below zero and in the widest range', () => {
      const x = random.randint([100, 100], -2, 2);
      assert.deepEqual([x.dtype, x.shape], ['int32', [100, 100]]);
      assertFrequencies(valuesOf(x), {'-2': 0.25, '-1': 0.25, 0: 0.25, 1: 0.25});
      const wide = valuesOf(random.randint([4000], -(2 ** 31), 2 ** 31));
      assertFrequencies(
        wide.map((n) => `${n < 0} ${n & 1}`),
        {'true 0': 0.25, 'true 1': 0.25, 'false 0': 0.25, 'false 1': 0.25},
      );
    });

    check('permutation gives every order equally often', () => {
      const orders = range(3000).map(() => valuesOf(random.permutation(3)).join(''));
      const all = ['012', '021', '102', '120', '201', '210'];
      assertFrequencies(orders, Object.fromEntries(all.map((order) => [order, 1 / 6])));
      for (const n of [0, 1, 5000]) {
        assert.equal(random.permutation(n).dataSync().sort().join(), range(n).join());
      }
    });

    check('categorical follows the softmax, in each row on its own', () => {
      const logits = tf.tensor([0.1, 0, 0.6, 0.3]).log().add(1000);
      const expected = {0: 0.1, 1: 0, 2: 0.6, 3: 0.3};
      assertFrequencies(valuesOf(random.categorical(logits, 10_000)), expected);
      assertFrequencies(valuesOf(random.categorical(logits.broadcastTo([10_000, 4]))), expected);
    });

    check('categorical keeps the leading axes', () => {
      const shapeOf = (shape, samples) => random.categorical(tf.ones(shape), samples).shape;
      assert.deepEqual(
        [shapeOf([1]), shapeOf([4], 2), shapeOf([2, 3, 4]), shapeOf([2, 4], 0), shapeOf([0, 4])],
        [[], [2], [2, 3], [2, 0], [0]],
      );
    });

    check('a stored state repeats the draws', () => {
      const draw = () => [random.randint([5], 0, 99), random.normal([2])].map(valuesOf);
      draw();
      const state = JSON.stringify(random.getState());
      const [first, second] = [draw(), draw()];
      random.setState(JSON.parse(state));
      assert.deepEqual(draw(), first);
      assert.notDeepEqual(first, second);
    });
  });
}

it('a compiled step draws as an eager one does', () =>
  assertAsEager(WARM_UP, (jit, counted) => {
    random.seed(1);
    const step = jit(
      counted((x) => [
        random.categorical(x.mul(2), 3),
        x.gather(random.permutation(4)),
        x.gather(random.randint([3], 0, 4)),
      ]),
    );
    const run = () => range(6).map((i) => step(tf.tensor([0, 0.1 * i, 0.2, 0.3])));
    const first = run();
    random.setState({seed: 9, draws: 2 ** 33});
    return [first, run()];
  }));

it('a draw inside a gradient is a constant', () =>
  withoutLeaks(() => {
    const chosen = (logits) => tf.gather(logits, random.categorical(logits));
    assert.deepEqual(valuesOf(tf.grad(chosen)(tf.tensor([-99, 99]))), [0, 1]);
  }));

it('a function that reads the state is not replayed', (t) => {
  const warnings = watchWarnings(t);
  random.seed(1);
  const step = pure(() => (random.uniform([1]), random.getState().draws));
  assert.deepEqual(
    range(6).map(() => step()),
    [1, 2, 3, 4, 5, 6],
  );
  assert.match(warnings().join(), /getState/);
});

it('bad arguments are refused, and draw nothing', () => {
  random.seed(1);
  const replayed = pure((x) => random.categorical(x));
  range(WARM_UP).forEach(() => replayed(tf.ones([2])));
  for (const [call, error] of [
    [() => random.randint([1], 5), /randint: min and max/],
    [() => random.randint([1], 2, 2), /randint: min and max/],
    [() => random.randint([1], 0, 2 ** 32), /randint: min and max/],
    [() => random.randint(3, 0, 2), /randint: the shape/],
    [() => random.permutation(1.5), /permutation: n/],
    [() => random.categorical([1, 2]), /float32 tensor/],
    [() => random.categorical(tf.ones([2, 0])), /at least one class/],
    [() => random.categorical(tf.ones([2]), -1), /samples/],
    [() => random.categorical(tf.fill([2], -Infinity)), /no distribution/],
    [() => replayed(tf.tensor([0, NaN])), /no distribution/],
    [() => random.setState({seed: 1}), /setState/],
  ]) {
    assert.throws(call, error);
  }
  assert.deepEqual(random.getState(), {seed: 1, draws: WARM_UP});
});
