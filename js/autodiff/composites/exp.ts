import {customGrad, exp as stockExp, mul} from '@tensorflow/tfjs-core';
import type {GradSaveFunc, Tensor} from '@tensorflow/tfjs-core';

import {ENGINE} from '../../runtime/engine.js';

/**
 * e^x, with derivatives of every order on tfjs's tape too. That tape takes a saved output for a
 * constant, so there the gradient saves the input, and computes the power again.
 */
export function exp(x: Tensor): Tensor {
  const isOnStockTape = ENGINE.isTapeOn() && Array.isArray(ENGINE.state.activeTape);
  if (!isOnStockTape) return stockExp(x);
  return customGrad((_, save) => {
    (save as GradSaveFunc)([x]);
    return {value: stockExp(x), gradFunc: (dy, [saved]) => mul(dy, exp(saved))};
  })(x);
}
