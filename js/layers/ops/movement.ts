// The ops that reshape, reorder, join, split and pad.
import * as tf from '@tensorflow/tfjs-core';
import type {Tensor} from '@tensorflow/tfjs-core';

import {withSize} from '../../patches/layers/layer.js';
import {isCount} from '../options.js';
import {
  areCompatible,
  axesIn,
  axisIn,
  broadcast,
  check,
  indices,
  knownSize,
  mapSize,
  product,
  show,
} from '../shapes.js';
import type {Shape} from '../shapes.js';
import type {Op, Operand, Ops} from './op.js';

type Numbers = number | number[];

/** An op that only gives its tensor another shape. */
const view = (parameters: string, shape: (x: Operand, ...rest: never[]) => Shape): Op => ({
  parameters,
  shape,
  run: (x: Tensor, ...rest: never[]) => tf.reshape(x, shape(x, ...rest) as number[]),
});

const permutation = (
  parameters: string,
  orderOf: (rank: number, ...rest: never[]) => number[],
): Op => ({
  parameters,
  shape({shape}: Operand, ...rest: never[]) {
    const order = orderOf(shape.length, ...rest);
    check(axesIn(order, shape.length).length === shape.length, `${show(order)} lacks an axis`);
    return order.map((axis) => shape[axis]);
  },
  run: (x: Tensor, ...rest: never[]) => tf.transpose(x, orderOf(x.rank, ...rest)),
});

/** A size of -1 or null takes what the others leave. */
function reshaped({shape}: Operand, wanted: Numbers): Shape {
  const sizes = [wanted].flat().map((size) => size ?? -1);
  const [total, given] = [product(shape), product(sizes.filter((size) => size !== -1))];
  const free = sizes.filter((size) => size === -1).length;
  const fits = total === null || (free ? total % given === 0 : total === given);
  check(free < 2 && fits, `the shape ${show(shape)} cannot become ${show(sizes)}`);
  return sizes.map((size) => (size === -1 ? mapSize(total, (n) => n / given) : size));
}

function expanded({shape}: Operand, axis: Numbers): Shape {
  const rank = shape.length + [axis].flat().length;
  const [added, rest] = [axesIn(axis, rank), [...shape]];
  return indices(rank).map((i) => (added.includes(i) ? 1 : (rest.shift() ?? null)));
}

function squeezed({shape}: Operand, axis?: Numbers): Shape {
  if (axis === undefined) return shape.filter((size) => size !== 1);
  const axes = axesIn(axis, shape.length);
  const isOne = axes.every((i) => (shape[i] ?? 1) === 1);
  check(isOne, `the axes ${show(axes)} of ${show(shape)} must have the size 1`);
  return shape.filter((_, i) => !axes.includes(i));
}

function movedAxes(rank: number, source: Numbers, destination: Numbers): number[] {
  const [from, to] = [source, destination].map((axes) => [axes].flat().map((i) => axisIn(i, rank)));
  const rest = indices(rank).filter((axis) => !from.includes(axis));
  return indices(rank).map((axis) => (to.includes(axis) ? from[to.indexOf(axis)] : rest.shift()!));
}

/** The shape that all the tensors have, apart from one axis. */
function commonShape(xs: Operand[], except?: number): Shape {
  const shapes = xs.map(({shape}) => (except === undefined ? shape : withSize(shape, except, 0)));
  const agree = shapes.every((shape) => areCompatible(shape, shapes[0]));
  check(agree, `the shapes ${xs.map(({shape}) => show(shape)).join(' and ')} cannot be joined`);
  return shapes[0].map((_, i) => shapes.find((shape) => shape[i] !== null)?.[i] ?? null);
}

function joinedShape(xs: Operand[], axis = 0): Shape {
  const sizes = xs.map(({shape}) => shape[axisIn(axis, shape.length)]);
  const total = sizes.includes(null) ? null : sizes.reduce((a, b) => a! + b!);
  return withSize(commonShape(xs, axis), axis, total);
}

