// Helpers for the rules of kernels that work on the matrices in a tensor's last two axes.
import {add, matMul, mul, range, sign, sub, transpose} from '@tensorflow/tfjs-core';
import type {Tensor} from '@tensorflow/tfjs-core';

import {reshaped} from '../rule.js';

export const [ROWS, COLUMNS] = [-2, -1];

export const sizeAlong = (x: Tensor, axis: number): number => x.shape[x.rank + axis];

export function transposed(x: Tensor): Tensor {
  const leading = x.shape.slice(0, -2).map((_, axis) => axis);
  return transpose(x, [...leading, x.rank - 1, x.rank - 2]);
}

/** X Yᵀ. */
export const outer = (x: Tensor, y: Tensor): Tensor => matMul(x, y, false, true);

/** For a square matrix, the mask whose element (i, j) is compare(i, j). */
export function mask(matrix: Tensor, compare: (i: Tensor, j: Tensor) => Tensor): Tensor {
  const indices = range(0, sizeAlong(matrix, ROWS));
  return compare(reshaped(indices, [indices.size, 1]), indices);
}

/** The lower triangle, with its diagonal halved. */
export function halfBelow(x: Tensor): Tensor {
  const weights = mask(x, (i, j) => mul(add(sign(sub(i, j)), 1), 0.5));
  return mul(x, weights);
}

/** From the gradient by a symmetric matrix, to that by the lower triangle from which it was read. */
export const ontoLower = (dx: Tensor): Tensor => halfBelow(add(dx, transposed(dx)));
