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

  for (const name of ['max', 'min']) {
    it(`share the gradient of ${name} evenly among ties`, () => {
      const x = tf.mul(
        [
          [3, 1, 3, 3],
          [2, 2, 0, 1],
          [0, 5, 0, 0],
        ],
        name === 'max' ? 1 : -1,
      );
      const gradient = (dy) => tf.grad((v) => tf[name](v, 1))(x, dy);
      const dy = tf.tensor([6, 1, 7]);
      const expected = [2, 0, 2, 2, 0.5, 0.5, 0, 0, 0, 7, 0, 0];
      assert.deepEqual(
        valuesOf(() => gradient(dy)),
        expected,
      );
      // While a higher order is recorded, the rule takes other kernels.
      assert.deepEqual(
        valuesOf(() => tf.valueAndGrad(gradient)(dy).value),
        expected,
      );
    });

    it(`give ${name}(x, x, x) the derivatives of x, at each order`, () => {
      let f = (x) => tf.pow(tf[name](tf.stack([x, x, x]), 0), 4);
      for (const expected of [108, 108, 72, 24]) {
        f = tf.grad(f);
        assert.deepEqual(
          valuesOf(() => f(tf.scalar(3))),
          [expected],
        );
      }
    });
  }

  it('share the gradient of soft suppression between equal edges', () => {
    // Both boxes have the height h, so their overlap is 1/3 whatever h is.
    const score = (h) => {
      const boxes = tf.add(
        [
          [0, 0, 0, 2],
          [0, 1, 0, 3],
        ],
        tf.mul(h, [0, 0, 1, 0]),
      );
      return tf.image.nonMaxSuppressionWithScore(boxes, [1, 0.9], 2, 1, 0, 0.5).selectedScores;
    };
    const [slope] = valuesOf(() => tf.grad(score)(tf.scalar(2)));
    assert.ok(Math.abs(slope) < 1e-6, `the slope is ${slope}`);
  });

  it('pass zero through indices', () => {
    const f = (x) => tf.mul(x, tf.cast(tf.argMax(x), 'float32'));
    assert.deepEqual(
      valuesOf(() => tf.grad(f)(tf.tensor([1, 2, 3]))),
      [2, 2, 2],
    );
  });
});