/** Each part is an output of the layer, so a damaged file must not ask for millions. */
const MOST_PARTS = 10_000;

function partNumbers(count: number): number[] {
  check(count <= MOST_PARTS, `it can make at most ${MOST_PARTS} parts, and not ${count}`);
  return indices(count);
}

/** The lengths of equal parts, or of the parts between some places. */
function partsOf({shape}: Operand, sections: Numbers, axis = 0): Shape {
  const size = shape[axisIn(axis, shape.length)];
  if (typeof sections === 'number') {
    const divides = isCount(sections) && (size ?? 0) % sections === 0;
    check(divides, `an axis of the size ${size} has no ${sections} equal parts`);
    return partNumbers(sections).map(() => mapSize(size, (n) => n / sections));
  }
  const places = [0, ...sections, Infinity].map((at) =>
    mapSize(size, (n) => (at < 0 ? Math.max(at + n, 0) : Math.min(at, n))),
  );
  const lengths = places.slice(1).map((end, i) => mapSize(end, (n) => n - places[i]!));
  check(!lengths.some((length) => length! < 0), `the places ${show(sections)} must rise`);
  return lengths;
}

/** Repeats each element along an axis. */
export function repeat(x: Tensor, times: number, axis: number): Tensor {
  const folded = [product(x.shape.slice(0, axis + 1)), 1, product(x.shape.slice(axis + 1))];
  const copies = tf.tile(tf.reshape(x, folded), [1, times, 1]);
  return tf.reshape(copies, withSize(x.shape, axis, x.shape[axis] * times));
}

/** Both get the longer one's length, by ones at the front. */
function alignedWithRepeats<T extends Shape>(shape: T, repeats: Numbers): [T, number[]] {
  const lists = [shape, [repeats].flat()];
  const rank = Math.max(...lists.map(({length}) => length));
  const filled = lists.map((list) => [...Array<number>(rank - list.length).fill(1), ...list]);
  return filled as [T, number[]];
}

function roll(x: Tensor, shift: number, axis: number): Tensor {
  const size = x.shape[axis];
  const moved = ((shift % size) + size) % size;
  if (!moved) return x;
  const [front, back] = tf.split(x, [size - moved, moved], axis);
  return tf.concat([back, front], axis);
}

/** The margins before and after each axis. One number or one pair stands for all. */
function marginsOf(given: Numbers | Numbers[], rank: number): [number, number][] {
  const isOnePair = [given].flat().every((item) => typeof item === 'number');
  const pairs = (isOnePair ? [given] : given) as Numbers[];
  check(pairs.length === 1 || pairs.length === rank, `pad_width does not fit rank ${rank}`);
  return indices(rank).map((axis) => {
    const [before, after = before] = [pairs[axis] ?? pairs[0]].flat();
    return [before, after];
  });
}

