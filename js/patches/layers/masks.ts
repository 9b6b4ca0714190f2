// How layers use a mask and pass it on, where tfjs differs from Keras 2. A mask has the leading axes
// of its tensor, and is false at the steps that are padding.
import {cast, div, logicalAnd, maximum, mul, ones, reshape, tidy} from '@tensorflow/tfjs-core';
import type {Tensor} from '@tensorflow/tfjs-core';

import {isTensor} from '../../runtime/tree.js';
import {has, patch} from '../patch.js';
import type {Patch} from '../patch.js';
import {stockRun} from '../training/stock-executor.js';
import {listOf} from '../training/types.js';
import type {CallArguments, Layer, Mask, OneOrMore} from '../training/types.js';

/** The mask that a call was given, unless the layer must treat it as tfjs does. */
export const maskIn = (kwargs: CallArguments | undefined): Mask =>
  stockRun.isActive ? undefined : (kwargs?.mask as Mask);

/** As zeros and ones, and with as many axes as the layer's input. */
export function spread(mask: Tensor, inputs: OneOrMore<Tensor>): Tensor {
  const shape = listOf(inputs)[0].shape.map((_, axis) => mask.shape[axis] ?? 1);
  return reshape(cast(mask, 'float32'), shape);
}

export const maskPatches: Patch[] = [
  patch<Layer>({
    name: 'mask-through-activations',
    reason: 'These layers drop a mask, so the padding counts in all that follows them.',
    target: ['ELU', 'LeakyReLU', 'Softmax', 'ThresholdedReLU'],
    probe: has('computeMask'),
    replace: () => ({
      get supportsMasking() {
        return !stockRun.isActive;
      },
      // The constructor of every layer assigns false.
      set supportsMasking(_) {},
    }),
  }),

  patch<Layer>({
    name: 'mask-through-merges',
    reason:
      "A merge ignores its last input's mask, and gives the others an extra axis, on which the next recurrent layer fails or masks the wrong steps.",
    target: ['Add', 'Average', 'Maximum', 'Minimum', 'Multiply'],
    probe: has('computeMask'),
    replace: (stock) => ({
      computeMask(inputs, masks) {
        if (stockRun.isActive) return stock.computeMask.call(this, inputs, masks);
        const given = listOf(masks).filter(isTensor);
        return given.length > 0 ? tidy(() => given.reduce((a, b) => logicalAnd(a, b))) : null;
      },
    }),
  }),

  patch<Layer>({
    name: 'mask-through-concatenate',
    reason: 'Joining a sequence that has a mask to one that has none fails, along the time axis.',
    target: 'Concatenate',
    probe: has('computeMask'),
    replace: (stock) => ({
      computeMask(inputs, masks) {
        if (!listOf(masks).some(isTensor)) return null;
        return tidy(() => {
          const filled = listOf(inputs).map(
            (x, i) => listOf(masks)[i] ?? ones(x.shape.slice(0, -1), 'bool'),
          );
          return stock.computeMask.call(this, inputs, filled) as Tensor;
        });
      },
    }),
  }),

  patch<Layer>({
    name: 'mask-in-softmax',
    reason: 'A softmax layer lines a mask up with its last axes, and not with the time steps.',
    target: 'Softmax',
    probe: has('call'),
    replace: (stock) => ({
      call(inputs, kwargs) {
        const mask = maskIn(kwargs);
        return tidy(() =>
          stock.call.call(this, inputs, mask ? {...kwargs, mask: spread(mask, inputs)} : kwargs),
        );
      },
    }),
  }),

  patch<Layer>({
    name: 'mask-in-average-pooling',
    reason: 'The average over time includes the padding.',
    target: 'GlobalAveragePooling1D',
    probe: has('call'),
    replace: (stock) => ({
      call(inputs, kwargs) {
        const mask = maskIn(kwargs);
        const average = (x: OneOrMore<Tensor>): Tensor =>
          stock.call.call(this, x, kwargs) as Tensor;
        if (!mask) return average(inputs);
        return tidy(() => {
          const steps = spread(mask, inputs);
          // A sequence that is all padding gives 0.
          return div(average(mul(listOf(inputs)[0], steps)), maximum(average(steps), 1e-9));
        });
      },
    }),
  }),
];
