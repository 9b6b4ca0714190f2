// Stable sorting along an axis. NaN counts as larger than any number, and -0 as equal to 0.
import {tidy, transpose} from '@tensorflow/tfjs-core';
import type {Tensor} from '@tensorflow/tfjs-core';

import {check, checkOptions, run, toTensor} from './call.js';
import type {Operand} from './call.js';

export interface SortOptions {
  /** The default is false. */
  descending?: boolean;
}

function sorted(
  op: 'sort' | 'argsort',
  given: Operand,
  axis: number,
  options: SortOptions,
): Tensor {
  checkOptions(op, options, {descending: 'boolean'});
  return tidy(() => {
    const x = toTensor(op, given, 'x');
    const isAxis = Number.isInteger(axis) && axis >= -x.rank && axis < x.rank;
    check(op, isAxis, `a tensor of rank ${x.rank} has no axis ${JSON.stringify(axis)}`);
    const [at, last] = [(axis + x.rank) % x.rank, x.rank - 1];
    const order = x.shape.map((_, i) => (i === at ? last : i === last ? at : i));
    const swapped = (y: Tensor): Tensor => (at === last ? y : transpose(y, order));
    const attrs = {k: x.shape[at], ascending: !options.descending};
    const [values, indices] = run<Tensor[]>('TopK', {x: swapped(x)}, attrs);
    return swapped(op === 'sort' ? values : indices);
  });
}

/** The elements in order along an axis, by default the last. Equal ones keep their order. */
export function sort(x: Operand, axis = -1, options: SortOptions = {}): Tensor {
  return sorted('sort', x, axis, options);
}

/** The int32 positions along the axis from which `sort` takes its elements. */
export function argsort(x: Operand, axis = -1, options: SortOptions = {}): Tensor {
  return sorted('argsort', x, axis, options);
}
