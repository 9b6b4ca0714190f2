import {mul, reciprocal} from '@tensorflow/tfjs-core';
import type {Tensor} from '@tensorflow/tfjs-core';

import {kernel, rule} from '../rule.js';
import type {Rule, Rules} from '../rule.js';

/** The fused kernel `name`(dy, x), or for higher orders dy times the slope in differentiable ops. */
function fromInput(name: string, slope: (x: Tensor) => Tensor): Rule {
  return rule({
    savesInputs: ['x'],
    gradients: ({dy, saved: {x}, recording}) => ({
      x: () => (recording ? mul(dy, slope(x)) : kernel(name, {dy, x})),
    }),
  });
}

export const unaryRules: Rules = {
  Reciprocal: fromInput('ReciprocalGrad', (x) => mul(-1, mul(reciprocal(x), reciprocal(x)))),
};
