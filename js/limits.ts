// The limits of src/core/shape.h, for tensors that the glue makes without a native kernel.
const MAX_RANK = 16;
const MAX_ELEMENTS = 2 ** 31 - 1;

export function checkLimits(shape: readonly number[]): void {
  if (shape.length > MAX_RANK) throw new Error(`the rank is above the limit of ${MAX_RANK}`);
  let nonzeroProduct = 1;
  for (let axis = 0; axis < shape.length; axis++) nonzeroProduct *= shape[axis] || 1;
  if (nonzeroProduct > MAX_ELEMENTS) {
    throw new Error(`the shape [${shape.join()}] is above the limit of ${MAX_ELEMENTS} elements`);
  }
}
