// The values that `quantize` gives, and what "frozen" means.
import assert from 'node:assert/strict';
import {describe, it} from 'node:test';

import '@tensorflow/tfjs-backend-cpu';

import {array, build, range, total} from '../support/arrays.mjs';
import {tf, wasmgrad} from '../support/backend.mjs';
import {FORMATS, halfOf, INT8_ERROR, nearestHalf} from '../support/formats.mjs';
import {Random} from '../support/random.mjs';
import {withFlag} from '../support/replay.mjs';
import {assertClose, toArray, toTensor, withinBytes, withoutLeaks} from '../support/tensors.mjs';

const {quantize} = wasmgrad;

function rounded(x, format) {
  let result;
  tf.tidy(() => void (result = toArray(quantize(toTensor(x), format))));
  return result;
}

function onCpu(action) {
  tf.setBackend('cpu');
  try {
    return action();
  } finally {
    tf.setBackend('wasmgrad');
  }
}

/** Noise, times a size for each row and a size for each column. */
function matrix(shape, ofRow, ofColumn) {
  const random = new Random(`${shape}`);
  return build(shape, (i, j) => Math.fround(random.real(-1, 1) * ofRow(i) * ofColumn(j)));
}

/** Makes column 7 lie within 0.01 of 0.5, and column 40 within 0.01 of -0.5. */
const withNarrowColumns = (x) =>
  build(x.shape, (i, j) => {
    const centre = {7: 0.5, 40: -0.5}[j];
    return centre ? Math.fround(centre + x.get(i, j) / 100) : x.get(i, j);
  });

const same = () => 1;
const spread = (i) => 10 ** (((i * 37) % 61) / 10 - 3);
const oneLarge = (i) => (i === 5 ? 1e5 : 1);
const SIZES = {
  'equal elements': [same, same],
  'rows that differ': [spread, same],
  'columns that differ': [same, spread],
  'rows and columns that differ': [spread, spread],
  'one large row': [oneLarge, same],
  'one large column': [same, oneLarge],
  'huge elements': [() => 1e38, same],
  'tiny elements': [() => 1e-36, same],
};

describe('int8', () => {
  const [rows, width] = [300, 100];
  const lines = [
    ...range(rows).map((i) => range(width).map((j) => i * width + j)),
    ...range(width).map((j) => range(rows).map((i) => i * width + j)),
  ];

  for (const [name, sizes] of Object.entries(SIZES)) {
    it(`keeps every row and every column of a matrix of ${name} to 2%`, () => {
      const x = matrix([rows, width], ...sizes);
      const y = rounded(x, 'int8');
      const size = (at) => sizes[0](Math.floor(at / width)) * sizes[1](at % width);
      for (const line of lines) {
        const norm = (f) => Math.hypot(...line.map((at) => f(at) / size(at)));
        assert.ok(norm((at) => y.data[at] - x.data[at]) < 0.02 * norm((at) => x.data[at]));
      }
    });
  }

  it('errs by at most 1/254 of the largest magnitude in the group or the column', () => {
    const random = new Random('bounds');
    for (const shape of range(60).map(() => [random.int(1, 40), random.int(1, 80)])) {
      const [zeros, orders] = [random.real(), random.pick([0, 2, 20])];
      const x = random
        .floats(shape)
        .map((v) => (random.chance(zeros) ? 0 : Math.fround(v * 10 ** random.real(-orders, 0))));
      const y = rounded(x, 'int8');
      const bounds = build(shape, (i, j) => {
        const group = range(32).map((k) => Math.min((j & ~31) + k, shape[1] - 1));
        const peers = [
          ...group.map((k) => x.get(i, k)),
          ...range(shape[0]).map((k) => x.get(k, j)),
        ];
        return x.get(i, j) === 0 ? 0 : INT8_ERROR * Math.max(...peers.map(Math.abs));
      });
      assert.ok(bounds.data.every((bound, at) => Math.abs(y.data[at] - x.data[at]) <= bound));
    }
  });

  it('keeps the small rows of a positive matrix', () => {
    const x = matrix([61, 40], spread, same).map(Math.abs);
    const y = rounded(x, 'int8');
    const bounds = build(x.shape, (i) => INT8_ERROR * spread(i));
    assert.ok(bounds.data.every((bound, at) => Math.abs(y.data[at] - x.data[at]) <= bound));
  });

  it('lets an outlier coarsen only its own group', () => {
    const x = matrix([64, 64], same, same);
    x.data[3] = 1000;
    const y = rounded(x, 'int8');
    assert.ok(x.data.every((v, at) => at < 32 || Math.abs(y.data[at] - v) <= INT8_ERROR));
  });

  // GPT-2's embedding has such columns, and they meet its largest activations.
  it('resolves a nearly constant column far more finely than its neighbours', () => {
    const x = withNarrowColumns(matrix([200, 64], same, same));
    const y = rounded(x, 'int8');
    for (const j of [7, 40]) {
      assert.ok(range(200).every((i) => Math.abs(y.get(i, j) - x.get(i, j)) < 0.02 * INT8_ERROR));
    }
  });

  it('keeps zeros, ones and subnormal numbers', () => {
    for (const value of [0, 1, -1, 2 ** -149, -(2 ** -143)]) {
      const x = build([3, 40], (i) => (i === 0 ? 0 : value));
      assert.deepEqual(rounded(x, 'int8'), x);
    }
  });
});

