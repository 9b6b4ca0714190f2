// The limits of src/core/shape.h, for tensors that the glue makes without a native kernel.
import {MAX_ELEMENTS, MAX_RANK} from './generated/manifest.js';

export function checkLimits(shape: readonly number[]): void {
  if (shape.length > MAX_RANK) throw new Error(`the rank is above the limit of ${MAX_RANK}`);
  let nonzeroProduct = 1;
  for (let axis = 0; axis < shape.length; axis++) nonzeroProduct *= shape[axis] || 1;
  if (nonzeroProduct > MAX_ELEMENTS) {
    throw new Error(`the shape [${shape.join()}] is above the limit of ${MAX_ELEMENTS} elements`);
  }
}
