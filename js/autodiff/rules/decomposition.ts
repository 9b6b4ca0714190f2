// The gradients of the QR and Cholesky decompositions. QR has one where the leading square block of
// R is invertible.
import {
  add,
  concat,
  engine,
  eye,
  greaterEqual,
  matMul,
  neg,
  split,
  sub,
  where,
} from '@tensorflow/tfjs-core';
import type {Tensor} from '@tensorflow/tfjs-core';

import {kernel, rule, zeros} from '../rule.js';
import type {Rules} from '../rule.js';
import {
  COLUMNS,
  halfBelow,
  mask,
  ontoLower,
  outer,
  ROWS,
  sizeAlong,
  transposed,
} from './matrices.js';

/** The first `count` rows or columns, and the rest. */
const cut = (x: Tensor, axis: number, count: number): Tensor[] =>
  split(x, [count, sizeAlong(x, axis) - count], x.rank + axis);

const solveTriangular = (a: Tensor, b: Tensor, attrs = {}): Tensor =>
  kernel('TriangularSolve', {a, b}, attrs);

/**
 * For an x with at least as many rows as columns, and a square R:
 * dx = (dq + Q S) R⁻ᵀ, where S is the lower triangle of R drᵀ − dqᵀ Q, mirrored.
 */
function reducedGradient(q: Tensor, r: Tensor, dq: Tensor, dr: Tensor): Tensor {
  const m = sub(matMul(r, dr, false, true), matMul(dq, q, true));
  const symmetric = where(mask(r, greaterEqual), m, transposed(m));
  return transposed(solveTriangular(r, transposed(add(dq, matMul(q, symmetric)))));
}

/** With x = [X Y] and R = [U V], Q U is the decomposition of the square X, and V is Qᵀ Y. */
function wideGradient(q: Tensor, r: Tensor, dq: Tensor, dr: Tensor): Tensor {
  const [[u, v], [du, dv]] = [r, dr].map((whole) => cut(whole, COLUMNS, sizeAlong(r, ROWS)));
  const left = reducedGradient(q, u, add(dq, matMul(matMul(q, v), dv, false, true)), du);
  return concat([left, matMul(q, dv)], COLUMNS);
}

/**
 * With fullMatrices, Q = [Q₁ Q₂] has more columns than x. Householder's method makes Q₂ a function
 * of Q₁. Let Z be Q₁ minus the identity, with the square top Z₁, and let L be the bottom of Q₁.
 * Then Q₂ is its part of the identity plus Z K, where K = Z₁⁻ᵀ Lᵀ, and so K = Z₁⁻¹ (the top of Q₂).
 */
function fullGradient(q: Tensor, r: Tensor, dq: Tensor, dr: Tensor): Tensor {
  const count = sizeAlong(r, COLUMNS);
  const [[q1, q2], [dq1, dq2]] = [q, dq].map((whole) => cut(whole, COLUMNS, count));
  const z = sub(q1, eye(sizeAlong(q, ROWS), count));
  const top = (x: Tensor): Tensor => cut(x, ROWS, count)[0];
  const [zq, zr] = engine().runKernel<Tensor[]>('Qr', {x: top(z)});
  const solve = (b: Tensor): Tensor => solveTriangular(zr, matMul(zq, b, true));
  const k = solve(top(q2));
  const dl = transposed(solve(matMul(z, dq2, true)));
  const throughQ2 = add(matMul(dq2, k, false, true), concat([neg(matMul(k, dl)), dl], ROWS));
  return reducedGradient(q1, top(r), add(dq1, throughQ2), top(dr));
}

export const decompositionRules: Rules = {
  Qr: rule({
    savesOutputs: true,
    gradients: ({ys: [q, r], dys: [dq, dr], shapes}) => ({
      x() {
        if (q.size === 0 || r.size === 0) return zeros(shapes.x);
        const [rows, columns] = r.shape.slice(-2);
        if (rows === columns) return reducedGradient(q, r, dq, dr);
        return (rows < columns ? wideGradient : fullGradient)(q, r, dq, dr);
      },
    }),
  }),
  // dA = W Φ Wᵀ, where W is L⁻ᵀ, and Φ is the lower triangle of Lᵀ dL, with its diagonal halved.
  Cholesky: rule({
    savesOutputs: true,
    gradients: ({dy, y}) => ({
      a() {
        const w = solveTriangular(y, eye(sizeAlong(y, ROWS)), {lower: true, transpose: true});
        return ontoLower(outer(matMul(w, halfBelow(matMul(y, dy, true))), w));
      },
    }),
  }),
};
