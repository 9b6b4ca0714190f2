// The gradients of the solvers and the determinants.
import {
  add,
  eye,
  greaterEqual,
  lessEqual,
  matMul,
  mul,
  neg,
  sub,
  where,
} from '@tensorflow/tfjs-core';
import type {Tensor} from '@tensorflow/tfjs-core';

import {kernel, once, reshaped, rule, sumTo} from '../rule.js';
import type {Rule, Rules} from '../rule.js';
import {mask, outer, ROWS, sizeAlong, transposed} from './matrices.js';

/** For X = A⁻¹ B: dB = A⁻ᵀ dX, and dA = −dB Xᵀ, of which a triangular A takes its own part. */
const solver = (name: string, isTriangular: boolean): Rule =>
  rule<{lower?: boolean; transpose?: boolean}>({
    savesInputs: ['a'],
    savesOutputs: true,
    gradients({dy, y, saved: {a}, shapes, attrs: {lower, transpose}}) {
      const db = once(() => kernel(name, {a, b: dy}, {lower, transpose: !transpose}));
      return {
        a() {
          const [left, right] = transpose ? [y, db()] : [db(), y];
          const da = sumTo(outer(neg(left), right), a.shape);
          return isTriangular ? where(mask(a, lower ? greaterEqual : lessEqual), da, 0) : da;
        },
        b: () => sumTo(db(), shapes.b),
      };
    },
  });

/** dA = dy A⁻ᵀ. The solver refuses a singular A. */
function logDeterminantGradient(a: Tensor, dy: Tensor): Tensor {
  const inverse = kernel('Solve', {a, b: eye(sizeAlong(a, ROWS))}, {transpose: true});
  return mul(reshaped(dy, [...dy.shape, 1, 1]), inverse);
}

interface CutOff {
  rcond?: number;
}

/** The kernel refuses a cut-off that drops more than rounding errors. */
const checkedPinv = (a: Tensor, attrs: CutOff): Tensor =>
  kernel('Pinv', {a}, {...attrs, forGradient: true});

/** X Y Z, for an X and a Z of one shape, in the order that makes the smaller square. */
const chain = (x: Tensor, y: Tensor, z: Tensor): Tensor =>
  sizeAlong(x, ROWS) < sizeAlong(y, ROWS) ? matMul(matMul(x, y), z) : matMul(x, matMul(y, z));

export const solverRules: Rules = {
  Solve: solver('Solve', false),
  TriangularSolve: solver('TriangularSolve', true),
  Det: rule({
    savesInputs: ['a'],
    savesOutputs: true,
    gradients: ({dy, y, saved: {a}}) => ({a: () => logDeterminantGradient(a, mul(dy, y))}),
  }),
  Slogdet: rule({
    savesInputs: ['a'],
    gradients: ({dys, saved: {a}}) => ({a: () => logDeterminantGradient(a, dys[1])}),
  }),
  // These two use Golub and Pereyra's derivative of P = A⁺, which holds while the rank is constant.
  // It has no singular vectors in it, so repeated singular values do no harm.
  Pinv: rule<CutOff>({
    savesInputs: ['a'],
    savesOutputs: true,
    gradients: ({dy, y, saved: {a}, attrs}) => ({
      a() {
        const p = attrs.rcond === undefined ? y : checkedPinv(a, attrs);
        const [pt, g] = [transposed(p), transposed(dy)];
        // dA = −Pᵀ dP Pᵀ + (I − A P) dPᵀ P Pᵀ + Pᵀ P dPᵀ (I − P A)
        const [left, right] = [chain(g, p, pt), chain(pt, p, g)];
        const outside = add(sub(left, chain(a, p, left)), sub(right, chain(right, p, a)));
        return sub(outside, chain(pt, dy, pt));
      },
    }),
  }),
  Lstsq: rule<CutOff>({
    savesInputs: ['a', 'b'],
    savesOutputs: true,
    gradients({dy, y, saved: {a, b}, attrs}) {
      let p: Tensor | undefined;
      const db = once(() => matMul((p ??= kernel('Pinv', {a}, attrs)), dy, true));
      return {
        a() {
          p = checkedPinv(a, attrs);
          // dA = (B − A X) (P dB)ᵀ + Pᵀ X (dX − Aᵀ dB)ᵀ − dB Xᵀ
          const ofResidual = outer(sub(b, matMul(a, y)), matMul(p, db()));
          const ofNullSpace = outer(matMul(p, y, true), sub(dy, matMul(a, db(), true)));
          return sumTo(sub(add(ofResidual, ofNullSpace), outer(db(), y)), a.shape);
        },
        b: () => sumTo(db(), b.shape),
      };
    },
  }),
};
