// Reductions, and the ops that run along an axis.
import * as tf from '@tensorflow/tfjs-core';
import type {Tensor} from '@tensorflow/tfjs-core';

import {magnitude} from '../../ops/magnitude.js';
import {moveAxis} from '../../patches/layers/layer.js';
import {toUnitLength} from '../normalization.js';
import {axesIn, axisIn, check, mapAxes, product} from '../shapes.js';
import {asDtype} from './op.js';
import type {Op, Operand, Ops} from './op.js';

type Axes = number | number[] | undefined;
type Reduce = (x: Tensor, axes: number[]) => Tensor;

function reducedShape({shape}: Operand, axis: Axes, keepdims = false) {
  const axes = axesIn(axis, shape.length);
  return keepdims ? mapAxes(shape, axes, () => 1) : shape.filter((_, i) => !axes.includes(i));
}

function reduced(reduce: Reduce, x: Tensor, axis: Axes, keepdims?: boolean): Tensor {
  const y = reduce(x, axesIn(axis, x.rank));
  return tf.reshape(y, reducedShape(x, axis, keepdims) as number[]);
}

const reduction = (reduce: Reduce, dtype: Op['dtype'] = 'float32'): Op => ({
  parameters: '$x axis keepdims',
  dtype,
  shape: reducedShape,
  run: (x: Tensor, axis: Axes, keepdims?: boolean) => reduced(reduce, x, axis, keepdims),
});

/** Without an axis it finds a place among all the elements. */
const place = (find: (x: Tensor, axis: number) => Tensor): Op =>
  reduction(
    (x, axes) => (axes.length === 1 ? find(x, axes[0]) : find(tf.reshape(x, [-1]), 0)),
    'number',
  );

const cumulative = (scan: (x: Tensor, axis: number) => Tensor): Op => ({
  parameters: '$x axis dtype',
  dtype: 'number',
  shape: ({shape}: Operand, axis?: number) => (axis === undefined ? [product(shape)] : shape),
  run: (x: Tensor, axis?: number, dtype?: string) =>
    axis === undefined
      ? scan(tf.reshape(asDtype(x, dtype), [-1]), 0)
      : scan(asDtype(x, dtype), axisIn(axis, x.rank)),
});

const variance: Reduce = (x, axes) => tf.moments(x, axes).variance;

const NORMS: Record<string, Reduce | undefined> = {
  1: (x, axes) => tf.sum(magnitude(x), axes),
  2: (x, axes) => tf.sqrt(tf.sum(tf.square(x), axes)),
};

/** The order 1 or 2 of a vector. Over several axes, only the default order is that of a vector. */
function normOf(order: number | string | undefined, axisCount: number): Reduce {
  const isEuclidean = order === undefined || order === 'fro';
  const norm = isEuclidean ? NORMS[2] : axisCount === 1 && NORMS[order];
  check(typeof norm === 'function', `a norm of the order ${order} is not supported here`);
  return norm;
}

export const reductionOps: Ops = {
  Sum: reduction(tf.sum, 'number'),
  Prod: reduction(tf.prod, 'number'),
  Max: reduction(tf.max, 'number'),
  Amax: reduction(tf.max, 'number'),
  Min: reduction(tf.min, 'number'),
  Amin: reduction(tf.min, 'number'),
  Mean: reduction(tf.mean),
  Average: {
    parameters: '$x weights axis',
    dtype: 'float32',
    shape(x: Operand, weights: unknown, axis: Axes) {
      check(weights === undefined, 'the option weights is not supported');
      return reducedShape(x, axis);
    },
    run: (x: Tensor, _: unknown, axis: Axes) => reduced(tf.mean, x, axis),
  },
  Var: reduction(variance),
  Std: reduction((x, axes) => tf.sqrt(variance(x, axes))),
  Logsumexp: reduction(tf.logSumExp),
  All: reduction(tf.all, 'bool'),
  Any: reduction(tf.any, 'bool'),
  CountNonzero: reduction((x, axes) => tf.sum(tf.cast(x, 'int32'), axes), 'bool'),
  Argmax: place(tf.argMax),
  Argmin: place(tf.argMin),
  Cumsum: cumulative(tf.cumsum),
  Cumprod: cumulative(tf.cumprod),
  Sort: {
    parameters: '$x axis',
    dtype: 'number',
    shape({shape}: Operand, axis?: number) {
      check(axis !== undefined, 'Sort needs an axis');
      return shape;
    },
    run(x: Tensor, axis: number) {
      const {values} = tf.topk(moveAxis(x, axis, -1), x.shape.at(axis));
      return moveAxis(tf.reverse(values, -1), -1, axis);
    },
  },
  Norm: {
    parameters: '$x ord axis keepdims',
    dtype: 'float32',
    shape(x: Operand, order: number | undefined, axis: Axes, keepdims?: boolean) {
      normOf(order, axesIn(axis, x.shape.length).length);
      return reducedShape(x, axis, keepdims);
    },
    run: (x: Tensor, order: number | undefined, axis: Axes, keepdims?: boolean) =>
      reduced(normOf(order, axesIn(axis, x.rank).length), x, axis, keepdims),
  },
  Normalize: {
    parameters: '$x axis order epsilon',
    dtype: 'float32',
    shape({shape}: Operand, axis: Axes, order = 2) {
      if (order !== 2) normOf(order, axesIn(axis, shape.length).length);
      return shape;
    },
    run: (x: Tensor, axis: Axes, order = 2, epsilon = 1e-7) =>
      order === 2
        ? toUnitLength(x, axesIn(axis, x.rank), epsilon)
        : tf.div(x, tf.maximum(reduced(normOf(order, 1), x, axis, true), epsilon)),
  },
};
