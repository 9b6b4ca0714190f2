// Global pooling in three dimensions, and pooling to a given size.
import * as tf from '@tensorflow/tfjs-core';

import {withSize} from '../patches/layers/layer.js';
import {define} from './definition.js';
import * as option from './options.js';
import {indices, mapAxes, spatialAxes} from './shapes.js';

type Kind = 'Average' | 'Max';

const reduce = (kind: Kind, x: tf.Tensor, axes: number | number[], keepdims = false): tf.Tensor =>
  kind === 'Max' ? tf.max(x, axes, keepdims) : tf.mean(x, axes, keepdims);

export const globalPooling3d = (kind: Kind) =>
  define({
    className: `Global${kind}Pooling3D`,
    options: {dataFormat: option.dataFormat, keepdims: option.flag(false)},
    rank: 5,
    outputShape(layer, [shape]) {
      const axes = spatialAxes(layer, 3);
      if (layer.keepdims) return mapAxes(shape, axes, () => 1);
      return shape.filter((_, axis) => !axes.includes(axis));
    },
    call: (layer, [x]) => reduce(kind, x, spatialAxes(layer, 3), layer.keepdims),
  });

/** Each of `count` windows takes every element that its share of the axis touches. */
function poolAxis(kind: Kind, x: tf.Tensor, axis: number, count: number): tf.Tensor {
  const size = x.shape[axis];
  if (size % count === 0) {
    const shape = x.shape.flatMap((n, i) => (i === axis ? [count, size / count] : n));
    return reduce(kind, tf.reshape(x, shape), axis + 1);
  }
  const origin = x.shape.map(() => 0);
  const windows = indices(count).map((i) => {
    const [start, end] = [Math.floor((i * size) / count), Math.ceil(((i + 1) * size) / count)];
    return tf.slice(x, withSize(origin, axis, start), withSize(x.shape, axis, end - start));
  });
  const pooled = windows.map((window) => reduce(kind, window, axis, true));
  return tf.concat(pooled, axis);
}

export const adaptivePooling = (kind: Kind, rank: 1 | 2 | 3) =>
  define({
    className: `Adaptive${kind}Pooling${rank}D`,
    options: {outputSize: option.sizes(rank), dataFormat: option.dataFormat},
    rank: rank + 2,
    outputShape: (layer, [shape]) =>
      mapAxes(shape, spatialAxes(layer, rank), (_, i) => layer.outputSize[i]),
    call: (layer, [x]) =>
      spatialAxes(layer, rank).reduce(
        (y, axis, i) => poolAxis(kind, y, axis, layer.outputSize[i]),
        x,
      ),
  });
