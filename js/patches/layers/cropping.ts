// Cuts out the middle of images that have their channels last.
import {slice} from '@tensorflow/tfjs-core';
import type {Tensor} from '@tensorflow/tfjs-core';

import {withSize} from './layer.js';

/** The height and the width of one image or of a batch. */
export const sizeOf = (x: Tensor): number[] => x.shape.slice(-3, -1);

export const withImageSize = <T>(shape: T[], [height, width]: T[]): T[] =>
  withSize(withSize(shape, -3, height), -2, width);

export function cropCenter<T extends Tensor>(x: T, size: number[]): T {
  const shape = withImageSize(x.shape, size);
  const starts = shape.map((length, i) => Math.floor((x.shape[i] - length) / 2));
  return slice(x, starts, shape);
}

/** The largest middle part of the image that has the layer's proportions. */
export function cropToAspectRatio<T extends Tensor>(
  {height, width}: {height: number; width: number},
  x: T,
): T {
  const [rows, columns] = sizeOf(x);
  const fit = (wanted: number, most: number) => Math.min(Math.floor(wanted) || 1, most);
  return cropCenter(x, [
    fit((columns * height) / width, rows),
    fit((rows * width) / height, columns),
  ]);
}
