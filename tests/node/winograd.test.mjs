// When 3×3 convolutions may use Winograd's method, and what its rounding must not do.
import assert from 'node:assert/strict';
import {afterEach, describe, it} from 'node:test';

import {rows} from '../ops/convolution.mjs';
import {build} from '../support/arrays.mjs';
import {tf} from '../support/backend.mjs';
import {Random} from '../support/random.mjs';
import {assertClose, toArray, toTensor} from '../support/tensors.mjs';

const conv2dRow = rows.find(({kernel}) => kernel === 'Conv2D');
const IMAGES = [2, 8, 8, 16];
const random = new Random('winograd');
const noise = (shape, value = (x) => x) =>
  toTensor(build(shape, (...index) => value(random.real(-1, 1), ...index)));
const filterOf = (value) => noise([3, 3, 16, 16], value);

const OPS = {
  conv2d: (x, filter) => tf.conv2d(x, filter, 1, 'same'),
  conv2dTranspose: (x, filter) => tf.conv2dTranspose(x, filter, IMAGES, 1, 'same'),
};

afterEach(() => tf.env().set('WASMGRAD_WINOGRAD', true));

it('errs by less than 1e-6 of the largest output', () => {
  for (const channels of [16, 256]) {
    const [x, filter] = [
      [2, 8, 8, channels],
      [3, 3, channels, 16],
    ].map((shape) => toArray(noise(shape)));
    const expected = conv2dRow.reference({x, filter}, {pad: 'same'});
    assertClose(
      toArray(OPS.conv2d(toTensor(x), toTensor(filter))),
      expected,
      1e-6,
      `${channels} channels`,
    );
  }
});

for (const [name, op] of Object.entries(OPS)) {
  describe(name, () => {
    it('ignores the pixels under taps of zeros', () => {
      // Each output sees the row above it alone, so the bottom row reaches none.
      const line = name === 'conv2d' ? 0 : 2;
      const filter = filterOf((w, i) => (i === line ? w : 0));
      const x = noise(IMAGES);
      const louder = tf.mul(
        x,
        noise([8, 1, 1], (_, row) => (row === 7 ? 1e4 : 1)),
      );
      assert.deepEqual(op(louder, filter).dataSync(), op(x, filter).dataSync());
    });

    it('keeps the sign of sums whose terms have one sign', () => {
      const x = noise(IMAGES, (value) => (value > 0.9 ? 1e6 * value : 0));
      for (const sign of [1, -1]) {
        const filter = filterOf((w) => sign * (w > 0.9 ? w : 0));
        assert.ok(
          op(x, filter)
            .dataSync()
            .every((y) => sign * y >= 0),
        );
      }
    });

    it('gives an image the same bits beside one with a NaN', () => {
      const [x, filter] = [noise(IMAGES), filterOf()];
      const spoiled = tf.add(x, tf.tensor4d([NaN, 0], [2, 1, 1, 1]));
      const [[, beside], [, clean]] = [spoiled, x].map((images) => op(images, filter).arraySync());
      assert.deepEqual(beside, clean);
    });

    it('sums directly while the flag is off', () => {
      // A single pixel of 1 copies the filter: exactly in a direct sum, and else up to rounding.
      const x = noise(IMAGES, (_, ...index) => Number(index.join() === '0,3,3,0'));
      const filter = filterOf();
      const weights = new Set([0, ...filter.dataSync()]);
      const copies = (flag) => {
        tf.env().set('WASMGRAD_WINOGRAD', flag);
        return op(x, filter)
          .dataSync()
          .every((y) => weights.has(y));
      };
      assert.deepEqual([true, false, true].map(copies), [false, true, false]);
    });
  });
}
