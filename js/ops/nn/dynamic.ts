// A slice and an update whose start is a tensor. Other backends read the start, and slice there.
import {concat, slice, tidy} from '@tensorflow/tfjs-core';
import type {Tensor} from '@tensorflow/tfjs-core';

import {kernel} from '../../autodiff/rule.js';
import {isTensor} from '../../runtime/tree.js';
import {runsFusedKernels} from '../run-composite.js';
import {checker} from './checks.js';
import type {Check} from './checks.js';

/** Returns the axis, counted from the front. */
function checkArguments(check: Check, x: Tensor, start: Tensor, axis: number): number {
  check(isTensor(x), 'x must be a tensor');
  check.tensor(start, 'start', 'int32');
  check.shape(start, 'start', []);
  check(
    Number.isInteger(axis) && axis >= -x.rank && axis < x.rank,
    `the axis ${axis} is not one of shape [${x.shape.join()}]`,
  );
  return (axis + x.rank) % x.rank;
}

function checkSize(check: Check, x: Tensor, size: number, axis: number): void {
  check(
    Number.isInteger(size) && size >= 0 && size <= x.shape[axis],
    `a size of ${size} does not fit axis ${axis} of shape [${x.shape.join()}]`,
  );
}

function readStart(check: Check, start: Tensor, last: number): number {
  const [first] = start.dataSync();
  check(first >= 0 && first <= last, `the start ${first} is not in [0, ${last}]`);
  return first;
}

const withLength = (shape: number[], axis: number, length: number): number[] =>
  shape.map((n, i) => (i === axis ? length : n));

function stretch<T extends Tensor>(x: T, begin: number, end: number, axis: number): T {
  const corner = x.shape.map((_, i) => (i === axis ? begin : 0));
  return slice(x, corner, withLength(x.shape, axis, end - begin));
}

/** The `size` elements of an axis from `start` on, which is an int32 scalar. */
export function dynamicSlice<T extends Tensor>(x: T, start: Tensor, size: number, axis = 0): T {
  const check = checker('dynamicSlice');
  axis = checkArguments(check, x, start, axis);
  checkSize(check, x, size, axis);
  if (runsFusedKernels()) return kernel('DynamicSlice', {x, start}, {size, axis}) as T;
  const first = readStart(check, start, x.shape[axis] - size);
  return stretch(x, first, first + size, axis);
}

/** x, with `update` in the place of the elements of an axis from `start` on. */
export function dynamicUpdate<T extends Tensor>(x: T, update: Tensor, start: Tensor, axis = 0): T {
  const check = checker('dynamicUpdate');
  axis = checkArguments(check, x, start, axis);
  check.tensor(update, 'update', x.dtype);
  const [length, size] = [x.shape[axis], update.shape.at(axis) ?? 1];
  check.shape(update, 'update', withLength(x.shape, axis, size));
  checkSize(check, x, size, axis);
  if (runsFusedKernels()) return kernel('DynamicUpdate', {x, update, start}, {axis}) as T;
  const first = readStart(check, start, length - size);
  return tidy(() =>
    concat([stretch(x, 0, first, axis), update as T, stretch(x, first + size, length, axis)], axis),
  );
}
