// Rows for the elementwise functions of one tensor.
import {
  add,
  backend_util,
  cos,
  cosh,
  div,
  exp,
  greater,
  less,
  minimum,
  mul,
  neg,
  rsqrt,
  sigmoid,
  sin,
  sinh,
  square,
  sub,
} from '@tensorflow/tfjs-core';
import type {Tensor} from '@tensorflow/tfjs-core';

import {kernel, rule, sumTo, ZERO, zeros} from '../rule.js';
import type {Rule, Rules} from '../rule.js';

/** The fused gradient kernel again, in ops that are themselves differentiable. */
type Composed = (dy: Tensor, saved: Tensor) => Tensor;

/** The row of `name`, whose fused kernel is `name`Grad(dy, x). */
function fromInput(name: string, composed: Composed): Rules {
  const fused = `${name}Grad`;
  return {
    [name]: rule({
      savesInputs: ['x'],
      gradients: ({dy, saved: {x}, recording}) => ({
        x: () => (recording ? composed(dy, x) : kernel(fused, {dy, x})),
      }),
    }),
  };
}

/** The row of `name`, whose fused kernel is `name`Grad(dy, y). */
function fromOutput(name: string, composed: Composed): Rules {
  const fused = `${name}Grad`;
  return {
    [name]: rule({
      savesOutputs: true,
      gradients: ({dy, y, recording}) => ({
        x: () => (recording ? composed(dy, y) : kernel(fused, {dy, y})),
      }),
    }),
  };
}

/** The row of a fused kernel that multiplies dy by a step function of the inputs it saves. */
export function scalesDy(name: string, savesInputs: readonly string[]): Rule {
  return rule({
    savesInputs,
    gradients: ({dy, saved, shapes, attrs}) => ({
      dy: () => sumTo(kernel(name, {dy, ...saved}, attrs), shapes.dy),
    }),
  });
}

/** The rows of a piecewise linear function, and of the fused kernel that serves at every order. */
function piecewiseLinear(name: string): Rules {
  const fused = `${name}Grad`;
  return {
    [name]: rule({
      savesInputs: ['x'],
      gradients: ({dy, saved: {x}, attrs}) => ({x: () => kernel(fused, {dy, x}, attrs)}),
    }),
    [fused]: scalesDy(fused, ['x']),
  };
}

/** Unlike tf.where, it broadcasts without copying. */
export function select(condition: Tensor, t: Tensor, e: Tensor): Tensor {
  return kernel('Select', {condition, t, e});
}

// Factored, to keep its digits near 1 and -1.
const oneMinusSquare = (x: Tensor): Tensor => mul(sub(1, x), add(1, x));
const onePlusSquare = (x: Tensor): Tensor => add(square(x), 1);

export const unaryRules: Rules = {
  ...fromInput('Acos', (dy, x) => neg(mul(dy, rsqrt(oneMinusSquare(x))))),
  ...fromInput('Acosh', (dy, x) => mul(dy, rsqrt(mul(sub(x, 1), add(x, 1))))),
  ...fromInput('Asin', (dy, x) => mul(dy, rsqrt(oneMinusSquare(x)))),
  ...fromInput('Asinh', (dy, x) => mul(dy, rsqrt(onePlusSquare(x)))),
  ...fromInput('Atan', (dy, x) => div(dy, onePlusSquare(x))),
  ...fromInput('Atanh', (dy, x) => div(dy, oneMinusSquare(x))),
  ...fromInput('Cos', (dy, x) => neg(mul(dy, sin(x)))),
  ...fromInput('Cosh', (dy, x) => mul(dy, sinh(x))),
  ...fromInput('Erf', (dy, x) => mul(dy, mul(exp(neg(square(x))), 2 / Math.sqrt(Math.PI)))),
  ...fromInput('Expm1', (dy, x) => mul(dy, exp(x))),
  ...fromInput('Log1p', (dy, x) => div(dy, add(x, 1))),
  ...fromInput('Selu', (dy, x) => {
    const {SELU_SCALE, SELU_SCALEALPHA} = backend_util;
    // The minimum keeps the unused branch finite, or its zero gradient would turn into NaN.
    const below = mul(exp(minimum(x, 0)), SELU_SCALEALPHA);
    return select(greater(x, 0), mul(dy, SELU_SCALE), mul(dy, below));
  }),
  ...fromInput('Sin', (dy, x) => mul(dy, cos(x))),
  ...fromInput('Sinh', (dy, x) => mul(dy, cosh(x))),
  ...fromInput('Softplus', (dy, x) => mul(dy, sigmoid(kernel('Cast', {x}, {dtype: 'float32'})))),
  ...fromInput('Square', (dy, x) => mul(dy, mul(x, 2))),

  ...fromOutput('Reciprocal', (dy, y) => neg(mul(mul(dy, y), y))),
  ...fromOutput('Rsqrt', (dy, y) => mul(mul(mul(dy, -0.5), y), square(y))),
  ...fromOutput('Sigmoid', (dy, y) => mul(dy, mul(y, sub(1, y)))),
  ...fromOutput('Sqrt', (dy, y) => div(dy, mul(y, 2))),
  ...fromOutput('Tan', (dy, y) => mul(dy, onePlusSquare(y))),
  ...fromOutput('Tanh', (dy, y) => mul(dy, oneMinusSquare(y))),

  ...piecewiseLinear('Abs'),
  ...piecewiseLinear('ClipByValue'),
  ...piecewiseLinear('LeakyRelu'),
  ...piecewiseLinear('Relu'),
  ...piecewiseLinear('Relu6'),

  Elu: rule({savesOutputs: true, gradients: ({dy, y}) => ({x: () => kernel('EluGrad', {dy, y})})}),
  EluGrad: rule({
    savesInputs: ['dy', 'y'],
    gradients: ({dy, saved, shapes}) => ({
      dy: () => sumTo(kernel('EluGrad', {dy, y: saved.y}), shapes.dy),
      y: () => sumTo(mul(dy, select(less(saved.y, 0), saved.dy, zeros([]))), shapes.y),
    }),
  }),
  Exp: rule({
    savesOutputs: true,
    gradients: ({dy, y}) => ({x: () => kernel('Multiply', {a: dy, b: y})}),
  }),
  Log: rule({
    savesInputs: ['x'],
    gradients: ({dy, saved: {x}}) => ({x: () => kernel('RealDiv', {a: dy, b: x})}),
  }),
  Neg: rule({gradients: ({dy}) => ({x: () => kernel('Neg', {x: dy})})}),

  Ceil: ZERO,
  Floor: ZERO,
  IsFinite: ZERO,
  IsInf: ZERO,
  IsNan: ZERO,
  LogicalNot: ZERO,
  Round: ZERO,
  Sign: ZERO,
  Step: ZERO,
};
