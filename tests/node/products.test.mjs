// Products and convolutions on inputs too large for the op table: their memory and their long sums.
import assert from 'node:assert/strict';
import {afterEach, describe, it} from 'node:test';

import {tf, wasmgrad} from '../support/backend.mjs';

const valuesOf = (x) => [...new Set(x.dataSync())];

afterEach(() => wasmgrad.setMemoryLimit(Infinity));

describe('working memory is proportional to the job', () => {
  /** The distinct values of f and its gradients, on tensors of ones and with 8 MiB to spare. */
  const runOnOnes = (shapes, f) =>
    tf.tidy(() => {
      const inputs = shapes.map((shape) => tf.ones(shape));
      wasmgrad.setMemoryLimit(tf.memory().heapBytesInUse + 8 * 2 ** 20);
      const {value, grads} = tf.valueAndGrads(f)(inputs, tf.onesLike(f(...inputs)));
      return [value, ...grads].flatMap(valuesOf);
    });

  it('for a matrix that a batch shares', () => {
    const [shared, batch] = [
      [256, 256],
      [128, 256, 2],
    ];
    assert.deepEqual(runOnOnes([shared, batch], tf.matMul), [256, 128 * 2, 256]);
    assert.deepEqual(
      runOnOnes([batch, shared], (a, b) => tf.matMul(a, b, true)),
      [256, 256, 128 * 2],
    );
    const heads = [
      [2, 256, 256],
      [64, 2, 256, 2],
    ];
    assert.deepEqual(runOnOnes(heads, tf.matMul), [256, 64 * 2, 256]);
  });

  it('for a depthwise multiplier', () => {
    const shapes = [
      [1, 256, 256, 3],
      [8, 8, 3, 32],
    ];
    const convolve = (x, filter) => tf.depthwiseConv2d(x, filter, 8, 'valid');
    assert.deepEqual(runOnOnes(shapes, convolve), [8 * 8, 32, 32 * 32]);
  });

  it('for a dilation that is far larger than the image', () => {
    const convolve = (x, filter) => tf.conv2d(x, filter, 1, 'same', 'NHWC', 100_000);
    assert.deepEqual(
      runOnOnes(
        [
          [1, 20, 20, 2],
          [3, 3, 2, 5],
        ],
        convolve,
      ),
      [2, 5, 0, 20 * 20],
    );
  });
});

for (const op of ['conv2d', 'depthwiseConv2d']) {
  it(`the filter gradient of ${op} does not drift over a million pixels`, () => {
    for (const sides of [
      [1, 1, 1e6],
      [1, 1e6, 1],
      [1e6, 1, 1],
    ]) {
      tf.tidy(() => {
        const x = tf.fill([...sides, 2], 0.1);
        const gradient = tf.grad((w) => tf[op](x, w, 1, 'valid'))(tf.ones([1, 1, 2, 1]));
        for (const sum of valuesOf(gradient)) assert.ok(Math.abs(sum / 1e5 - 1) < 1e-5, `${sum}`);
      });
    }
  });
}
