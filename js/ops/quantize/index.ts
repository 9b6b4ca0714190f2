// Stores weights in fewer bits. This folder has no state, so a bundler drops it where it is unused.
import {customGrad, engine, getBackend, getKernel, tidy, zeros} from '@tensorflow/tfjs-core';
import type {Tensor} from '@tensorflow/tfjs-core';

import {isTensor} from '../../runtime/tree.js';
import {FORMATS, rounded} from './rounding.js';
import type {WeightFormat} from './rounding.js';

export type {WeightFormat};

/**
 * A float32 tensor of the values of `w`, rounded to the format and stored in it. matMul and gather
 * read that compact form. No gradient flows back to `w`. Another backend only rounds the values.
 */
export function quantize<T extends Tensor>(w: T, format: WeightFormat): T {
  const given = isTensor(w) ? w.dtype : 'not a tensor';
  if (given !== 'float32') {
    throw new Error(`quantize: w must be a tensor of float32, but is ${given}`);
  }
  if (!Object.hasOwn(FORMATS, format)) {
    const names = Object.keys(FORMATS).join(' or ');
    throw new Error(`quantize: the format must be ${names}, but is ${String(format)}`);
  }
  w.throwIfDisposed();
  const frozen = customGrad(() => ({
    value: getKernel('Quantize', getBackend())
      ? engine().runKernel<Tensor>('Quantize', {x: w}, {format})
      : tidy(() => rounded(w, format)),
    gradFunc: () => zeros(w.shape),
  }));
  return frozen(w) as T;
}
