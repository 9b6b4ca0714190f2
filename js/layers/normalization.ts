// The layers that normalise: by groups, by the root mean square, to unit length, or by fixed moments.
import * as tf from '@tensorflow/tfjs-core';

import {moveAxis} from '../patches/layers/layer.js';
import {define, weightOf} from './definition.js';
import * as option from './options.js';
import {
  axesIn,
  axisIn,
  check,
  indices,
  knownSize,
  mapAxes,
  product,
  shapeOfArray,
  show,
} from './shapes.js';
import type {Shape} from './shapes.js';

const sizesAlong = (shape: Shape, axes: number[]): number[] =>
  axesIn(axes, shape.length).map((axis) => knownSize(shape, axis));

export const groupNormalization = define({
  className: 'GroupNormalization',
  options: {
    groups: option.optional(
      option.required<number>('a positive integer or -1', (n) => n === -1 || option.isCount(n)),
      32,
    ),
    axis: option.optional(option.integer, -1),
    epsilon: option.optional(option.notNegative, 1e-3),
    center: option.flag(true),
    scale: option.flag(true),
    ...option.weightOptions('beta', 'zeros'),
    ...option.weightOptions('gamma', 'ones'),
  },
  keepsMask: true,
  weights(layer, [shape]) {
    const {groups, axis} = layer;
    check(axisIn(axis, shape.length) > 0, 'the axis cannot be that of the batch');
    const channels = knownSize(shape, axis);
    check(channels % groups === 0, `groups is ${groups}, but must divide ${channels} channels`);
    return {
      gamma: layer.scale && weightOf(layer, 'gamma', [channels]),
      beta: layer.center && weightOf(layer, 'beta', [channels]),
    };
  },
  call({groups, axis, epsilon}, [x], {nn, weights: {gamma, beta}}) {
    const count = groups === -1 ? x.shape.at(axis)! : groups;
    const channelsLast = moveAxis(tf.cast(x, 'float32'), axis, -1);
    return moveAxis(nn.groupNorm(channelsLast, count, gamma, beta, epsilon), -1, axis);
  },
});

export const rmsNormalization = define({
  className: 'RMSNormalization',
  options: {
    axis: option.optional(option.axes, -1),
    epsilon: option.optional(option.notNegative, 1e-6),
  },
  weights({axis}, [shape]) {
    const isTrailing = axesIn(axis, shape.length)[0] === shape.length - axis.length;
    check(isTrailing, `the option axis must name the last axes, but is ${show(axis)}`);
    return {scale: {shape: sizesAlong(shape, axis), fill: 1}};
  },
  call({epsilon}, [x], {nn, weights: {scale}}) {
    const rows = tf.reshape(tf.cast(x, 'float32'), [-1, scale.size]);
    return tf.reshape(nn.rmsNorm(rows, tf.reshape(scale, [-1]), epsilon), x.shape);
  },
});

/** Divides by the length along some axes, or by `epsilon` if that is larger. */
export function toUnitLength(x: tf.Tensor, axes: number[], epsilon: number): tf.Tensor {
  return tf.mul(x, tf.rsqrt(tf.maximum(tf.sum(tf.square(x), axes, true), epsilon ** 2)));
}

export const unitNormalization = define({
  className: 'UnitNormalization',
  options: {axis: option.optional(option.axes, -1)},
  keepsMask: true,
  outputShape: ({axis}, [shape]) => mapAxes(shape, axesIn(axis, shape.length), (size) => size),
  call: ({axis}, [x]) => toUnitLength(tf.cast(x, 'float32'), axis, 1e-12),
});

type Numbers = number | Numbers[];

const moment = option.optional(
  option.required<Numbers>('a number, or an array of numbers', (given) =>
    ([given] as unknown[]).flat(Infinity).every(Number.isFinite),
  ),
);

export const normalization = define({
  className: 'Normalization',
  options: {
    axis: {
      ...option.optional<number | number[], number[] | null>(option.axes, -1),
      takesNull: true,
    },
    mean: moment,
    variance: moment,
    invert: option.flag(false),
  },
  keepsMask: true,
  checkOptions: ({mean, variance}) =>
    check((mean === null) === (variance === null), 'give both mean and variance, or neither'),
  weights({axis, mean, variance}, [input]) {
    const shape = sizesAlong(input, axis ?? []);
    for (const given of mean === null ? [] : [mean, variance]) {
      const sizes = shapeOfArray(given);
      const fits = sizes.every((n, i) => n === 1 || n === shape.at(i - sizes.length));
      const isOneNumber = product(sizes) === 1;
      check(
        isOneNumber || (fits && sizes.length <= shape.length),
        `mean and variance must fit the shape ${show(shape)}, but have ${show(sizes)}`,
      );
    }
    const isAdapted = mean === null;
    return {
      mean: isAdapted && {shape, trainable: false},
      variance: isAdapted && {shape, fill: 1, trainable: false},
      count: isAdapted && {shape: [], dtype: 'int32', trainable: false},
    };
  },
  call(layer, [x], {weights}) {
    const axes = axesIn(layer.axis ?? [], x.rank);
    const ones = x.shape.map(() => 1);
    const [mean, variance] = (['mean', 'variance'] as const).map((name) => {
      const values = weights[name] ?? tf.tensor(layer[name] as number[]);
      const sizeAt = (i: number) => values.shape.at(i - axes.length) ?? 1;
      return tf.reshape(
        values,
        mapAxes(ones, axes, (_, i) => sizeAt(i)),
      );
    });
    const deviation = tf.maximum(tf.sqrt(variance), 1e-7);
    return layer.invert ? tf.add(tf.mul(x, deviation), mean) : tf.div(tf.sub(x, mean), deviation);
  },
  adapt({axis, mean}, samples) {
    check(mean === null, 'it cannot adapt, since mean and variance were given');
    const kept = axesIn(axis ?? [], samples.rank);
    const others = indices(samples.rank).filter((each) => !kept.includes(each));
    return tf.moments(samples, others);
  },
});
