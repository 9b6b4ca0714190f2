// The values and the errors of `linalg`. The op table checks its kernels on small matrices.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import {createRequire} from 'node:module';
import {describe, it} from 'node:test';

import {array, range} from '../support/arrays.mjs';
import {tf, wasmgrad} from '../support/backend.mjs';
import {Random} from '../support/random.mjs';
import {sample} from '../support/replay.mjs';
import {assertClose, toArray, toTensor, withinBytes, withoutLeaks} from '../support/tensors.mjs';

const require = createRequire(import.meta.url);
const {linalg} = wasmgrad;

const largest = (x) => tf.max(tf.abs(x)).arraySync();
const outer = (a, b) => tf.matMul(a, b, false, true);
const orthonormal = (rows, columns, seed) => tf.linalg.qr(sample([rows, columns], seed))[0];

function assertNear(actual, expected, label, scale = largest(expected)) {
  assert.deepEqual(actual.shape, expected.shape, label);
  const error = largest(tf.sub(actual, expected));
  assert.ok(error <= 1e-5 * scale, `${label} is off by ${error}, at a scale of ${scale}`);
}

describe("it gives NumPy's values", () => {
  const lines = fs.readFileSync(new URL('../oracle/linalg.jsonl', import.meta.url), 'utf8');
  for (const {op, title, inputs, options, outputs} of lines.trim().split('\n').map(JSON.parse)) {
    it(`${op}: ${title}`, () =>
      withoutLeaks(() => {
        const results = [linalg[op](...inputs.map(toTensor), options)].flat();
        assert.equal(results.length, outputs.length);
        outputs.forEach(({shape, data}, i) => {
          // Even an ill-conditioned problem is right to float32's precision, at its own scale.
          const scaled = (x) => x.map((value) => value / Math.max(...data.map(Math.abs)));
          assertClose(scaled(toArray(results[i])), scaled(array(shape, data)), 3e-7, `output ${i}`);
        });
      }));
  }
});

/** Each gives the singular values, or the eigenvalues, of a matrix with this many. */
const SPECTRA = {
  'well conditioned': (count) => tf.linspace(2, 1, count),
  'ill-conditioned': (count) => tf.pow(10, tf.linspace(0, -4, count)),
  repeated: (count) => tf.ones([count]),
  'low rank': (count) => tf.tensor(range(count).map((i) => (i < 3 ? 3 - i : 0))),
  huge: (count) => tf.linspace(2e30, 1e30, count),
  tiny: (count) => tf.linspace(2e-30, 1e-30, count),
};

for (const [name, spectrum] of Object.entries(SPECTRA)) {
  describe(`on matrices that are ${name}`, () => {
    for (const [rows, columns] of [
      [9, 5],
      [150, 130],
      [20, 300],
      [300, 20],
    ]) {
      it(`svd, pinv and lstsq have their properties at ${rows} by ${columns}`, () =>
        withoutLeaks(() => {
          const inner = Math.min(rows, columns);
          const values = spectrum(inner);
          const a = outer(
            tf.mul(orthonormal(rows, inner, 1), values),
            orthonormal(columns, inner, 2),
          );
          const [u, s, vt] = linalg.svd(a);
          assertNear(s, values, 's');
          assertNear(tf.matMul(tf.mul(u, s), vt), a, 'U S Vᵀ');
          assertNear(tf.matMul(u, u, true), tf.eye(inner), 'UᵀU');
          assertNear(outer(vt, vt), tf.eye(inner), 'VᵀV');

          const p = linalg.pinv(a);
          const kept = tf.cast(tf.greater(values, 0), 'float32');
          const inverses = tf.divNoNan(kept, s);
          assertNear(p, tf.matMul(vt, tf.mul(u, inverses), true, true), 'the pseudo-inverse');
          const b = sample([rows, 2], 3);
          assertNear(linalg.lstsq(a, b), tf.matMul(p, b), 'the solution', largest(inverses));
        }));
    }

    for (const size of [6, 150]) {
      it(`eigh, cholesky, solve and slogdet have their properties at size ${size}`, () =>
        withoutLeaks(() => {
          const [q, values] = [orthonormal(size, size, 4), spectrum(size)];
          const a = outer(tf.mul(q, values), q);
          const [w, v] = linalg.eigh(a);
          assertNear(w, tf.reverse(values), 'the values');
          assertNear(outer(tf.mul(v, w), v), a, 'V W Vᵀ');
          assertNear(outer(v, v), tf.eye(size), 'V Vᵀ');
          if (name === 'low rank') return;

          const [l, b] = [linalg.cholesky(a), sample([size, 70], 5)];
          assertNear(outer(l, l), a, 'L Lᵀ');
          assertNear(l, tf.linalg.bandPart(l, -1, 0), 'the lower triangle', 0);
          const assertSolves = (m, x) =>
            assertNear(
              tf.matMul(m, x),
              b,
              'A X',
              largest(values) ** (m === a ? 1 : 0.5) * largest(x),
            );
          assertSolves(a, linalg.solve(a, b));
          assertSolves(l, linalg.solveTriangular(l, b, {lower: true}));
          assertSolves(
            tf.transpose(l),
            linalg.solveTriangular(l, b, {lower: true, transpose: true}),
          );
          const pivots = tf.sum(tf.mul(l, tf.eye(size)), 0);
          const logarithm = tf.mul(tf.sum(tf.log(pivots)), 2);
          assertNear(linalg.slogdet(a)[1], logarithm, 'the logarithm', 100 + largest(logarithm));
        }));
    }
  });
}

