import {reshape, slice, stack, zerosLike} from '@tensorflow/tfjs-core';
import type {Tensor} from '@tensorflow/tfjs-core';

/** Puts zeros between the taps along a filter's first axes, for where tfjs's ops take no dilation. */
export function dilatedFilter(dense: Tensor, rates: number[]): Tensor {
  return rates.reduce((filter, rate, axis) => {
    if (rate === 1) return filter;
    const withLength = (length: number) => filter.shape.map((n, i) => (i === axis ? length : n));
    const taps = stack([filter, ...Array<Tensor>(rate - 1).fill(zerosLike(filter))], axis + 1);
    const length = filter.shape[axis] * rate;
    // No zeros follow the last tap.
    return slice(reshape(taps, withLength(length)), 0, withLength(length - (rate - 1)));
  }, dense);
}
