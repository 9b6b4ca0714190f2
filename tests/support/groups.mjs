// Reference reductions and scans: which elements belong together, for a set of axes.
import {array, indexAt, range, sizeOf} from './arrays.mjs';

/** The axes that an attribute names, as non-negative numbers. Absent means all. */
export const axesOf = (axis, rank) => [axis ?? range(rank)].flat().map((i) => (i + rank) % rank);

export function reducedShape(shape, axis, keepDims) {
  const axes = axesOf(axis, shape.length);
  if (keepDims) return shape.map((n, i) => (axes.includes(i) ? 1 : n));
  return shape.filter((_, i) => !axes.includes(i));
}

/** For each output of the reduction, the positions of its elements, in order. */
function groupsOf(shape, axis) {
  const outputs = array(reducedShape(shape, axis, true));
  const groups = range(sizeOf(outputs.shape)).map(() => []);
  for (const i of range(sizeOf(shape))) groups[outputs.position(indexAt(shape, i))].push(i);
  return groups;
}

/** f takes a group's values to one value. */
export const reduceGroups = (x, {axis, keepDims}, f, dtype = x.dtype) =>
  array(
    reducedShape(x.shape, axis, keepDims),
    groupsOf(x.shape, axis).map((group) => f(group.map((i) => x.data[i]))),
    dtype,
  );

/** f takes a group's values in each of the arrays, which have one shape, to as many new values. */
export function mapGroups(arrays, axis, f, dtype = 'float32') {
  const {shape, size} = arrays[0];
  const data = new Array(size);
  for (const group of groupsOf(shape, axis)) {
    const values = f(...arrays.map((x) => group.map((i) => x.data[i])));
    group.forEach((position, i) => (data[position] = values[i]));
  }
  return array(shape, data, dtype);
}

/** An axis, counted from either end. */
export const randomAxis = (random, rank) => random.int(-rank, rank - 1);

/** No attribute, one axis, or a list of them in any order. */
export function randomAxes(random, rank) {
  if (random.chance(0.15)) return undefined;
  if (rank > 0 && random.chance(0.3)) return randomAxis(random, rank);
  const axes = range(rank).filter(() => random.chance());
  return random.shuffle(axes).map((axis) => (random.chance() ? axis : axis - rank));
}
