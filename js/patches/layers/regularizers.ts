// Regularisers.
import {add, mul, sum, tidy} from '@tensorflow/tfjs-core';

import {magnitude} from '../../ops/magnitude.js';
import {has, patch} from '../patch.js';
import type {Patch} from '../patch.js';
import type {TensorFunction} from '../training/types.js';
import {withFields} from './layer.js';

interface L1L2 extends TensorFunction {
  readonly l1: number;
  readonly hasL1: boolean;
}

export const regularizerPatch: Patch = patch<L1L2>({
  name: 'l1-at-zero',
  reason: 'An L1 penalty pushes a weight that is exactly zero upwards.',
  target: 'L1L2',
  probe: has('apply'),
  replace: (stock) => ({
    apply(x) {
      if (!this.hasL1) return stock.apply.call(this, x);
      return tidy(() => {
        const squares = stock.apply.call(withFields(this, {hasL1: false}), x);
        return add(mul(sum(magnitude(x)), this.l1), squares);
      });
    },
  }),
});
