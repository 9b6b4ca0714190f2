import {kernel, rule, sumTo} from '../rule.js';
import type {Rules} from '../rule.js';

export const binaryRules: Rules = {
  Add: rule({
    gradients: ({dy, shapes}) => ({a: () => sumTo(dy, shapes.a), b: () => sumTo(dy, shapes.b)}),
  }),
  Multiply: rule({
    savesInputs: ['a', 'b'],
    gradients: ({dy, saved: {a, b}}) => ({
      a: () => sumTo(kernel('Multiply', {a: dy, b}), a.shape),
      b: () => sumTo(kernel('Multiply', {a: dy, b: a}), b.shape),
    }),
  }),
};
