// Arithmetic on shapes whose sizes may be unknown.
import type {Shape} from '../patches/layers/layer.js';

export type {Shape};
export type Size = Shape[number];

export function check(condition: unknown, message: string): asserts condition {
  if (!condition) throw new Error(message);
}

export const show = (shape: Shape): string => JSON.stringify(shape);

export const indices = (length: number): number[] => Array.from({length}, (_, i) => i);

/** Counts a negative axis from the end. */
export function axisIn(axis: number, rank: number): number {
  const isInside = Number.isInteger(axis) && axis >= -rank && axis < rank;
  check(isInside, `there is no axis ${axis} in a tensor of rank ${rank}`);
  return axis < 0 ? axis + rank : axis;
}

/** In rising order. No axes at all stand for every axis. */
export function axesIn(axes: number | number[] | null | undefined, rank: number): number[] {
  const list = [axes ?? indices(rank)].flat().map((axis) => axisIn(axis, rank));
  check(new Set(list).size === list.length, `the axes ${show(list)} are not distinct`);
  return list.sort((a, b) => a - b);
}

/** The size along an axis on which the shape of a weight depends. */
export function knownSize(shape: Shape, axis: number): number {
  const size = shape[axisIn(axis, shape.length)];
  check(size !== null, `the size of axis ${axis} must be known, but the shape is ${show(shape)}`);
  return size;
}

/** The shape of a number, or of nested arrays by their first items. */
export const shapeOfArray = (nested: unknown): number[] =>
  Array.isArray(nested) ? [nested.length, ...shapeOfArray(nested[0])] : [];

export const mapSize = (size: Size, map: (size: number) => number): Size =>
  size === null ? null : map(size);

export const product = <T extends Size>(sizes: T[]): T =>
  (sizes.includes(null as T) ? null : sizes.reduce<number>((total, size) => total * size!, 1)) as T;

export const areCompatible = (a: Shape, b: Shape): boolean =>
  a.length === b.length && a.every((size, i) => size === null || (b[i] ?? size) === size);

export function broadcast(...shapes: Shape[]): Shape {
  const rank = Math.max(...shapes.map(({length}) => length));
  return indices(rank).map((axis) => {
    const sizes = shapes.map((shape) => shape.at(axis - rank));
    const [size, other] = new Set(sizes.filter((each) => (each ?? 1) !== 1));
    check(other === undefined, `the shapes ${shapes.map(show).join(' and ')} do not broadcast`);
    return size ?? (sizes.includes(null) ? null : 1);
  });
}

/** As in every merge, a shape of a lower rank gains axes right after its batch. */
export function toOneRank<T extends Shape>(shapes: T[]): T[] {
  const rank = Math.max(...shapes.map(({length}) => length));
  return shapes.map(
    ([batch, ...rest]) => [batch, ...Array<number>(rank - 1 - rest.length).fill(1), ...rest] as T,
  );
}

/** The axes between the batch and the channels, or after both. */
export const spatialAxes = ({dataFormat}: {dataFormat: string}, rank: number): number[] =>
  indices(rank).map((i) => i + (dataFormat === 'channelsFirst' ? 2 : 1));

/** A copy of a list with other items along some axes. `map` also gets the place in `axes`. */
export const mapAxes = <T>(list: T[], axes: number[], map: (item: T, i: number) => T): T[] =>
  list.map((item, axis) => (axes.includes(axis) ? map(item, axes.indexOf(axis)) : item));
