// The tape carries float32 only. Through Cast, a complex tensor's gradient is that of its real part.
import {kernel, rule} from '../rule.js';
import type {Rules} from '../rule.js';

export const complexRules: Rules = {
  // Re(x) / |x|, and at zero the slope that tfjs gives abs there.
  ComplexAbs: rule({
    savesInputs: ['x'],
    savesOutputs: true,
    gradients: ({dy, y, saved: {x}}) => ({
      x() {
        const real = kernel('Cast', {x}, {dtype: 'float32'});
        const isZero = kernel('Equal', {a: y, b: kernel('ZerosLike', {x: y})});
        const sloped = kernel('Multiply', {a: dy, b: kernel('RealDiv', {a: real, b: y})});
        return kernel('Select', {condition: isZero, t: kernel('Neg', {x: dy}), e: sloped});
      },
    }),
  }),
};
