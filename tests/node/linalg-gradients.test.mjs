// The gradients of `linalg` where values tie or vanish, and `linalg` under jit. The op table checks
// two orders of derivatives at ordinary matrices.
import assert from 'node:assert/strict';
import {describe, it} from 'node:test';

import {range} from '../support/arrays.mjs';
import {tf, wasmgrad} from '../support/backend.mjs';
import {assertAsEager, pure, sample, WARM_UP} from '../support/replay.mjs';
import {assertClose, toArray} from '../support/tensors.mjs';

const {jit, jvp, linalg} = wasmgrad;

const assertNear = (actual, expected, tolerance = 1e-5) =>
  assertClose(toArray(actual), toArray(expected), tolerance, 'the gradient');
const diagonal = (...values) => tf.diag(tf.tensor(values));
const outer = (a, b) => tf.matMul(a, b, false, true);
const column = (x, j) => tf.slice(x, [0, j], [-1, 1]);
const rotated = (a) => {
  const [q] = tf.linalg.qr(sample(a.shape, 1));
  return outer(tf.matMul(q, a), q);
};

it('a third derivative passes through every function', () => {
  // With A = t M, each of these is t³ times its value at t = 1, so its third derivative is 6 times that.
  const m = rotated(diagonal(1, 2, 4));
  const cubics = [
    (a) => tf.pow(tf.sum(linalg.cholesky(a)), 6),
    (a) => tf.pow(tf.sum(linalg.solveTriangular(a, [1, 2, 3])), -3),
    (a) => tf.pow(tf.sum(linalg.solve(a, [1, 2, 3])), -3),
    (a) => tf.pow(tf.sum(linalg.lstsq(a, [1, 2, 3])), -3),
    (a) => tf.pow(tf.sum(linalg.inv(a)), -3),
    (a) => tf.pow(tf.sum(linalg.pinv(a)), -3),
    linalg.det,
    (a) => tf.exp(linalg.slogdet(a)[1]),
    (a) => tf.prod(linalg.eigh(a)[0]),
    (a) => tf.prod(linalg.svd(a)[1]),
  ];
  for (const cubic of cubics) {
    const third = tf.grad(tf.grad(tf.grad((t) => cubic(tf.mul(m, t)))));
    assertNear(tf.div(third(1), cubic(m)), tf.scalar(6), 1e-3);
  }
});

describe('a gradient that exists is given:', () => {
  it('that of the values alone, at the identity', () => {
    for (const values of [(a) => linalg.eigh(a)[0], (a) => linalg.svd(a)[1]]) {
      assertNear(tf.grad((a) => tf.square(values(a)))(tf.eye(3)), diagonal(2, 2, 2));
    }
  });

  it('that of a vector whose own value is single', () => {
    // The leading vector turns towards each other axis by the entry between them, over the gap.
    const ofEigh = tf.grad((a) => column(linalg.eigh(a)[1], 2))(diagonal(4, 0, 0));
    assertNear(ofEigh, tf.tensor([0, 0, 0, 0.25, 0, 0, 0.25, 0, 0], [3, 3]));
    assertNear(tf.grad((a) => column(linalg.svd(a)[0], 0))(diagonal(4, 0, 0)), ofEigh);
  });

  it('that of a function of a matrix that is flat at its equal eigenvalues', () => {
    const positivePart = (a) => (([w, v]) => outer(tf.mul(v, tf.relu(w)), v))(linalg.eigh(a));
    // An entry beside the value 3 counts twice, times (3 - 0) / (3 + 1).
    const expected = tf.tensor([1, 0, 0, 1.5, 0, 0, 1.5, 0, 0], [3, 3]);
    assertNear(tf.grad(positivePart)(diagonal(3, -1, -1)), expected);
  });

  it('a singular value of zero has the slope 0', () =>
    assertNear(tf.grad((a) => linalg.svd(a)[1])(diagonal(2, 0)), diagonal(1, 0)));

  it('those of pinv and lstsq at repeated singular values', () => {
    const [g, b] = [sample([3, 3], 1), sample([3, 3], 2)];
    assertNear(tf.grad(linalg.pinv)(tf.eye(3), g), tf.neg(g));
    assertNear(tf.grad((a) => linalg.lstsq(a, b))(tf.eye(3), g), tf.neg(outer(g, b)));
  });

  it('those of pinv and lstsq at low rank, to the second order', () => {
    // The pseudo-inverse of X Yᵀ is Y (YᵀY)⁻¹ (XᵀX)⁻¹ Xᵀ.
    const leftInverse = (x) => linalg.solve(tf.matMul(x, x, true), tf.transpose(x));
    const known = (x, y) => tf.matMul(leftInverse(y), leftInverse(x), true);
    const [factors, b] = [[sample([5, 2], 1), sample([4, 2], 2)], sample([5, 3], 3)];
    const derivatives = (f) => {
      const first = tf.grads((x, y) => tf.sum(tf.sin(f(x, y))));
      const second = tf.grads((x, y) => tf.sum(tf.square(tf.concat(first([x, y])))));
      return [...first(factors), ...second(factors)];
    };
    for (const [ours, expected] of [
      [(x, y) => linalg.pinv(outer(x, y)), known],
      [(x, y) => linalg.lstsq(outer(x, y), b), (x, y) => tf.matMul(known(x, y), b)],
    ]) {
      const wanted = derivatives(expected);
      derivatives(ours).forEach((got, i) => assertNear(got, wanted[i], 1e-4));
    }
  });
});