it('svd has orthonormal vectors on a checkerboard, where divide and conquer has not', () => {
  const indices = tf.range(0, 129);
  const a = tf.mod(tf.add(tf.expandDims(indices, 1), indices), 2);
  const [u, s, vt] = linalg.svd(a);
  assertNear(tf.matMul(tf.mul(u, s), vt), a, 'U S Vᵀ');
  assertNear(outer(u, u), tf.eye(129), 'U Uᵀ');
  assertNear(outer(vt, vt), tf.eye(129), 'V Vᵀ');
});

it('lstsq keeps a weak direction of a matrix with many rows', () => {
  const t = tf.linspace(0, 1, 50_000);
  const a = tf.stack(
    range(6).map((power) => tf.pow(t, power)),
    1,
  );
  const x = tf.tensor([1, -2, 3, -4, 5, -6]);
  assertNear(linalg.lstsq(a, tf.dot(a, x)), x, 'the coefficients', 100);
});

describe('a bad matrix', () => {
  it('is named by its place in the batch', () =>
    withoutLeaks(() => {
      const a = tf.reshape(tf.tensor([1, 2, 3, 4, 5, 0]), [2, 3, 1, 1]);
      const at = (fault) => new RegExp(`the matrix at \\[1, ?2\\] of the batch is ${fault}`);
      assert.throws(() => linalg.cholesky(a), at('not positive definite'));
      assert.throws(() => linalg.inv(a), at('singular'));
      assert.throws(() => linalg.solve(a, tf.ones([4, 1, 1, 1, 1])), at('singular'));
      assert.throws(() => linalg.solveTriangular(a, [1]), at('singular'));
    }));

  it('is found although rounding leaves its pivot a little off zero', () => {
    for (const size of range(30).map((i) => i + 3)) {
      const random = new Random(`singular ${size}`);
      const [x, y] = range(2).map(() =>
        tf.cast(toTensor(random.ints([size, size - 1])), 'float32'),
      );
      assert.throws(() => linalg.inv(outer(x, y)), /singular/, `size ${size}`);
      assert.equal(linalg.det(outer(x, y)).arraySync(), 0);
      assert.throws(() => linalg.cholesky(outer(x, x)), /positive definite/, `size ${size}`);
    }
  });

  for (const value of [NaN, Infinity]) {
    it(`with ${value} gives NaN, and leaves the rest of the batch alone`, () => {
      const good = tf.add(tf.eye(20), 1);
      const a = tf.stack([tf.where(tf.cast(tf.eye(20), 'bool'), value, good), good]);
      for (const [name, op] of Object.entries(linalg)) {
        const run = (m) => [/solve|lstsq/.test(name) ? op(m, good) : op(m)].flat();
        run(a).forEach((y, i) => {
          const [first, second] = tf.unstack(y);
          assert.ok(first.dataSync().every(Number.isNaN), name);
          assert.deepEqual(second.dataSync(), run(good)[i].dataSync(), name);
        });
      }
    });
  }
});

it('takes arrays and integers, and refuses what is no matrix of reals', () =>
  withoutLeaks(() => {
    assert.deepEqual(linalg.solve([[2]], tf.tensor([6], [1], 'int32')).arraySync(), [3]);
    assert.deepEqual(linalg.inv(tf.zeros([2, 0, 0])).shape, [2, 0, 0]);
    assert.throws(() => linalg.inv([1, 2]), /a must have rank 2 or more/);
    assert.throws(() => linalg.inv(tf.zeros([1, 100_000])), /a must be square/);
    assert.throws(() => linalg.det([['a']]), /linalg.det: a must be real, but is string/);
    assert.throws(() => linalg.solve([[1]]), /linalg.solve: b is missing/);
    assert.throws(() => linalg.pinv([[1]], 0.1), /the options must be {rcond: number}/);
    assert.throws(() => linalg.solveTriangular([[1]], [1], {upper: true}), /the options must be/);
  }));

it("Eigen's memory counts against the limit, and none is lost at a failure", () => {
  const a = tf.add(sample([60, 60], 1), tf.mul(tf.eye(60), 60));
  for (const name of ['svd', 'eigh', 'inv', 'cholesky']) {
    const expected = [linalg[name](a)].flat().map(toArray);
    let needed;
    for (let bytes = 0; needed === undefined; bytes += 2048) {
      withoutLeaks(() => {
        try {
          const results = withinBytes(bytes, () => [linalg[name](a)].flat());
          results.forEach((y, i) => assertClose(toArray(y), expected[i], 0, name));
          needed = bytes;
        } catch (error) {
          assert.match(error.message, /out of memory/);
        }
      });
    }
    // Our own buffers hold four matrices' worth of doubles, and Eigen's hold about ten.
    if (name === 'svd') assert.ok(needed > 8 * a.size * 8, `${needed} bytes`);
  }
});

it('another backend gets an error that names both', async (t) => {
  require('@tensorflow/tfjs-backend-cpu');
  t.after(() => tf.setBackend('wasmgrad'));
  await tf.setBackend('cpu');
  const error = /needs the backend wasmgrad, but the active one is cpu/;
  assert.throws(() => linalg.inv([[1]]), error);
  assert.throws(() => wasmgrad.sort([1]), error);
});

it("the entries with all of tfjs have it in tf.linalg, beside tfjs's own", () => {
  for (const entry of ['tfjs', 'node']) {
    const {sort, argsort} = wasmgrad;
    const all = require(`tfjs-backend-wasmgrad/${entry}`);
    assert.deepEqual(all.linalg, {...tf.linalg, ...linalg, sort, argsort});
  }
});
