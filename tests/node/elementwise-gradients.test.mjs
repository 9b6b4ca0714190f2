// What the op table does not reach: third derivatives, singular points, and fusion.
import assert from 'node:assert/strict';
import {describe, it} from 'node:test';

import {tf} from '../support/backend.mjs';
import {SMOOTH} from '../support/functions.mjs';

const VIEWS = ['Identity', 'Reshape', 'Cast'];

const derivative = (f, order) => (order === 0 ? f : tf.grad(derivative(f, order - 1)));
const at = (f, x) => tf.tidy(() => f(tf.tensor(x)).arraySync());
const withoutSignedZeros = (values) => values.map((value) => value + 0);

describe('elementwise gradients', () => {
  for (const [name, {slope, domain = [-2, 2]}] of Object.entries(SMOOTH)) {
    const f = (x) => tf.engine().runKernel(name, {x});
    const x = Math.fround(0.7 * domain[0] + 0.3 * domain[1]);

    it(`${name} has the right third derivative`, () => {
      const step = 1e-4;
      const want = (slope(x + step) - 2 * slope(x) + slope(x - step)) / step ** 2;
      const got = at(derivative(f, 3), x);
      assert.ok(Math.abs(got - want) <= 1e-4 * Math.abs(want), `got ${got}, want ${want}`);
    });

    it(`${name} takes one kernel each way`, async () => {
      const [input, dy] = [tf.tensor([x]), tf.tensor([2])];
      const {kernels, result} = await tf.profile(() => tf.grad(f)(input, dy));
      tf.dispose([input, dy, result]);
      assert.equal(kernels.filter((kernel) => !VIEWS.includes(kernel.name)).length, 2);
    });
  }

  it('a polynomial in pow has finite derivatives at 0', () => {
    // 1 + x + x^2 + x^3
    const f = (x) => tf.sum(tf.pow(x, [0, 1, 2, 3]));
    assert.deepEqual(
      [1, 2, 3].map((order) => at(derivative(f, order), 0)),
      [1, 2, 6],
    );
  });

  it('pow passes nothing to the exponent from a base without a logarithm', () => {
    const f = (b) => tf.pow([0, -2], b);
    for (const order of [1, 2]) {
      assert.deepEqual(withoutSignedZeros(at(derivative(f, order), [2, 3])), [0, 0]);
    }
  });

  it('elu and selu have no curvature where their exponential would overflow', () => {
    for (const f of [tf.elu, tf.selu]) {
      assert.deepEqual(withoutSignedZeros(at(derivative(f, 2), [200])), [0]);
    }
  });

  it('a tie goes to the first input, which may be broadcast', () => {
    for (const f of [tf.maximum, tf.minimum]) {
      const gradients = tf.tidy(() =>
        tf
          .grads(f)([tf.scalar(1), tf.tensor([1, 1])])
          .map((g) => g.arraySync()),
      );
      assert.deepEqual(gradients, [2, [0, 0]]);
    }
  });

  it('a cast to int32 or bool is a step, at every order', () => {
    for (const [dtype, level] of [
      ['int32', 2],
      ['bool', 1],
    ]) {
      // Near 2.5 this is level * x^2.
      const f = (x) => tf.mul(tf.square(x), tf.cast(x, dtype));
      assert.deepEqual(
        [1, 2, 3].map((order) => at(derivative(f, order), 2.5) + 0),
        [5 * level, 2 * level, 0],
      );
    }
  });

  it('NaN reaches the gradients of abs, relu and relu6', () => {
    for (const f of [tf.abs, tf.relu, tf.relu6]) assert.deepEqual(at(tf.grad(f), [NaN]), [NaN]);
  });
});
