// Initializers. tfjs still draws their values, so one with a seed of its own keeps them.
import {eye, mul, tidy} from '@tensorflow/tfjs-core';
import type {DataType, Tensor} from '@tensorflow/tfjs-core';

import {nextSeed} from '../../ops/draw.js';
import {has, patch} from '../patch.js';
import type {Patch} from '../patch.js';
import {withFields} from './layer.js';
import {keeping} from './options.js';
import type {Configurable} from './options.js';

interface Initializer extends Configurable {
  readonly seed?: number | null;
  readonly distribution: string;
  readonly scale: number;
  readonly gain: number;
  apply(shape: number[], dtype?: DataType): Tensor;
}

/** The variance of a unit normal distribution that is cut off at two standard deviations. */
const TRUNCATED_VARIANCE = 0.7737413;

export const initializerPatches: Patch[] = [
  patch<Initializer>({
    name: 'initializer-seed',
    reason: 'A seed of 0 counts as none. `random.seed` does not reach an initializer without one.',
    target: ['Orthogonal', 'RandomNormal', 'RandomUniform', 'TruncatedNormal', 'VarianceScaling'],
    probe: has('apply'),
    replace: (stock) => ({
      apply(shape, dtype) {
        // tfjs hashes the seed's text, and does not mistake the text "0" for none.
        const seed = String(this.seed ?? nextSeed());
        return stock.apply.call(withFields(this, {seed}), shape, dtype);
      },
    }),
  }),

  patch<Initializer>({
    name: 'initializer-zeros',
    reason: 'A `minval`, `maxval` or `stddev` of 0 is replaced by the default.',
    target: ['RandomNormal', 'RandomUniform', 'TruncatedNormal'],
    probe: has('getConfig'),
    replace: (stock) => keeping(stock, {maxval: null, minval: null, stddev: null}),
  }),

  patch<Initializer>({
    name: 'variance-scaling',
    reason: "varianceScaling draws uniformly if its `distribution` is 'truncatedNormal'.",
    target: 'VarianceScaling',
    probe: has('apply'),
    replace: (stock) => ({
      apply(shape, dtype) {
        // What tfjs calls 'normal' is truncated, without making up for the variance that this takes.
        const fields = {distribution: 'normal', scale: this.scale / TRUNCATED_VARIANCE};
        const isTruncated = this.distribution === 'truncatedNormal';
        return stock.apply.call(isTruncated ? withFields(this, fields) : this, shape, dtype);
      },
    }),
  }),

  patch<Initializer>({
    name: 'identity-initializer',
    reason: 'The identity initializer refuses a matrix that is not square.',
    target: 'Identity',
    probe: has('apply'),
    replace: (stock) => ({
      apply(shape) {
        if (shape.length !== 2) return stock.apply.call(this, shape);
        return tidy(() => mul(eye(shape[0], shape[1]), this.gain));
      },
    }),
  }),
];