export const movementOps: Ops = {
  Reshape: view('$x newshape', reshaped),
  Ravel: view('$x', ({shape}) => [product(shape)]),
  ExpandDims: view('$x axis', expanded),
  Squeeze: view('$x axis', squeezed),
  Transpose: permutation(
    '$x axes',
    (rank, axes?: number[]) => axes?.map((axis) => axisIn(axis, rank)) ?? indices(rank).reverse(),
  ),
  Swapaxes: permutation('$x axis1 axis2', (rank, a: number, b: number) =>
    movedAxes(rank, [a, b], [b, a]),
  ),
  Moveaxis: permutation('$x source destination', movedAxes),
  BroadcastTo: {
    parameters: '$x shape',
    shape: (x: Operand, shape: Shape) =>
      broadcast(
        x.shape,
        shape.map((size) => size ?? null),
      ),
    run: (x: Tensor, shape: Shape) =>
      tf.broadcastTo(
        x,
        shape.map((size, i) => size ?? x.shape.at(i - shape.length)!),
      ),
  },
  Concatenate: {
    parameters: '$xs axis',
    dtype: 'common',
    shape: joinedShape,
    run: (xs: Tensor[], axis = 0) => tf.concat(xs, axisIn(axis, xs[0].rank)),
  },
  Stack: {
    parameters: '$x axis',
    dtype: 'common',
    shape: (xs: Operand[], axis = 0) =>
      withSize(expanded({shape: commonShape(xs)}, axis), axis, xs.length),
    run: (xs: Tensor[], axis = 0) => tf.stack(xs, axisIn(axis, xs[0].rank + 1)),
  },
  Split: {
    parameters: '$x indices_or_sections axis',
    shape: (x: Operand, sections: Numbers, axis = 0) =>
      partsOf(x, sections, axis).map((length) => withSize(x.shape, axis, length)),
    run: (x: Tensor, sections: Numbers, axis = 0) =>
      tf.split(x, partsOf(x, sections, axis) as number[], axisIn(axis, x.rank)),
  },
  Unstack: {
    parameters: '$x num axis',
    shape: ({shape}: Operand, count?: number, axis = 0) =>
      partNumbers(count ?? knownSize(shape, axis)).map(() =>
        shape.filter((_, i) => i !== axisIn(axis, shape.length)),
      ),
    run: (x: Tensor, _: unknown, axis = 0) => tf.unstack(x, axisIn(axis, x.rank)),
  },
  Flip: {
    parameters: '$x axis',
    shape: ({shape}: Operand) => shape,
    run: (x: Tensor, axis?: Numbers) => tf.reverse(x, axesIn(axis, x.rank)),
  },
  Roll: {
    parameters: '$x shift axis',
    shape: ({shape}: Operand) => shape,
    run(x: Tensor, shift: Numbers, axis?: Numbers) {
      if (axis === undefined) {
        const total = [shift].flat().reduce((sum, each) => sum + each);
        return tf.reshape(roll(tf.reshape(x, [-1]), total, 0), x.shape);
      }
      const [shifts, axes] = [[shift].flat(), [axis].flat()];
      return indices(Math.max(shifts.length, axes.length)).reduce(
        (y, i) => roll(y, shifts[i] ?? shifts[0], axisIn(axes[i] ?? axes[0], x.rank)),
        x,
      );
    },
  },
  Repeat: {
    parameters: '$x repeats axis',
    shape({shape}: Operand, times: number, axis?: number) {
      check(isCount(times), 'repeats must be one positive integer');
      const [sizes, at] = axis === undefined ? [[product(shape)], 0] : [shape, axis];
      return withSize(sizes, at, product([sizes[axisIn(at, sizes.length)], times]));
    },
    run: (x: Tensor, times: number, axis?: number) =>
      axis === undefined
        ? repeat(tf.reshape(x, [-1]), times, 0)
        : repeat(x, times, axisIn(axis, x.rank)),
  },
  Tile: {
    parameters: '$x repeats',
    shape(x: Operand, repeats: Numbers) {
      const [shape, times] = alignedWithRepeats(x.shape, repeats);
      return shape.map((size, i) => product([size, times[i]]));
    },
    run(x: Tensor, repeats: Numbers) {
      const [shape, times] = alignedWithRepeats(x.shape, repeats);
      return tf.tile(tf.reshape(x, shape), times);
    },
  },
  Pad: {
    parameters: '$x constant_values pad_width mode',
    shape({shape}: Operand, value: unknown, width: Numbers, mode = 'constant') {
      check(/^(constant|reflect|symmetric)$/.test(mode), `the mode ${mode} is not supported`);
      check(!Array.isArray(value), 'constant_values must be one number');
      const margins = marginsOf(width, shape.length);
      return shape.map((size, i) => mapSize(size, (n) => n + margins[i][0] + margins[i][1]));
    },
    run: (x: Tensor, value = 0, width: Numbers, mode = 'constant') =>
      mode === 'constant'
        ? tf.pad(x, marginsOf(width, x.rank), value)
        : tf.mirrorPad(x, marginsOf(width, x.rank), mode as 'reflect'),
  },
};
