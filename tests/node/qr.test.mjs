// tf.linalg.qr, on matrices whose factors are not unique, or too large for the op table.
import assert from 'node:assert/strict';
import {createRequire} from 'node:module';
import {describe, it} from 'node:test';

import {tf} from '../support/backend.mjs';
import {assertClose, toArray, withoutLeaks} from '../support/tensors.mjs';

createRequire(import.meta.url)('@tensorflow/tfjs-backend-cpu');

const uniform = (...shape) => tf.randomUniform(shape, -1, 1, 'float32', shape[0]);
const assertNear = (actual, expected, label) =>
  assertClose(toArray(actual), toArray(expected), 1e-5, label);

const MATRICES = {
  zeros: () => tf.zeros([5, 3]),
  'equal columns': () => tf.ones([6, 4]),
  'rank 3, tall': () => tf.matMul(uniform(90, 3), uniform(3, 40)),
  'rank 3, wide': () => tf.matMul(uniform(40, 3), uniform(3, 90)),
  'squares that overflow': () => tf.mul(uniform(9, 5), 1e30),
  'squares that underflow': () => tf.mul(uniform(9, 5), 1e-30),
  'long columns': () => tf.add(uniform(200_000, 2), 10),
  'several panels': () => uniform(600, 130),
};

describe('Q is orthonormal, R is upper triangular, and their product is x', () => {
  for (const [name, make] of Object.entries(MATRICES)) {
    it(name, () =>
      withoutLeaks(() => {
        const x = make();
        const [q, r] = tf.linalg.qr(x);
        const products = tf.mul(tf.expandDims(q, 1), tf.expandDims(q, 2));
        assertNear(tf.sum(products, 0), tf.eye(q.shape[1]), 'QᵀQ');
        assert.ok(r.arraySync().every((row, i) => row.slice(0, i).every((value) => value === 0)));
        // Householder's method bounds the error relative to the norm of x, not entry by entry.
        const scale = tf.max(tf.abs(x)).arraySync() || 1;
        const norm = (matrix) => tf.norm(tf.div(matrix, scale)).arraySync();
        const error = norm(tf.sub(tf.matMul(q, r), x));
        assert.ok(error <= 2e-6 * norm(x), `Q R is off by ${error / norm(x)} of the norm`);
      }),
    );
  }
});

it('runs one kernel', async () => {
  const x = uniform(8, 8);
  const {kernelNames} = await tf.profile(() => tf.linalg.qr(x));
  assert.deepEqual(kernelNames, ['Qr']);
});

it("has the signs of tfjs's own, which other backends keep", async (t) => {
  t.after(() => tf.setBackend('wasmgrad'));
  const factors = () =>
    [
      [5, 3],
      [3, 5],
      [4, 4],
      [2, 3, 3],
    ].flatMap((shape) =>
      [false, true].flatMap((full) => tf.linalg.qr(uniform(...shape), full).map(toArray)),
    );
  const ours = factors();
  await tf.setBackend('cpu');
  factors().forEach((stock, i) => assertClose(ours[i], stock, 1e-5, `factor ${i}`));
});
