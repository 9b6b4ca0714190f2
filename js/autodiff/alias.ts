// More tensors on the same data, at a fraction of a kernel's cost.
import {Tensor} from '@tensorflow/tfjs-core';

import {ENGINE} from '../runtime/engine.js';

/** A tensor in the current scope. The tape sees no connection between it and x. */
export function alias(x: Tensor, shape = x.shape, id = ENGINE.nextTensorId()): Tensor {
  const copy = new Tensor(shape, x.dtype, x.dataId, id);
  ENGINE.incRef(copy, ENGINE.backend);
  return copy;
}

/**
 * Keeps the present value of x alive until the result is disposed. The result has the id of x, so
 * the tape takes the two for one tensor, and higher derivatives flow through it.
 */
export function retain(x: Tensor): Tensor {
  return ENGINE.keep(alias(x, x.shape, x.id));
}
