// The layers that treat each element on its own.
import * as tf from '@tensorflow/tfjs-core';

import {allOf} from './attention-call.js';
import {define} from './definition.js';
import * as option from './options.js';
import {broadcast, check, mapAxes, show, spatialAxes, toOneRank} from './shapes.js';

export const identity = define({
  className: 'Identity',
  options: {},
  keepsMask: true,
  call: (_, [x]) => x,
});

export const subtract = define({
  className: 'Subtract',
  options: {},
  inputs: [2, 2],
  outputMask: (_, masks) => allOf(masks.map((mask) => mask ?? undefined)),
  outputShape: (_, shapes) => broadcast(...toOneRank(shapes)),
  call(_, inputs) {
    const shapes = toOneRank(inputs.map(({shape}) => shape));
    return tf.sub(tf.reshape(inputs[0], shapes[0]), tf.reshape(inputs[1], shapes[1]));
  },
});

export const activityRegularization = define({
  className: 'ActivityRegularization',
  options: {l1: option.optional(option.notNegative, 0), l2: option.optional(option.notNegative, 0)},
  keepsMask: true,
  activityRegularizer: ({l1, l2}) => ({className: 'L1L2', config: {l1, l2}}),
  call: (_, [x]) => x,
});

/** It drops whole channels. */
export const spatialDropout = (rank: 2 | 3) =>
  define({
    className: `SpatialDropout${rank}D`,
    options: {
      rate: option.rate,
      dataFormat: option.dataFormat,
      seed: option.seed,
      // Keras 2 saves it, and never sets it.
      noiseShape: option.unsupported,
    },
    rank: rank + 2,
    keepsMask: true,
    call(layer, [x], {training, dropoutMask}) {
      if (!training || layer.rate === 0) return x;
      const shape = mapAxes(x.shape, spatialAxes(layer, rank), () => 1);
      return tf.mul(x, dropoutMask(shape, layer.rate));
    },
  });

const isRising = (list: number[]): boolean =>
  option.isListOf(list, Number.isFinite) && list.every((x, i) => i === 0 || x >= list[i - 1]);

export const discretization = define({
  className: 'Discretization',
  options: {
    binBoundaries: option.required<number[]>('a list of rising numbers', isRising),
    outputMode: option.oneOf('int', 'oneHot', 'multiHot', 'count'),
    sparse: option.oneOf(false),
    // Keras uses these two only to find the boundaries.
    numBins: option.ignored,
    epsilon: option.ignored,
  },
  outputShape({binBoundaries, outputMode}, [shape]) {
    if (outputMode === 'int') return shape;
    const isOneHot = outputMode === 'oneHot';
    check(isOneHot || shape.length === 2, `'${outputMode}' needs rows, but got ${show(shape)}`);
    const replacesLast = !isOneHot || (shape.length > 1 && shape.at(-1) === 1);
    return [...(replacesLast ? shape.slice(0, -1) : shape), binBoundaries.length + 1];
  },
  call({binBoundaries, outputMode}, [x]) {
    const values = tf.reshape(tf.cast(x, 'float32'), [-1]);
    const bins = tf.reshape(tf.upperBound(tf.tensor1d(binBoundaries), values), x.shape);
    if (outputMode === 'int') return bins;
    const all = tf.range(0, binBoundaries.length + 1, 1, 'int32');
    const rows = tf.cast(tf.equal(tf.expandDims(bins, -1), all), 'float32');
    if (outputMode === 'multiHot') return tf.max(rows, -2);
    return outputMode === 'count' || (x.rank > 1 && x.shape.at(-1) === 1) ? tf.sum(rows, -2) : rows;
  },
});

// The last three are parts of the models of keras.applications.

export const customScaleLayer = define({
  className: 'CustomScaleLayer',
  options: {scale: option.number},
  inputs: [2, 2],
  outputShape: (_, shapes) => broadcast(...shapes),
  call: ({scale}, [x, branch]) => tf.add(x, tf.mul(branch, scale)),
});

export const layerScale = define({
  className: 'LayerScale',
  options: {initValues: option.number, projectionDim: option.count},
  weights: ({initValues, projectionDim}) => ({gamma: {shape: [projectionDim], fill: initValues}}),
  outputShape: ({projectionDim}, [shape]) => broadcast(shape, [projectionDim]),
  call: (_, [x], {weights}) => tf.mul(x, weights.gamma),
});

/** It drops whole samples. */
export const stochasticDepth = define({
  className: 'StochasticDepth',
  options: {dropPathRate: option.rate, seed: option.seed},
  call({dropPathRate}, [x], {training, dropoutMask}) {
    const shape = x.shape.map((size, axis) => (axis === 0 ? size : 1));
    return training && dropPathRate > 0 ? tf.mul(x, dropoutMask(shape, dropPathRate)) : x;
  },
});
