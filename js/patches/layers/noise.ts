// Dropout and noise layers. They draw from our generator, so a compiled step draws anew each time.
import {add, cast, greaterEqual, mul, sub} from '@tensorflow/tfjs-core';
import type {Tensor} from '@tensorflow/tfjs-core';

import {dropoutMask, normal, streamOf, uniform} from '../../ops/draw.js';
import type {Stream} from '../../ops/draw.js';
import {has, patch} from '../patch.js';
import type {Patch} from '../patch.js';
import type {CallArguments} from '../training/types.js';
import {calling} from './layer.js';
import type {Shape, StockLayer} from './layer.js';
import {keeping} from './options.js';

interface Noise extends StockLayer {
  /** Gaussian noise has none. */
  readonly rate: number;
  readonly stddev: number;
  readonly seed?: number | null;
  readonly noiseShape?: Shape | null;
  getNoiseShape(x: Tensor): number[] | null | undefined;
  invokeCallHook(x: Tensor, kwargs: CallArguments): void;
}

/** The value that SELU approaches for large negative inputs. */
const SELU_FLOOR = -1.7580993408473766;

/** The members of a layer that, in training, returns what `disturb` makes of its input. */
const disturbing =
  (disturb: (layer: Noise, x: Tensor, stream: Stream | undefined) => Tensor) => (stock: Noise) => ({
    ...keeping(stock, {noiseShape: null, seed: null}),
    ...calling(stock, (layer, x, kwargs) => {
      if (!kwargs.training || layer.rate <= 0 || layer.rate >= 1) return undefined;
      layer.invokeCallHook(x, kwargs);
      return disturb(layer, x, streamOf(layer, layer.seed));
    }),
  });

export const noisePatches: Patch[] = [
  patch<Noise>({
    name: 'dropout',
    reason:
      'A dropout layer with a seed repeats one mask at every step. Without one, `random.seed` does not reach it.',
    target: 'Dropout',
    probe: has('call', 'getNoiseShape'),
    replace: disturbing((layer, x, stream) =>
      mul(x, dropoutMask(layer.getNoiseShape(x) ?? x.shape, layer.rate, stream)),
    ),
  }),

  patch<Noise>({
    name: 'alpha-dropout',
    reason:
      'alphaDropout gives dropped units the wrong sign, so it keeps neither the mean nor the variance. It ignores `seed`, and is saved without its `noiseShape`.',
    target: 'AlphaDropout',
    probe: has('call'),
    replace: disturbing(({rate, noiseShape}, x, stream) => {
      const shape = noiseShape?.map((size, i) => size ?? x.shape[i]) ?? x.shape;
      const kept = cast(greaterEqual(uniform(shape, 0, 1, stream), rate), 'float32');
      // A dropped unit takes the floor. Then this scale and a shift restore mean 0 and variance 1.
      const scale = 1 / Math.sqrt((1 - rate) * (1 + rate * SELU_FLOOR ** 2));
      return mul(add(mul(sub(x, SELU_FLOOR), kept), SELU_FLOOR * (1 - rate)), scale);
    }),
  }),

  patch<Noise>({
    name: 'gaussian-dropout',
    reason: 'gaussianDropout ignores `seed`, and `random.seed` does not reach it.',
    target: 'GaussianDropout',
    probe: has('call'),
    replace: disturbing(({rate}, x, stream) =>
      mul(x, normal(x.shape, 1, Math.sqrt(rate / (1 - rate)), stream)),
    ),
  }),

  patch<Noise>({
    name: 'gaussian-noise',
    reason: 'gaussianNoise ignores `seed`, and `random.seed` does not reach it.',
    target: 'GaussianNoise',
    probe: has('call'),
    replace: disturbing(({stddev}, x, stream) => add(x, normal(x.shape, 0, stddev, stream))),
  }),
];