describe('a gradient that we cannot give is an error:', () => {
  const vectors = (a) => linalg.eigh(a)[1];
  const CASES = {
    'vectors of equal eigenvalues': [vectors, tf.eye(2), /equal eigenvalues/],
    'vectors of values that only rounding parts': [vectors, rotated(diagonal(1, 1, 2)), /equal/],
    'a second derivative of equal eigenvalues': [
      tf.grad((a) => tf.square(linalg.eigh(a)[0])),
      tf.eye(2),
      /equal eigenvalues/,
    ],
    'vectors of equal singular values': [(a) => linalg.svd(a)[2], tf.eye(2), /equal or zero/],
    'vectors of a zero singular value': [(a) => linalg.svd(a)[0], tf.ones([3, 2]), /equal or zero/],
    'a function of a matrix that is zero at its equal eigenvalues': [
      (a) => (([w, v]) => outer(tf.mul(v, tf.log(w)), v))(linalg.eigh(a)),
      tf.eye(2),
      /equal eigenvalues/,
    ],
    'the product of the factors at a zero singular value': [
      (a) => (([u, s, vt]) => tf.matMul(tf.mul(u, s), vt))(linalg.svd(a)),
      diagonal(2, 0),
      /equal or zero/,
    ],
    'det of a singular matrix': [linalg.det, tf.ones([2, 2]), /singular/],
    'slogdet of a singular matrix': [(a) => linalg.slogdet(a)[1], tf.ones([2, 2]), /singular/],
    'pinv that drops a value': [(a) => linalg.pinv(a, {rcond: 0.5}), diagonal(4, 1), /rcond/],
    'lstsq that drops one': [(a) => linalg.lstsq(a, [1, 1], {rcond: 0.5}), diagonal(4, 1), /rcond/],
  };
  for (const [name, [f, a, error]] of Object.entries(CASES)) {
    it(name, () => assert.throws(() => tf.grad(f)(a), error));
  }

  it('the tangent of such vectors', () =>
    assert.throws(() => jvp(vectors, [tf.eye(2)], [tf.ones([2, 2])]), /equal eigenvalues/));
});

describe('under jit', () => {
  for (const [name, op] of Object.entries({...linalg, sort: wasmgrad.sort})) {
    it(`${name} and its gradient are as in eager calls`, () =>
      assertAsEager(WARM_UP, (compile, counted) => {
        const loss = (x) => {
          const a = tf.add(outer(x, x), diagonal(1, 4, 9));
          const outputs = [/solve|lstsq/.test(name) ? op(a, x) : op(a)].flat();
          return tf.addN(outputs.map((y) => tf.sum(tf.sin(y))));
        };
        const step = compile(counted((x) => Object.values(tf.valueAndGrad(loss)(x))));
        return range(6).map((seed) => step(sample([2, 3, 3], seed)));
      }));
  }

  it('a deferred function can catch the error of a matrix that it has computed', () => {
    const factor = jit((x) => {
      try {
        return linalg.cholesky(tf.mul(x, 4));
      } catch {
        return tf.zerosLike(x);
      }
    });
    const results = [1, 1, 1, -1, 4].map((x) => factor(tf.tensor([[x]])).dataSync()[0]);
    assert.deepEqual(results, [2, 2, 2, 0, 4]);
  });

  it('a replay that meets a bad matrix throws, and changes nothing', () => {
    const [w, sgd] = [tf.variable(tf.tensor([[1]])), tf.train.sgd(0.125)];
    let runs = 0;
    const step = pure((x) => {
      runs++;
      sgd.minimize(() => tf.sum(linalg.cholesky(tf.add(w, x))), false, [w]);
    });
    for (let i = 0; i < 5; i++) step(tf.tensor([[3]]));
    const before = w.arraySync();
    assert.throws(() => step(tf.tensor([[-3]])), /Cholesky: the matrix is not positive definite/);
    assert.deepEqual([w.arraySync(), sgd.iterations, runs], [before, 5, WARM_UP]);
  });
});
