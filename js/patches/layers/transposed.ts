// The geometry of a transposed convolution, in any number of dimensions.
import {util} from '@tensorflow/tfjs-core';

import {listOf} from '../training/types.js';
import type {Shape} from './layer.js';

interface Window {
  readonly kernelSize: number[];
  readonly dilationRate: number[];
}

interface Transposed extends Window {
  readonly filters: number;
  readonly strides: number[];
  readonly padding: string;
  readonly outputPadding?: number | number[] | null;
}

/** How far the kernel reaches along each axis. */
export const extents = ({kernelSize, dilationRate}: Window): number[] =>
  kernelSize.map((size, i) => (size - 1) * dilationRate[i] + 1);

/** Both shapes have the channels last. */
export function transposedShape(layer: Transposed, [batch, ...sizes]: Shape): Shape {
  const {padding, strides, outputPadding} = layer;
  const lengths = extents(layer).map((extent, i) => {
    const [size, stride] = [sizes[i], strides[i]];
    if (size === null) return null;
    if (outputPadding === undefined || outputPadding === null) {
      return size * stride + (padding === 'same' ? 0 : Math.max(extent - stride, 0));
    }
    const extra = listOf(outputPadding)[i] ?? outputPadding;
    util.assert(extra >= 0 && extra < stride, () => 'outputPadding must be less than the stride');
    return (size - 1) * stride + (padding === 'same' ? extent % 2 : extent) + extra;
  });
  return [batch, ...lengths, layer.filters];
}
