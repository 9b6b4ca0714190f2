// A sum of very many terms keeps its digits, and a mean that fits in float32 does not overflow.
// The terms are equal, because then the rounding errors of a running sum do not cancel.
import assert from 'node:assert/strict';
import {describe, it} from 'node:test';

import {tf} from '../support/backend.mjs';

const TERM = Math.fround(0.1);
const terms = (...shape) => tf.fill(shape, TERM);
const valuesOf = (f) => tf.tidy(() => Array.from(f().dataSync()));

function assertAllNear(f, want) {
  for (const got of new Set(valuesOf(f))) {
    assert.ok(Math.abs(got / want - 1) < 1e-5, `got ${got}, want ${want}`);
  }
}

/** The largest element of f's gradient, for a dy that is TERM throughout. */
const largestGradient = (f, x) => tf.max(tf.grad(f)(x, terms(...f(x).shape)));

describe('the average of a long window', () => {
  const SHAPES = [
    [160_000, 1, 2],
    [1, 160_000, 21],
    [400, 400, 1],
  ];
  // A window of the whole image is summed in another way than one that leaves a row out.
  for (const spare of [0, 1]) {
    const pooled = (pool, shape) =>
      pool(terms(...shape.with(0, shape[0] + spare)), shape.slice(0, -1), 1, 'valid');
    for (const shape of SHAPES) {
      it(`of ${shape}, with ${spare} rows to spare`, () =>
        assertAllNear(() => pooled(tf.avgPool, shape), TERM));
    }
    it(`in 3-D, with ${spare} planes to spare`, () =>
      assertAllNear(() => pooled(tf.avgPool3d, [40_000, 2, 2, 1]), TERM));
  }
});

describe('the gradient of an element that is read many times', () => {
  const n = 300;
  const pixel = () => tf.ones([1, 1, 1, 5]);
  const toOnePixel = [[0, 0, 0, 0, 0, 0, 0, 0]];
  const READERS = {
    cropAndResize: (x) => tf.image.cropAndResize(x, [[0, 0, 1, 1]], [0], [n, n]),
    'cropAndResize, with many channels': (x) =>
      tf.image.cropAndResize(
        tf.pad(x, [
          [0, 0],
          [0, 0],
          [0, 0],
          [0, 14],
        ]),
        [[0, 0, 1, 1]],
        [0],
        [n, n],
      ),
    transform: (x) => tf.image.transform(x, toOnePixel, 'bilinear', 'nearest', 0, [n, n]),
    'resizeBilinear, down': (x) => tf.image.resizeBilinear(x, [n * n, 1]),
    'resizeNearestNeighbor, across': (x) => tf.image.resizeNearestNeighbor(x, [1, n * n]),
    'gather, from a small table': (x) => tf.gather(x, tf.zeros([n * n], 'int32')),
    'gather, from a large table': (x) =>
      tf.gather(tf.tile(x, [20_000, 1, 1, 1]), tf.fill([n * n], 7, 'int32')),
    'gather, by turns from 17 rows': (x) =>
      tf.gather(
        tf.tile(tf.div(x, 17), [17, 1, 1, 1]),
        tf.mod(tf.range(0, 17 * n * n, 1, 'int32'), tf.scalar(17, 'int32')),
      ),
    'the filter of dilation2d': (x) =>
      tf.dilation2d(tf.zeros([1, n, n, 5]), tf.reshape(x, [1, 1, 5]), 1, 'same'),
  };
  for (const [name, f] of Object.entries(READERS)) {
    it(name, () => assertAllNear(() => largestGradient(f, pixel()), n * n * TERM));
  }

  // Every window holds the middle element, which is the largest.
  const taps = 4000;
  const series = () => tf.reshape(tf.oneHot(taps - 1, 2 * taps - 1, 1, 0, 'float32'), [1, -1, 1]);
  const pooled = (pool) => largestGradient((x) => pool(x, [1, taps], 1, 'valid'), series());
  it('maxPool', () => assertAllNear(() => pooled(tf.maxPool), taps * TERM));
  it('avgPool', () => assertAllNear(() => pooled(tf.avgPool), TERM));
});

describe('a mean whose sum overflows', () => {
  const MEANS = {
    'mean of rows': (x) => tf.mean(x, 1),
    'mean of columns': (x) => tf.mean(tf.transpose(x), 0),
    avgPool: (x) => tf.avgPool(tf.expandDims(x, 2), [1, 4], 1, 'valid'),
  };
  for (const [name, mean] of Object.entries(MEANS)) {
    it(`is right, and leaves its neighbours alone: ${name}`, () => {
      const [huge, tiny] = [2 ** 127, 2 ** -140];
      const rows = [
        [huge, huge, huge, huge],
        [huge, huge, -huge, -huge],
        [tiny, tiny, tiny, tiny],
        [-huge, -huge, -huge, Infinity],
        [1, NaN, 1, 1],
      ];
      assert.deepEqual(
        valuesOf(() => mean(tf.tensor(rows))),
        [huge, 0, tiny, Infinity, NaN],
      );
    });
  }
});
