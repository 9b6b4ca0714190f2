// Seeded random inputs.
import {array, range, sizeOf} from './arrays.mjs';

export class Random {
  /** The seed is any string. */
  constructor(seed) {
    this.state = [...seed].reduce(
      (hash, c) => Math.imul(hash ^ c.charCodeAt(0), 0x01000193),
      0x811c9dc5,
    );
  }

  /** A float32 value in [low, high), from a Weyl sequence through a multiply-xorshift mixer. */
  real(low = 0, high = 1) {
    let bits = (this.state = (this.state + 0x9e3779b9) | 0);
    bits = Math.imul(bits ^ (bits >>> 16), 0x21f0aaad);
    bits = Math.imul(bits ^ (bits >>> 15), 0x735a2d97);
    return Math.fround(low + (high - low) * (((bits ^ (bits >>> 15)) >>> 8) / 2 ** 24));
  }

  /** Both ends are included. */
  int(low, high) {
    return low + Math.floor(this.real() * (high - low + 1));
  }

  chance(probability = 0.5) {
    return this.real() < probability;
  }

  pick(options) {
    return options[this.int(0, options.length - 1)];
  }

  shuffle(values) {
    return values
      .map((value) => [this.real(), value])
      .sort(([a], [b]) => a - b)
      .map(([, value]) => value);
  }

  /** A small shape. Now and then it is empty, or one axis is longer than a vector loop's block. */
  shape(minRank = 0, maxRank = 5, {empty = true} = {}) {
    const rank = this.int(minRank, maxRank);
    const shape = range(rank).map(() => this.int(1, rank > 3 ? 3 : 5));
    if (rank > 0 && this.chance(0.3))
      shape[this.int(0, rank - 1)] = this.int(15, rank > 2 ? 20 : 130);
    if (rank > 0 && empty && this.chance(0.06)) shape[this.int(0, rank - 1)] = 0;
    return shape;
  }

  /** A shape that broadcasts to the given one. */
  broadcastable(shape) {
    if (this.chance(0.3)) return shape;
    return shape
      .map((n) => (this.chance(0.35) ? 1 : n))
      .slice(this.chance() ? 0 : this.int(0, shape.length));
  }

  floats(shape, low = -2, high = 2) {
    return this.#fill(shape, 'float32', () => this.real(low, high));
  }

  ints(shape, low = -9, high = 9) {
    return this.#fill(shape, 'int32', () => this.int(low, high));
  }

  /** An array of the dtype, or of one picked from a list of dtypes. */
  array(shape, dtypes = ['float32', 'float32', 'float32', 'int32', 'bool', 'complex64', 'string']) {
    const dtype = this.pick([dtypes].flat());
    const element = {
      float32: () => this.real(-2, 2),
      int32: () => this.int(-9, 9),
      bool: () => this.int(0, 1),
      complex64: () => [this.real(-2, 2), this.real(-2, 2)],
      string: () => this.pick(['', 'a', 'b', 'ab', 'né', '中文']),
    }[dtype];
    return this.#fill(shape, dtype, element);
  }

  #fill(shape, dtype, element) {
    return array(shape, range(sizeOf(shape)).map(element), dtype);
  }
}
