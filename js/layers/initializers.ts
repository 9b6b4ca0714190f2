// The distribution of Keras's VarianceScaling that tfjs lacks.
import type {Tensor} from '@tensorflow/tfjs-core';

import type {Configurable} from '../patches/layers/options.js';
import type {Patch} from '../patches/patch.js';
import type {Initializer, Resolve} from './options.js';
import {product} from './shapes.js';

interface VarianceScaling extends Configurable {
  readonly scale: number;
  readonly mode: 'fanIn' | 'fanOut' | 'fanAvg';
  readonly seed: number | null | undefined;
  distribution: string;
  apply(shape: number[], dtype?: string): Tensor;
}

const UNTRUNCATED = 'untruncatedNormal';

/** The last two axes are the input's and the output's. Those before are a convolution's window. */
function fanOf(shape: number[], mode: VarianceScaling['mode']): number {
  const [from = 1, to = from] = shape.slice(-2);
  return product(shape.slice(0, -2)) * {fanIn: from, fanOut: to, fanAvg: (from + to) / 2}[mode];
}

export const untruncatedNormalPatch = (resolve: Resolve): Patch<VarianceScaling> => ({
  name: 'untruncated-normal',
  reason: "varianceScaling refuses the `distribution` 'untruncatedNormal'.",
  target: 'VarianceScaling',
  probe: (target) => 'apply' in target,
  replace: (stock) => ({
    stockOptions: (options) =>
      options.distribution === UNTRUNCATED ? {...options, distribution: 'normal'} : options,
    adoptOptions({distribution}) {
      if (distribution === UNTRUNCATED) this.distribution = distribution;
    },
    apply(shape, dtype) {
      if (this.distribution !== UNTRUNCATED) return stock.apply.call(this, shape, dtype);
      const stddev = Math.sqrt(this.scale / Math.max(fanOf(shape, this.mode), 1));
      const normal = {className: 'RandomNormal', config: {stddev, seed: this.seed}};
      return (resolve('Initializer', normal) as Initializer).apply(shape, dtype);
    },
  }),
});
