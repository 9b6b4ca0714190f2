// Rewrites that are right for real numbers but wrong in float32. No pass may make them.
import assert from 'node:assert/strict';
import {describe, it} from 'node:test';

import {tf, wasmgrad} from '../support/backend.mjs';
import {assertAllSame, sample, WARM_UP} from '../support/replay.mjs';
import {toArray} from '../support/tensors.mjs';

const {jit} = wasmgrad;

for (const [way, pure] of [
  ['a replay', true],
  ['a deferred call', false],
]) {
  describe(`${way} gives the exact value of`, () => {
    /** The arguments are arrays or numbers. Each call must give `expected`, flattened. */
    const check = (title, f, args, expected) =>
      it(title, () => {
        const jitted = jit(f, {pure});
        for (let i = 0; i <= WARM_UP; i++) {
          const values = tf.tidy(() => [...jitted(...args.map((x) => tf.tensor(x))).dataSync()]);
          assert.deepEqual(values, expected.map(Math.fround), `call ${i}`);
        }
        assert.match(jit.explain(jitted), /^return/m);
        jitted.dispose();
      });

    check(
      'a ceiling of two quotients',
      (ms) => tf.ceil(tf.div(tf.div(ms, 1000), 2)),
      [[6000, 10000]],
      [3, 5],
    );
    check(
      'a root of a quotient',
      (x, n) => tf.floor(tf.sqrt(tf.div(x, n))),
      [[41, 164], 41],
      [1, 2],
    );
    check(
      'a residual and then a bias, in that order',
      (x, w, residual, bias) => tf.add(tf.add(tf.matMul(x, w), residual), bias),
      [
        [[1], [2]],
        [[4, 8]],
        [
          [-4, -8],
          [-8, -16],
        ],
        [1e-9, 2e-9],
      ],
      [1e-9, 2e-9, 1e-9, 2e-9],
    );
    check(
      'column sums that are added in turn',
      (...xs) => xs.map((x) => tf.sum(x, 0)).reduce((a, b) => tf.add(a, b)),
      [
        [[1], [0]],
        [[2 ** 30], [-(2 ** 30)]],
        [[2 ** 30], [-(2 ** 30)]],
      ],
      [1],
    );
    check(
      'a product with a weight that its scale would make subnormal',
      (x) => tf.mul(tf.matMul(x, [[1.25 * 2 ** -100]]), 2 ** -49),
      [[[2 ** 100]]],
      [1.25 * 2 ** -49],
    );
  });

  it(`${way} keeps the bits of a power by a scalar argument`, () => {
    const x = tf.abs(sample([500], 'bases'));
    const both = (a, b) => [tf.pow(a, b), tf.grad((v) => tf.pow(v, b))(a)];
    const jitted = jit(both, {pure});
    for (const exponent of [1.5, 1.5, 1.5, 3, 4, -0.5, 0.5, 2, 7, 1.7]) {
      const b = tf.scalar(exponent);
      assertAllSame(jitted(x, b).map(toArray), both(x, b).map(toArray), `the exponent ${exponent}`);
    }
  });
}
