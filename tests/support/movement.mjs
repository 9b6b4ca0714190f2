// What the references of the data movement kernels share.
import {array, build, filled, sizeOf} from './arrays.mjs';

export const zeroOf = (dtype) => ({string: '', complex64: [0, 0]})[dtype] ?? 0;

/** Distinct int32 values, which show any misplaced element of a large array. */
export const counting = (...shape) => filled(shape, 0, 'int32').map((_, i) => i);

/** The array whose element at an index is x's at `source(index)`, or `outside` if x has none. */
export const remap = (x, shape, source, outside = zeroOf(x.dtype)) =>
  build(
    shape,
    (...index) => {
      const at = source(index);
      return at.every((i, axis) => i >= 0 && i < x.shape[axis]) ? x.get(...at) : outside;
    },
    x.dtype,
  );

/** The adjoint of `move`, which only copies elements of an array of this shape, applied to dy. */
export function scatterBack(move, shape, dy) {
  const sums = new Array(sizeOf(shape)).fill(0);
  move(counting(...shape)).data.forEach((position, i) => (sums[position] += dy.data[i]));
  return array(shape, sums);
}
