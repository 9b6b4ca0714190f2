// What the references for gathers, scatters and segments share.
import {array, build, filled, indexAt, range, sizeOf} from './arrays.mjs';

export const SUMMABLE = ['float32', 'float32', 'float32', 'int32', 'bool', 'complex64'];

export const zeroOf = (dtype) => ({complex64: [0, 0], string: ''})[dtype] ?? 0;

/** A scalar. */
export const one = (value, dtype = 'float32') => array([], [value], dtype);

/** Indices in [0, length). With nothing to index, their last axis is made empty. */
export const indicesBelow = (random, shape, length) =>
  random.ints(length > 0 ? shape : [...shape, 0], 0, length - 1);

/** Points along the first `depth` axes of a shape, which must not be empty there. */
export const pointsIn = (random, batch, shape, depth) =>
  build([...batch, depth], (...index) => random.int(0, shape[index.at(-1)] - 1), 'int32');

/** Calls visit(value, index) for each element, in order. */
export const forEachElement = (x, visit) =>
  x.data.forEach((value, position) => visit(value, indexAt(x.shape, position)));

/** Adds each element of x at target(index), unless that is undefined. Bools add up to int32. */
export function sumInto(shape, x, target) {
  const sums = filled(shape, zeroOf(x.dtype), x.dtype === 'bool' ? 'int32' : x.dtype);
  forEachElement(x, (value, index) => {
    const place = target(index);
    if (!place) return;
    const at = sums.position(place);
    const sum = sums.data[at];
    sums.data[at] = Array.isArray(sum) ? sum.map((part, i) => part + value[i]) : sum + value;
  });
  return sums;
}

/** The slices of x along its first axis, as flat lists. */
export function rowsOf(x) {
  const width = sizeOf(x.shape.slice(1));
  return range(x.shape[0]).map((row) => x.data.slice(row * width, (row + 1) * width));
}

/** Row splits for rows of these lengths. */
export const splitsFor = (lengths) =>
  array(
    [lengths.length + 1],
    lengths.reduce((ends, length) => [...ends, ends.at(-1) + length], [0]),
    'int32',
  );
