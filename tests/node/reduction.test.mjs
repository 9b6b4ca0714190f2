// What the op table cannot show: relative accuracy, ties, and orders above the second.
import assert from 'node:assert/strict';
import {describe, it} from 'node:test';

import {range, total} from '../support/arrays.mjs';
import {tf} from '../support/backend.mjs';
import {Random} from '../support/random.mjs';

// Adding zero makes -0 equal to 0.
const valuesOf = (f) => tf.tidy(() => Array.from(f().dataSync(), (value) => value + 0));

describe('softmax', () => {
  for (const length of [10, 50000]) {
    it(`keeps the digits of small probabilities in a row of ${length}`, () => {
      const logits = new Random('logits').floats([length], -40, 40).data;
      const largest = Math.max(...logits);
      const sum = total(logits.map((x) => Math.exp(x - largest)));
      valuesOf(() => tf.softmax(logits)).forEach((got, i) => {
        // Rounding x - largest to float32 alone costs up to 2^-24 of it.
        const bound = 5e-7 + 1.5e-7 * (largest - logits[i]);
        const error = Math.abs(got / (Math.exp(logits[i] - largest) / sum) - 1);
        assert.ok(error <= bound, `the relative error at ${logits[i]} is ${error}`);
      });
    });

    it(`keeps subnormal probabilities in a row of ${length}`, () => {
      const logits = range(length).map((i) => [0, -88, -89, -95, -103][i] ?? -Infinity);
      valuesOf(() => tf.softmax(logits)).forEach((got, i) => {
        const want = Math.exp(logits[i]);
        assert.ok(Math.abs(got - want) <= 2e-5 * want + 2 ** -150, `got ${got}, want ${want}`);
      });
    });

    it(`gives masked logits exactly zero in a row of ${length}`, () => {
      const logits = range(length).map((i) => [3, 3, -1e9, -200][i] ?? -Infinity);
      assert.deepEqual(
        valuesOf(() => tf.softmax(logits)),
        range(length).map((i) => (i < 2 ? 0.5 : 0)),
      );
    });
  }
});

describe('gradients of reductions', () => {
  const element = (x, i) => tf.sum(tf.slice(x, [i], [1]));
  /** The gradient of f's derivative by the elements i and j. */
  const third = (f, i, j) =>
    tf.grad((a) => element(tf.grad((b) => element(tf.grad(f)(b), i))(a), j));

  it('reach the third order of prod at zeros', () => {
    // d/dx0 d/dx1 of x0 x1 x2 x3 is x2 x3.
    const f = (x) => tf.prod(tf.reshape(x, [2, 2]));
    assert.deepEqual(
      valuesOf(() => third(f, 0, 1)(tf.tensor([0, 0, 0, 5]))),
      [0, 0, 5, 0],
    );
  });

  it('reach the third order of cumprod at zeros', () => {
    // d/dx0 d/dx1 of the sum is 1 + x2 + x2 x3.
    const f = (x) => tf.sum(tf.cumprod(x));
    assert.deepEqual(
      valuesOf(() => third(f, 0, 1)(tf.tensor([0, 0, 2, 5]))),
      [0, 0, 6, 2],
    );
  });

  it('give every tied maximum the whole gradient, at each order', () => {
    const gradient = tf.grad((x) => tf.square(tf.max(x)));
    const second = tf.grad((x) => element(gradient(x), 0));
    assert.deepEqual(
      valuesOf(() => gradient(tf.tensor([3, 1, 3]))),
      [6, 0, 6],
    );
    assert.deepEqual(
      valuesOf(() => second(tf.tensor([3, 1, 3]))),
      [2, 0, 2],
    );
  });

  it('pass zero through indices', () => {
    const f = (x) => tf.mul(x, tf.cast(tf.argMax(x), 'float32'));
    assert.deepEqual(
      valuesOf(() => tf.grad(f)(tf.tensor([1, 2, 3]))),
      [2, 2, 2],
    );
  });
});
