// The ops that pick elements: Python's `x[…]`, take, and the like.
import * as tf from '@tensorflow/tfjs-core';
import type {Tensor} from '@tensorflow/tfjs-core';

import {moveAxis, moved, withSize} from '../../patches/layers/layer.js';
import {axisIn, check, indices, mapSize, show} from '../shapes.js';
import type {Shape} from '../shapes.js';
import {ELLIPSIS, Slice} from './arguments.js';
import {asDtype} from './op.js';
import type {Op, Operand, Ops} from './op.js';

/** Undefined stands for Python's None, which adds an axis. */
type Key = number | Slice | typeof ELLIPSIS | undefined;

/** The first index and the number of indices that a slice takes from an axis. */
function rangeOf({start, stop, step}: Slice, size: number): {first: number; length: number} {
  const [low, high] = step > 0 ? [0, size] : [-1, size - 1];
  const clamp = (at: number): number => Math.min(Math.max(at < 0 ? at + size : at, low), high);
  const first = start === undefined ? (step > 0 ? low : high) : clamp(start);
  const end = stop === undefined ? (step > 0 ? high : low) : clamp(stop);
  return {first, length: Math.max(Math.ceil((end - first) / step), 0)};
}

/** The slice of each axis, and the shape of the result. */
function selection({shape}: Operand, given: Key | Key[]): {slices: Slice[]; shape: Shape} {
  const keys = Array.isArray(given) ? [...given] : [given];
  if (!keys.includes(ELLIPSIS)) keys.push(ELLIPSIS);
  const missing = shape.length + 1 - keys.filter((key) => key !== undefined).length;
  check(missing >= 0, `there are too many indices for the shape ${show(shape)}`);
  keys.splice(keys.indexOf(ELLIPSIS), 1, ...indices(missing).map(() => new Slice()));

  const result = {slices: [] as Slice[], shape: [] as Shape};
  for (const key of keys) {
    const size = shape[result.slices.length];
    if (key === undefined) {
      result.shape.push(1);
    } else if (key instanceof Slice) {
      check(Number.isInteger(key.step) && key.step !== 0, `a slice cannot step by ${key.step}`);
      result.slices.push(key);
      result.shape.push(mapSize(size, (n) => rangeOf(key, n).length));
    } else {
      check(typeof key === 'number', 'an index must be an integer, a slice, None or one ellipsis');
      check(size === null || (key >= -size && key < size), `the index ${key} is past ${size}`);
      result.slices.push(new Slice(key, key + 1 || undefined));
    }
  }
  return result;
}

function getItem(x: Tensor, key: Key | Key[]): Tensor {
  const {slices, shape} = selection(x, key);
  const ranges = slices.map((slice, axis) => ({...rangeOf(slice, x.shape[axis]), ...slice}));
  if (shape.includes(0)) return tf.zeros(shape as number[], x.dtype);
  // One slice takes the axes that step by 1, and a gather takes each of the others.
  const block = tf.slice(
    x,
    ranges.map(({first, step}) => (step === 1 ? first : 0)),
    ranges.map(({length, step}) => (step === 1 ? length : -1)),
  );
  const picked = ranges.reduce((y, {first, length, step}, axis) => {
    if (step === 1) return y;
    const places = indices(length).map((i) => first + i * step);
    return tf.gather(y, tf.tensor1d(places, 'int32'), axis);
  }, block);
  return tf.reshape(picked, shape as number[]);
}

function take(x: Tensor, given: Tensor, axis?: number): Tensor {
  if (axis === undefined) return take(tf.reshape(x, [-1]), given, 0);
  const places = tf.cast(given, 'int32');
  const size = tf.scalar(x.shape[axisIn(axis, x.rank)], 'int32');
  const fromStart = tf.where(tf.less(places, 0), tf.add(places, size), places);
  return tf.gather(x, fromStart, axisIn(axis, x.rank));
}

/** Keeps the elements of each matrix whose column less their row passes a comparison with `k`. */
const triangle = (compare: typeof tf.less): Op => ({
  parameters: '$x k',
  shape: ({shape}: Operand) => shape,
  run(x: Tensor, k = 0) {
    const [rows, columns] = x.shape.slice(-2).map((size) => tf.range(0, size));
    return tf.where(compare(tf.sub(columns, tf.expandDims(rows, 1)), k), x, tf.zerosLike(x));
  },
});

export const indexingOps: Ops = {
  GetItem: {
    parameters: '$x key',
    shape: (x: Operand, key: Key | Key[]) => selection(x, key).shape,
    run: getItem,
  },
  Take: {
    parameters: '$x $indices axis',
    shape: ({shape}: Operand, places: Operand, axis?: number) =>
      axis === undefined
        ? places.shape
        : shape.flatMap((size, i) => (i === axisIn(axis, shape.length) ? places.shape : size)),
    run: take,
  },
  OneHot: {
    parameters: '$x num_classes axis dtype sparse',
    shape({shape}: Operand, classes: number, axis = -1, _: unknown, sparse?: boolean) {
      check(!sparse, 'the option sparse is not supported');
      return moved([...shape, classes], -1, axisIn(axis, shape.length + 1));
    },
    run(x: Tensor, classes: number, axis = -1, dtype = 'float32') {
      const rows = tf.equal(tf.expandDims(tf.cast(x, 'int32'), -1), tf.range(0, classes));
      return asDtype(moveAxis(rows, -1, axis), dtype);
    },
  },
  TopK: {
    parameters: '$x k sorted',
    shape: ({shape}: Operand, k: number) => [0, 1].map(() => withSize(shape, -1, k)),
    run: (x: Tensor, k: number) => Object.values(tf.topk(x, k)),
  },
  Tril: triangle(tf.lessEqual),
  Triu: triangle(tf.greaterEqual),
};
