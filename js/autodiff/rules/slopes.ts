// The slopes of the elementwise gradient kernels, in ops that are themselves differentiable. While
// a higher order is being recorded, dy times the slope takes the place of such a kernel.
import {
  add,
  backend_util,
  cos,
  cosh,
  div,
  exp,
  greater,
  lessEqual,
  log,
  logicalOr,
  minimum,
  mul,
  neg,
  notEqual,
  pow,
  reciprocal,
  rsqrt,
  scalar,
  sin,
  sinh,
  square,
  sub,
} from '@tensorflow/tfjs-core';
import type {Tensor} from '@tensorflow/tfjs-core';

import {kernel, reshaped} from '../rule.js';

/**
 * Takes what the gradient kernel reads after dy, and gives the factors of the slope. They multiply
 * dy one at a time, since their own product may leave the range of float32.
 */
type Slope = (...saved: Tensor[]) => Tensor[];

/** A product that is zero wherever a factor is, at every order, even if the other is not finite. */
export function multiplyOrZero(a: Tensor, b: Tensor): Tensor {
  return kernel('MultiplyOrZero', {a, b});
}

/** Unlike tf.where, it broadcasts without copying. */
export function select(condition: Tensor, t: Tensor, e: Tensor): Tensor {
  return kernel('Select', {condition, t, e});
}

/** Adds leading axes, since Select would read a condition of rank 1 as choosing rows. */
function withRankOf(other: Tensor, condition: Tensor): Tensor {
  const added = Math.max(other.rank - condition.rank, 0);
  return reshaped(condition, [...new Array<number>(added).fill(1), ...condition.shape]);
}

// It is factored, so that it keeps its digits near 1 and -1.
const oneMinusSquare = (x: Tensor): Tensor => multiplyOrZero(sub(1, x), add(1, x));
const onePlusSquare = (x: Tensor): Tensor => add(square(x), 1);
const overSquaredLength = (x: Tensor, a: Tensor, b: Tensor): Tensor =>
  kernel('RealDiv', {a: x, b: add(square(a), square(b))});

/** By the name of the gradient kernel. One that has a gradient rule of its own needs no slope. */
export const SLOPES: Partial<Record<string, Slope>> = {
  AcosGrad: (x) => [neg(rsqrt(oneMinusSquare(x)))],
  AcoshGrad: (x) => [rsqrt(multiplyOrZero(sub(x, 1), add(x, 1)))],
  AsinGrad: (x) => [rsqrt(oneMinusSquare(x))],
  AsinhGrad: (x) => [rsqrt(onePlusSquare(x))],
  AtanGrad: (x) => [reciprocal(onePlusSquare(x))],
  AtanhGrad: (x) => [reciprocal(oneMinusSquare(x))],
  CosGrad: (x) => [neg(sin(x))],
  CoshGrad: (x) => [sinh(x)],
  ErfGrad: (x) => [exp(neg(square(x))), scalar(2 / Math.sqrt(Math.PI))],
  ExpGrad: (y) => [y],
  Expm1Grad: (x) => [exp(x)],
  LogGrad: (x) => [reciprocal(x)],
  Log1pGrad: (x) => [reciprocal(add(x, 1))],
  LogSigmoidGrad: (x) => [kernel('Sigmoid', {x: neg(x)})],
  ReciprocalGrad: (y) => [neg(y), y],
  RsqrtGrad: (y) => [mul(y, -0.5), square(y)],
  SeluGrad(x) {
    const {SELU_SCALE, SELU_SCALEALPHA} = backend_util;
    return [select(greater(x, 0), scalar(SELU_SCALE), mul(exp(x), SELU_SCALEALPHA))];
  },
  SigmoidGrad: (y) => [y, sub(1, y)],
  SinGrad: (x) => [cos(x)],
  SinhGrad: (x) => [cosh(x)],
  SoftplusGrad: (x) => [kernel('Sigmoid', {x})],
  SqrtGrad: (y) => [div(0.5, y)],
  SquareGrad: (x) => [x, scalar(2)],
  TanGrad: (y) => [onePlusSquare(y)],
  TanhGrad: (y) => [oneMinusSquare(y)],

  Atan2GradA: (a, b) => [overSquaredLength(b, a, b)],
  Atan2GradB: (a, b) => [neg(overSquaredLength(a, a, b))],
  // At 0^0 the exponent is not lowered, which keeps the power finite.
  PowGradA: (a, b) => [b, pow(a, sub(b, logicalOr(notEqual(a, 0), notEqual(b, 0))))],
  // A base without a logarithm is replaced by 1, so it passes nothing to the exponent.
  PowGradB: (a, y) => [log(select(lessEqual(a, 0), scalar(1), a)), y],
  PreluGradAlpha: (x) => [minimum(x, 0)],
  PreluGradX: (x, alpha) => [select(withRankOf(alpha, greater(x, 0)), scalar(1), alpha)],
  RealDivGradA: (b) => [reciprocal(b)],
  RealDivGradB: (a, b) => [kernel('RealDiv', {a, b}), neg(reciprocal(b))],
  SquaredDifferenceGrad: (a, b) => [sub(a, b), scalar(2)],
};
