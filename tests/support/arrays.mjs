// Double-precision arrays for reference implementations. No backend is involved.

export const range = (count) => Array.from({length: count}, (_, i) => i);
export const total = (values) => values.reduce((a, b) => a + b, 0);
export const sizeOf = (shape) => shape.reduce((a, b) => a * b, 1);

/** The index along each axis of the element at a row-major position. */
export function indexAt(shape, position) {
  const index = new Array(shape.length);
  for (let axis = shape.length - 1; axis >= 0; axis--) {
    index[axis] = position % shape[axis];
    position = Math.floor(position / shape[axis]);
  }
  return index;
}

/** Elements are numbers (0 or 1 for bool), strings, or [real, imaginary] pairs. */
export class NDArray {
  constructor(shape, data, dtype = 'float32') {
    Object.assign(this, {shape, data, dtype});
  }

  get rank() {
    return this.shape.length;
  }

  get size() {
    return this.data.length;
  }

  /** The position of an index, which broadcasts: it may be longer than the shape. */
  position(index) {
    const skipped = index.length - this.rank;
    return this.shape.reduce((at, n, axis) => at * n + (n === 1 ? 0 : index[skipped + axis]), 0);
  }

  get(...index) {
    return this.data[this.position(index)];
  }

  map(f, dtype = this.dtype) {
    return new NDArray(this.shape, this.data.map(f), dtype);
  }

  reshape(shape) {
    return new NDArray(shape, this.data, this.dtype);
  }
}

export const array = (shape, data, dtype) => new NDArray(shape, data, dtype);

/** The array whose element at (i, j, ...) is f(i, j, ...). */
export const build = (shape, f, dtype) =>
  array(
    shape,
    range(sizeOf(shape)).map((position) => f(...indexAt(shape, position))),
    dtype,
  );

export const filled = (shape, value, dtype) =>
  array(shape, range(sizeOf(shape)).fill(value), dtype);
export const ones = (...shape) => filled(shape, 1);
export const floats = (data, shape = [data.length]) => array(shape, data);
export const ints = (data, shape = [data.length]) => array(shape, data, 'int32');
export const strings = (data, shape = [data.length]) => array(shape, data, 'string');

export function broadcastShapes(...shapes) {
  const rank = Math.max(...shapes.map((shape) => shape.length));
  return range(rank).map(
    (axis) => shapes.map((shape) => shape.at(axis - rank) ?? 1).find((n) => n !== 1) ?? 1,
  );
}

/** Applies f to the broadcast elements of the arrays. */
export const zip = (arrays, f, dtype) =>
  build(
    broadcastShapes(...arrays.map((x) => x.shape)),
    (...index) => f(...arrays.map((x) => x.get(...index))),
    dtype,
  );

export const permute = (x, order) =>
  build(
    order.map((axis) => x.shape[axis]),
    (...index) => x.get(...order.map((_, axis) => index[order.indexOf(axis)])),
    x.dtype,
  );

/** The real numbers of an array: two for each complex element. */
export const partsOf = (x) => (x.dtype === 'complex64' ? x.data.flat() : x.data);

/** Maps the real numbers of an array. f also gets the number's position in `partsOf(x)`. */
export const mapParts = (x, f) =>
  x.map(x.dtype === 'complex64' ? ([re, im], i) => [f(re, 2 * i), f(im, 2 * i + 1)] : f);

export function dot(a, b) {
  const factors = partsOf(b);
  return total(partsOf(a).map((value, i) => value * factors[i]));
}

/** The adjoint, applied to dy, of a linear function of arrays with this shape. */
export function adjoint(linear, shape, dy) {
  const zero = filled(shape, 0);
  return zero.map((_, i) => dot(linear(array(shape, zero.data.with(i, 1))), dy));
}
