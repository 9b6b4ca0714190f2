// Rows for the elementwise functions of several tensors, which broadcast.
import {
  add,
  div,
  greater,
  lessEqual,
  logicalOr,
  mul,
  neg,
  notEqual,
  pow,
  scalar,
  square,
  sub,
} from '@tensorflow/tfjs-core';
import type {Tensor} from '@tensorflow/tfjs-core';

import {kernel, rule, sumTo, ZERO, zeros} from '../rule.js';
import type {Backward, Rule, Rules} from '../rule.js';
import {scalesDy, select} from './unary.js';

/** One input's gradient in the output's shape. */
type Slope = (dy: Tensor, a: Tensor, b: Tensor, backward: Backward<object>) => Tensor;

/** A row that saves a and b, and sums each gradient over the axes that were broadcast. */
function broadcasting(byA: Slope, byB: Slope, savesOutputs = false): Rule {
  return rule({
    savesInputs: ['a', 'b'],
    savesOutputs,
    gradients(backward) {
      const {a, b} = backward.saved;
      return {
        a: () => sumTo(byA(backward.dy, a, b, backward), a.shape),
        b: () => sumTo(byB(backward.dy, a, b, backward), b.shape),
      };
    },
  });
}

/** The kernel `name`(dy, a, b). If it has no row, `composed` stands in at higher orders. */
function fused(name: string, composed?: Slope): Slope {
  return (dy, a, b, backward) =>
    composed && backward.recording ? composed(dy, a, b, backward) : kernel(name, {dy, a, b});
}

function swapped(slope: Slope): Slope {
  return (dy, a, b, backward) => slope(dy, b, a, backward);
}

const timesB: Slope = (dy, _, b) => kernel('Multiply', {a: dy, b});
const squaredDifferenceByA = fused('SquaredDifferenceGrad', (dy, a, b) =>
  mul(dy, mul(sub(a, b), 2)),
);
const overSquaredLength = (x: Tensor, a: Tensor, b: Tensor): Tensor =>
  div(x, add(square(a), square(b)));

const powByBase = fused('PowGradA', (dy, a, b) => {
  // The exponent is not lowered at 0^0, where b a^(b - 1) would be 0 times infinity.
  const lowered = sub(b, logicalOr(notEqual(a, 0), notEqual(b, 0)));
  return mul(dy, mul(b, pow(a, lowered)));
});

const powByExponent: Slope = (dy, a, _, {y, recording}) => {
  if (!recording) return kernel('PowGradB', {dy, a, y});
  // Both factors are masked, so that no NaN or infinity meets a zero at the next order.
  const noLogarithm = lessEqual(a, 0);
  const logarithm = kernel('Log', {x: select(noLogarithm, scalar(1), a)});
  return mul(dy, mul(select(broadcastLike(noLogarithm, y), zeros([]), y), logarithm));
};

/** Select would read a condition of rank 1 as choosing rows. */
function broadcastLike(condition: Tensor, x: Tensor): Tensor {
  const shape = [...new Array<number>(x.rank - condition.rank).fill(1), ...condition.shape];
  return kernel('Reshape', {x: condition}, {shape});
}

export const binaryRules: Rules = {
  Add: rule({
    gradients: ({dy, shapes}) => ({a: () => sumTo(dy, shapes.a), b: () => sumTo(dy, shapes.b)}),
  }),
  AddN: rule({
    gradients: ({dy, shapes}) => Object.fromEntries(Object.keys(shapes).map((i) => [i, () => dy])),
  }),
  Sub: rule({
    gradients: ({dy, shapes}) => ({
      a: () => sumTo(dy, shapes.a),
      b: () => kernel('Neg', {x: sumTo(dy, shapes.b)}),
    }),
  }),
  Multiply: broadcasting(timesB, swapped(timesB)),
  RealDiv: broadcasting(
    (dy, _, b) => kernel('RealDiv', {a: dy, b}),
    fused('RealDivGradB', (dy, a, b) => neg(div(mul(dy, kernel('RealDiv', {a, b})), b))),
  ),
  SquaredDifference: broadcasting(squaredDifferenceByA, swapped(squaredDifferenceByA)),
  Pow: broadcasting(powByBase, powByExponent, true),
  Atan2: broadcasting(
    fused('Atan2GradA', (dy, a, b) => overSquaredLength(mul(dy, b), a, b)),
    fused('Atan2GradB', (dy, a, b) => neg(overSquaredLength(mul(dy, a), a, b))),
  ),

  Mod: broadcasting((dy) => dy, fused('ModGradB')),
  ModGradB: scalesDy('ModGradB', ['a', 'b']),

  // A tie goes to a.
  Maximum: broadcasting(fused('MaximumGradA'), fused('MaximumGradB')),
  Minimum: broadcasting(swapped(fused('MaximumGradA')), swapped(fused('MaximumGradB'))),
  MaximumGradA: scalesDy('MaximumGradA', ['a', 'b']),
  MaximumGradB: scalesDy('MaximumGradB', ['a', 'b']),

  Prelu: rule({
    savesInputs: ['x', 'alpha'],
    gradients({dy, saved: {x, alpha}, recording}) {
      const byX = (): Tensor =>
        recording
          ? select(broadcastLike(greater(x, 0), dy), dy, mul(dy, alpha))
          : kernel('PreluGradX', {dy, x, alpha});
      const byAlpha = (): Tensor =>
        recording
          ? mul(dy, kernel('Minimum', {a: x, b: zeros([])}))
          : kernel('PreluGradAlpha', {dy, x});
      return {x: () => sumTo(byX(), x.shape), alpha: () => sumTo(byAlpha(), alpha.shape)};
    },
  }),

  Select: rule({
    savesInputs: ['condition'],
    gradients: ({dy, saved: {condition}, shapes}) => ({
      t: () => sumTo(select(condition, dy, zeros([])), shapes.t),
      e: () => sumTo(select(condition, zeros([]), dy), shapes.e),
    }),
  }),

  BitwiseAnd: ZERO,
  Equal: ZERO,
  FloorDiv: ZERO,
  Greater: ZERO,
  GreaterEqual: ZERO,
  Less: ZERO,
  LessEqual: ZERO,
  LogicalAnd: ZERO,
  LogicalOr: ZERO,
  LogicalXor: ZERO,
  NotEqual: ZERO,
};
