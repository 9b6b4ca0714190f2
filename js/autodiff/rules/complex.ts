// The gradient of a complex tensor is dL/dre + i dL/dim. So the gradient of a linear map is its
// conjugate transpose. The backward pass casts each gradient to the dtype of its tensor.
import {equal, scalar} from '@tensorflow/tfjs-core';
import type {Tensor} from '@tensorflow/tfjs-core';

import {kernel, rule, zeros} from '../rule.js';
import type {Rule, Rules} from '../rule.js';
import {multiplyOrZero, select} from './slopes.js';

const realPart = (input: Tensor): Tensor => kernel('Real', {input});
const imagPart = (input: Tensor): Tensor => kernel('Imag', {input});
const fromParts = (real: Tensor, imag: Tensor): Tensor => kernel('Complex', {real, imag});

/** A real tensor is its own conjugate. */
export function conjugate(x: Tensor): Tensor {
  return x.dtype === 'complex64' ? fromParts(realPart(x), kernel('Neg', {x: imagPart(x)})) : x;
}

/** The conjugate transpose of each transform is the other one, times a power of the length. */
function fourier(other: string, power: number): Rule {
  return rule({
    gradients: ({dy}) => ({
      input() {
        const scale = scalar(dy.shape[dy.rank - 1] ** power);
        return kernel('Multiply', {a: kernel(other, {input: dy}), b: scale});
      },
    }),
  });
}

export const complexRules: Rules = {
  Complex: rule({gradients: ({dy}) => ({real: () => realPart(dy), imag: () => imagPart(dy)})}),
  // The slope is x / |x|. At zero it is -1, which is a subgradient, and what tfjs gives a real abs.
  ComplexAbs: rule({
    savesInputs: ['x'],
    savesOutputs: true,
    gradients: ({dy, y, saved: {x}}) => ({
      x() {
        const isZero = equal(y, 0);
        const along = (part: Tensor, atZero: number): Tensor =>
          multiplyOrZero(dy, select(isZero, scalar(atZero), kernel('RealDiv', {a: part, b: y})));
        return fromParts(along(realPart(x), -1), along(imagPart(x), 0));
      },
    }),
  }),
  FFT: fourier('IFFT', 1),
  IFFT: fourier('FFT', -1),
  Imag: rule({gradients: ({dy}) => ({input: () => fromParts(zeros(dy.shape), dy)})}),
  Real: rule({gradients: ({dy}) => ({input: () => dy})}),
};