describe('float16', () => {
  // The stored exponents depend on the largest magnitude.
  for (const limit of [2 ** -13, 1, 64, 1000, 65520]) {
    it(`rounds to the nearest half, and a tie to the even one, below ${limit}`, () => {
      const around = (bits) =>
        [0, 0.499, 0.5, 0.501].map((t) => halfOf(bits) * (1 - t) + halfOf(bits + 1) * t);
      const values = range(0x7c00)
        .flatMap(around)
        .filter((v) => v < limit)
        .map((v, i) => Math.fround(i % 3 ? v : -v));
      const y = rounded(array([values.length], values), 'float16');
      assert.equal(
        values.find((v, i) => !Object.is(y.data[i], nearestHalf(v))),
        undefined,
      );
    });
  }
});

for (const format of FORMATS) {
  describe(`quantize to ${format}`, () => {
    const x = matrix([40, 70], same, spread);

    it('takes a quarter or half of the memory, at any rank', () => {
      for (const shape of [[1024, 1024], [2 ** 20], [2 ** 16, 16], [64, 128, 128]]) {
        withoutLeaks(() => {
          const before = tf.memory().heapBytesInUse;
          const w = tf.tidy(() => quantize(tf.ones(shape), format));
          const bytes = (tf.memory().heapBytesInUse - before) / w.size;
          assert.ok(bytes < {int8: 1.13, float16: 2.01}[format], `${bytes} for [${shape}]`);
          assert.equal(total(withinBytes(0, () => w.dataSync())), w.size);
        });
      }
    });

    it('gives the same values on another backend, and when it moves there', () => {
      const others = Object.values(SIZES).map((sizes) => matrix([50, 70], ...sizes));
      const random = new Random('shapes');
      const samples = [
        ...others,
        withNarrowColumns(others[0]),
        ...range(40).map(() => random.floats(random.shape())),
      ];
      for (const v of samples.filter(({data}) => data.every((v) => Math.abs(v) < 6e4))) {
        const [here, there] = [rounded(v, format), onCpu(() => rounded(v, format))];
        assert.deepEqual(there.shape, here.shape);
        assert.ok(
          here.data.every((value, at) => value === there.data[at]),
          `[${v.shape}]`,
        );
      }
      const w = quantize(toTensor(x), format);
      assertClose(
        onCpu(() => toArray(tf.mul(w, 1))),
        rounded(x, format),
        0,
        'moved',
      );
    });

    it('lets no gradient through, on any tape', () => {
      const check = () => {
        const gradient = tf.grad((v) => tf.mul(quantize(v, format), v))(toTensor(x));
        assertClose(toArray(gradient), rounded(x, format), 0, 'the gradient');
      };
      withoutLeaks(check);
      onCpu(() => {
        const v = tf.ones([2, 2]);
        assert.deepEqual(toArray(tf.grad((u) => quantize(u, format))(v)).data, [0, 0, 0, 0]);
      });
      withFlag('WASMGRAD_NATIVE_GRADIENTS', false, () => {
        assert.deepEqual(toArray(tf.grad((u) => quantize(u, format))(tf.ones([2]))).data, [0, 0]);
      });
    });

    it('has the gradient of its values, by the result itself', () => {
      const gradient = tf.grad((w) => tf.square(w))(quantize(toTensor(x), format));
      assertClose(
        toArray(gradient),
        rounded(x, format).map((v) => 2 * v),
        0,
        'the gradient',
      );
    });

    it('stays compact in a variable, until an update makes that float32', () => {
      for (const wrap of [(f) => f, wasmgrad.jit, (f) => wasmgrad.jit(f, {pure: true})]) {
        const before = tf.memory().heapBytesInUse;
        const w = tf.tidy(() => tf.variable(quantize(tf.ones([256, 256]), format)));
        assert.ok(tf.memory().heapBytesInUse - before < 3 * w.size);
        const optimizer = tf.train.sgd(2 ** -20);
        const step = wrap(() => void optimizer.minimize(() => tf.sum(w), false, [w]));
        for (let i = 0; i < 6; i++) {
          tf.tidy(() => w.assign(quantize(tf.ones(w.shape), format)));
          step();
          assert.ok(w.dataSync().every((v) => v === 1 - 2 ** -20));
        }
        step.dispose?.();
        tf.dispose(w);
      }
    });

    it('refuses what it cannot store, on every backend', () => {
      const check = () => {
        for (const value of [NaN, Infinity, -Infinity, format === 'int8' ? 2e38 : -65520]) {
          assert.throws(() => quantize(tf.tensor([1, value]), format), /holds only magnitudes/);
        }
        assert.throws(() => quantize([1], format), /must be a tensor of float32, but is not a/);
        assert.throws(() => quantize(tf.ones([1], 'int32'), format), /but is int32/);
        assert.throws(() => quantize(tf.ones([1]), 'int4'), /int8 or float16, but is int4/);
        const gone = tf.ones([1]);
        gone.dispose();
        assert.throws(() => quantize(gone, format), /disposed/);
      };
      check();
      onCpu(check);
    });
  });
}
