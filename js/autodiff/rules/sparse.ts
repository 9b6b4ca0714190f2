// Sparse tensors. The tape gives an unused output zeros of its own dtype, which need not be float.
import type {Tensor} from '@tensorflow/tfjs-core';

import {isDifferentiable, kernel, reshaped, rule, sumTo, ZERO} from '../rule.js';
import type {Gradients, Rules} from '../rule.js';
import {erased} from './indexing.js';

/** The rules of a segment reduction and of its adjoint. */
function segmentRules(name: string): Rules {
  const savesInputs = ['indices', 'segmentIds'];
  return {
    [name]: rule({
      savesInputs,
      gradients: ({dy, saved, shapes}) => ({
        data: () => kernel(`${name}Grad`, {dy, ...saved}, {shape: shapes.data}),
      }),
    }),
    [`${name}Grad`]: rule({
      savesInputs,
      gradients: ({dy, saved}) => ({dy: () => kernel(name, {data: dy, ...saved})}),
    }),
  };
}

export const sparseRules: Rules = {
  ...segmentRules('SparseSegmentMean'),
  ...segmentRules('SparseSegmentSum'),
  SparseFillEmptyRows: rule({
    savesOutputs: true,
    gradients(backward): Gradients {
      const [, dy] = backward.dys;
      if (!isDifferentiable(dy)) return {};
      return {
        values: () => kernel('GatherV2', {x: dy, indices: backward.ys[3]}),
        defaultValue: () => sumTo(erased(dy, backward.ys[3], backward.shapes.values), []),
      };
    },
  }),
  SparseReshape: ZERO,
  SparseToDense: rule({
    savesInputs: ['sparseIndices'],
    gradients({dy, saved: {sparseIndices}, shapes}) {
      const count = sparseIndices.size / dy.rank;
      const points = (): Tensor => reshaped(sparseIndices, [count, dy.rank]);
      return {
        sparseValues: () =>
          sumTo(kernel('TensorScatterUpdateGrad', {dy, indices: points()}), shapes.sparseValues),
        defaultValue: () => reshaped(sumTo(erased(dy, points(), [count]), []), shapes.defaultValue),
      };
    },
  }),
};
