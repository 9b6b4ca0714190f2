// GELU in ordinary ops, for other backends, and the rules of its gradient kernels. The rules of the
// kernels Gelu and GeluTanh themselves are declared in C++.
import {
  add,
  clipByValue,
  customGrad,
  div,
  erf,
  equal,
  less,
  mul,
  neg,
  sigmoid,
  square,
  sub,
  tanh,
  where,
} from '@tensorflow/tfjs-core';
import type {GradSaveFunc, Tensor} from '@tensorflow/tfjs-core';

import {runUnrecorded} from '../../runtime/engine.js';
import {kernel, rule, sumTo} from '../rule.js';
import type {Rule, Rules} from '../rule.js';
import {multiplyOrZero} from '../rules/slopes.js';
import {exp} from './exp.js';

/** Below -LIMIT, GELU and its derivatives are zero in float32. Above LIMIT, it is x. */
const LIMIT = 15;
/** The approximation is x sigmoid(LINEAR x + CUBIC x^3). */
const LINEAR = Math.sqrt(8 / Math.PI);
const CUBIC = 0.044715 * LINEAR;

const density = (x: Tensor): Tensor => div(exp(mul(square(x), -0.5)), Math.sqrt(2 * Math.PI));
const logit = (x: Tensor): Tensor => mul(x, add(mul(square(x), CUBIC), LINEAR));

/** P(X <= x) for a normal X. Where 1 + erf would cancel, it is Laplace's continued fraction. */
function normalProbability(x: Tensor): Tensor {
  return customGrad((_, save) => {
    (save as GradSaveFunc)([x]);
    let fraction = x;
    for (let k = 12; k > 0; k--) fraction = add(x, div(k, fraction));
    const middle = mul(add(erf(mul(x, Math.SQRT1_2)), 1), 0.5);
    return {
      value: where(less(x, -2.5), div(density(x), neg(fraction)), middle),
      gradFunc: (dy, [saved]) => mul(dy, density(saved)),
    };
  })(x);
}

function logistic(x: Tensor): Tensor {
  const isNegative = runUnrecorded(() => less(x, 0));
  const power = exp(where(isNegative, x, neg(x)));
  return div(where(isNegative, power, 1), add(power, 1));
}

/** It avoids the ops whose higher derivatives tfjs lacks, such as clipByValue and sigmoid. */
export function geluInOps(x: Tensor, approximate: boolean): Tensor {
  const clipped = runUnrecorded(() => clipByValue(x, -LIMIT, LIMIT));
  const [isInside, isBelow] = runUnrecorded((): Tensor[] => [equal(x, clipped), less(x, -LIMIT)]);
  const bounded = where(isInside, x, clipped);
  const probability = approximate ? logistic(logit(bounded)) : normalProbability(bounded);
  return mul(where(isBelow, 0, x), probability);
}

/** `curvature` gives the factors of GELU's second derivative. */
const gradientRule = (name: string, curvature: (x: Tensor) => Tensor[]): Rule =>
  rule({
    savesInputs: ['dy', 'x'],
    gradients: ({dy: upstream, saved: {dy, x}, shapes}) => ({
      dy: () => sumTo(kernel(name, {dy: upstream, x}), shapes.dy),
      x() {
        const factors = [dy, ...curvature(clipByValue(x, -LIMIT, LIMIT))];
        return sumTo(factors.reduce(multiplyOrZero, upstream), shapes.x);
      },
    }),
  });

export const geluRules: Rules = {
  GeluGrad: gradientRule('GeluGrad', (x) => [density(x), sub(2, square(x))]),
  GeluTanhGrad: gradientRule('GeluTanhGrad', (x) => {
    const [u, squared] = [logit(x), square(x)];
    const slope = add(mul(squared, 3 * CUBIC), LINEAR);
    const bend = mul(mul(x, square(slope)), tanh(mul(u, 0.5)));
    return [sigmoid(u), sigmoid(neg(u)), sub(add(mul(squared, 12 * CUBIC), 2 * LINEAR), bend)];
  }),
};
