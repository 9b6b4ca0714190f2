// Reductions and scans. No product's gradient divides by a factor, so all are right at zeros.
import {add, equal, mul} from '@tensorflow/tfjs-core';
import type {Tensor} from '@tensorflow/tfjs-core';

import {kernel, rule, sumTo, ZERO, zeros} from '../rule.js';
import type {Rules} from '../rule.js';
import {select} from './slopes.js';

type Axes = number | ArrayLike<number> | null;

interface Scan {
  axis?: number;
  exclusive?: boolean;
  reverse?: boolean;
}

/** Repeats each output of a reduction over the elements of x that went into it. */
const spread = (dy: Tensor, {shape}: Tensor, axis?: Axes): Tensor =>
  kernel('SumGrad', {dy}, {axis, shape});

/** A linear reduction and its adjoint kernel: each is the gradient of the other. */
const withAdjoint = (name: string): Rules => ({
  [name]: rule<{axis?: Axes}>({
    gradients: ({dy, shapes, attrs: {axis}}) => ({
      x: () => kernel(`${name}Grad`, {dy}, {axis, shape: shapes.x}),
    }),
  }),
  [`${name}Grad`]: rule<{axis?: Axes}>({
    gradients: ({dy: x, shapes, attrs: {axis}}) => ({
      dy: () => kernel(name, {x}, {axis, keepDims: shapes.dy.length === x.rank}),
    }),
  }),
});

/** The elements of a tie share the gradient evenly. */
const extremum = rule<{axis?: Axes; reductionIndices?: Axes}>({
  savesInputs: ['x'],
  savesOutputs: true,
  gradients: ({dy, y, saved: {x}, attrs, recording}) => ({
    x() {
      const axis = attrs.reductionIndices ?? attrs.axis;
      if (!recording) return kernel('ExtremumGrad', {dy, x, y}, {axis});
      const isAttained = equal(x, spread(y, x, axis));
      const ties = kernel('Sum', {x: isAttained}, {axis, keepDims: dy.rank === x.rank});
      const share = kernel('RealDiv', {a: dy, b: ties});
      return select(isAttained, spread(share, x, axis), zeros([]));
    },
  }),
});

/** For each element, the product of those before it along the axis. */
const earlierFactors = (x: Tensor, axis?: number, reverse?: boolean): Tensor =>
  kernel('Cumprod', {x}, {axis, exclusive: true, reverse});

/** Prod's gradient in differentiable kernels, by the chain rule over one axis after another. */
function timesOtherFactors(dy: Tensor, x: Tensor, axes?: Axes): Tensor {
  const list = typeof axes === 'number' ? [axes] : Array.from(axes ?? x.shape.map((_, i) => i));
  let dx = spread(dy, x, list);
  // A repeated axis has length 1 by its second turn, and so no other factors.
  for (const axis of list) {
    dx = mul(dx, mul(earlierFactors(x, axis), earlierFactors(x, axis, true)));
    x = kernel('Prod', {x}, {axis, keepDims: true});
  }
  return dx;
}

/** The adjoint of LinearRecurrence in b. */
const recurBack = (a: Tensor, b: Tensor, {axis, reverse}: Scan): Tensor =>
  kernel('LinearRecurrence', {a, b}, {axis, reverse: !reverse});

export const reductionRules: Rules = {
  ...withAdjoint('Mean'),
  ...withAdjoint('Sum'),
  All: ZERO,
  Any: ZERO,
  ArgMax: ZERO,
  ArgMin: ZERO,
  BroadcastTo: rule({gradients: ({dy, shapes}) => ({x: () => sumTo(dy, shapes.x)})}),
  Cumprod: rule<Scan>({
    savesInputs: ['x'],
    gradients: ({dy, saved: {x}, attrs, recording}) => ({
      x() {
        if (!recording) return kernel('CumprodGrad', {dy, x}, attrs);
        const weights = attrs.exclusive
          ? recurBack(x, dy, attrs)
          : add(dy, recurBack(x, mul(dy, x), attrs));
        return mul(weights, earlierFactors(x, attrs.axis, attrs.reverse));
      },
    }),
  }),
  Cumsum: rule<Scan>({
    gradients: ({dy, attrs}) => ({
      x: () => kernel('Cumsum', {x: dy}, {...attrs, reverse: !attrs.reverse}),
    }),
  }),
  LinearRecurrence: rule<Scan>({
    savesInputs: ['a'],
    savesOutputs: true,
    gradients: ({dy, y, saved: {a}, attrs}) => ({
      a: () => mul(y, recurBack(a, dy, attrs)),
      b: () => recurBack(a, dy, attrs),
    }),
  }),
  Max: extremum,
  Min: extremum,
  Multinomial: ZERO,
  Prod: rule<{axis?: Axes}>({
    savesInputs: ['x'],
    gradients: ({dy, saved: {x}, attrs: {axis}, recording}) => ({
      x: () => (recording ? timesOtherFactors(dy, x, axis) : kernel('ProdGrad', {dy, x}, {axis})),
    }),
  }),
  TopK: rule({
    savesOutputs: true,
    gradients: ({dy, ys, shapes}) => ({
      x: () => kernel('TopKGrad', {dy, indices: ys[1]}, {length: shapes.x.at(-1)}),
    }),
  }),
  TopKGrad: rule({
    savesInputs: ['indices'],
    gradients: ({dy: x, saved: {indices}}) => ({
      dy: () => kernel('GatherV2', {x, indices}, {axis: x.rank - 1, batchDims: x.rank - 1}),
    }),
  }),
};
