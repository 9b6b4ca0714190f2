// The options of the activation layers, and the activations that have kernels of their own.
import {elu, greater, minimum, mul, relu6, sub, where} from '@tensorflow/tfjs-core';
import type {Tensor} from '@tensorflow/tfjs-core';

import {kernel} from '../../autodiff/rule.js';
import {runsFusedKernels} from '../../ops/run-composite.js';
import {has, patch} from '../patch.js';
import type {Patch} from '../patch.js';
import {hasOwnRectifierGradient} from '../training/rectifiers.js';
import type {RectifierFields} from '../training/rectifiers.js';
import type {TensorFunction} from '../training/types.js';
import {calling, moveAxis} from './layer.js';
import type {StockLayer} from './layer.js';
import {keeping} from './options.js';

interface Rectifier extends StockLayer, RectifierFields {
  alpha: number;
}

const fusedGelu = (target: string, name: string): Patch =>
  patch<TensorFunction>({
    name: 'fused-gelu',
    reason: 'GELU takes five kernels or more, and loses its digits for negative inputs.',
    target,
    probe: has('apply'),
    replace: (stock) => ({
      apply(x) {
        return runsFusedKernels() ? kernel(name, {x}) : stock.apply.call(this, x);
      },
    }),
  });

export const activationPatches: Patch[] = [
  fusedGelu('gelu', 'Gelu'),
  fusedGelu('gelu_new', 'GeluTanh'),

  patch<{apply(x: Tensor, axis?: number): Tensor}>({
    name: 'softmax-axis',
    reason: 'A softmax layer refuses every axis but the last.',
    target: 'softmax',
    probe: has('apply'),
    replace: (stock) => ({
      apply(x, axis = -1) {
        if (axis === -1 || axis === x.rank - 1) return stock.apply.call(this, x);
        // The layer, which alone passes an axis, frees the tensors in between.
        return moveAxis(stock.apply.call(this, moveAxis(x, axis, -1)), -1, axis);
      },
    }),
  }),

  patch<{DEFAULT_AXIS: number}>({
    name: 'softmax-default-axis',
    reason: "A softmax layer's default axis is 1, and not the last.",
    target: 'Softmax',
    probe: has('call'),
    replace: () => ({
      get DEFAULT_AXIS() {
        return -1;
      },
      // The constructor assigns tfjs's default, and then reads it.
      set DEFAULT_AXIS(_) {},
    }),
  }),

  patch<Rectifier>({
    name: 'elu-alpha',
    reason: 'An ELU layer refuses every `alpha` but 1.',
    target: 'ELU',
    probe: has('call'),
    replace: (stock) => ({
      ...keeping(stock, {alpha: 1}),
      ...calling(stock, ({alpha}, x) =>
        alpha === 1 ? undefined : where(greater(x, 0), x, mul(elu(x), alpha)),
      ),
      stockOptions: (options) => ({...options, alpha: 1}),
    }),
  }),

  patch<Rectifier>({
    name: 'relu-options',
    reason:
      'A ReLU layer ignores `negativeSlope` and `threshold`, and takes two kernels for a ReLU6.',
    target: 'ReLU',
    probe: has('call'),
    replace: (stock) => ({
      ...keeping(stock, {negativeSlope: 0, threshold: 0}),
      ...calling(stock, ({maxValue, negativeSlope = 0, threshold = 0}, x) => {
        if (!negativeSlope && !threshold) {
          return maxValue === 6 && !hasOwnRectifierGradient() ? relu6(x) : undefined;
        }
        const below = mul(sub(x, threshold), negativeSlope);
        return where(greater(x, threshold), minimum(x, maxValue ?? Infinity), below);
      }),
    }),
  }),

  patch<Rectifier>({
    name: 'leaky-relu-slope',
    reason: 'A LeakyReLU layer ignores `negativeSlope`, which is the name of `alpha` in Keras 3.',
    target: 'LeakyReLU',
    probe: has('call'),
    replace: () => ({
      stockOptions: (options) => ({alpha: options.negativeSlope, ...options}),
    }),
  }),
];
