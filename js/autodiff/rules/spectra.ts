// The gradients of eigenvalues and singular values, and of their vectors.
import {add, div, equal, expandDims, matMul, mul, sign, sub, where} from '@tensorflow/tfjs-core';
import type {Tensor} from '@tensorflow/tfjs-core';

import {kernel, rule} from '../rule.js';
import type {Rules} from '../rule.js';
import {COLUMNS, ontoLower, outer, ROWS, transposed} from './matrices.js';

/** Returns dy, or throws if it uses a vector that has no derivative. */
const checked = (dy: Tensor, values: Tensor, singular?: boolean): Tensor =>
  kernel('CheckVectorGradient', {dy, values}, {singular});

/**
 * The gradient of the values, as a row. In V f(w) Vᵀ, vectors whose f is zero get no gradient, but
 * turning them still matters unless f's slope is zero too. So their values' gradient is checked.
 */
function rowOf(dy: Tensor, values: Tensor, usesVectors: boolean, singular?: boolean): Tensor {
  const row = expandDims(dy, ROWS);
  return usesVectors ? checked(row, values, singular) : row;
}

/** Once the gradients are checked, a zero divisor belongs to a term that is zero. */
const over = (x: Tensor, divisor: Tensor): Tensor =>
  div(x, where(equal(divisor, 0), Infinity, divisor));

const skew = (x: Tensor): Tensor => sub(x, transposed(x));

export const spectrumRules: Rules = {
  CheckVectorGradient: rule<{singular?: boolean}>({
    savesInputs: ['values'],
    gradients: ({dy, saved, attrs}) => ({dy: () => checked(dy, saved.values, attrs.singular)}),
  }),
  // dA = V (diag(dw) + M) Vᵀ, where M(i, j) is (Vᵀ dV)(i, j) / (w[j] − w[i]).
  Eigh: rule({
    savesOutputs: true,
    gradients: ({ys: [w, v], dys: [dw, dv], isUsed}) => ({
      a() {
        const gaps = sub(expandDims(w, ROWS), expandDims(w, COLUMNS));
        const m = over(matMul(v, checked(dv, w), true), gaps);
        return ontoLower(outer(add(mul(v, rowOf(dw, w, isUsed[1])), matMul(v, m)), v));
      },
    }),
  }),
  // With J = Uᵀ dU and K = Vᵀ dV, dA is U (diag(ds) + M) Vᵀ + (dU − U J) S⁻¹ Vᵀ + U S⁻¹ (dV − V K)ᵀ.
  // M(i, j) is the mean of skew(J + K) / (s[j] − s[i]) and skew(J − K) / (s[j] + s[i]).
  Svd: rule({
    savesOutputs: true,
    gradients: ({ys: [u, s, vt], dys, isUsed}) => ({
      a() {
        const v = transposed(vt);
        const [du, dv] = [dys[0], transposed(dys[2])].map((dy) => checked(dy, s, true));
        const [j, k] = [matMul(u, du, true), matMul(vt, dv)];
        const [row, column] = [expandDims(s, ROWS), expandDims(s, COLUMNS)];
        const m = add(
          over(skew(add(j, k)), sub(row, column)),
          over(skew(sub(j, k)), add(row, column)),
        );
        // A singular value has a kink at zero, where it gets the slope 0.
        const ds = mul(rowOf(dys[1], s, isUsed[0] || isUsed[2], true), sign(row));
        const inside = add(mul(u, ds), matMul(u, mul(m, 0.5)));
        const left = add(inside, over(sub(du, matMul(u, j)), row));
        return add(matMul(left, vt), outer(u, over(sub(dv, matMul(v, k)), row)));
      },
    }),
  }),
};
