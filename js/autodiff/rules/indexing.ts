// Gathers and scatters are linear, and each other's adjoints.
import type {Tensor} from '@tensorflow/tfjs-core';

import {isDifferentiable, kernel, reshaped, rule, ZERO, zeros} from '../rule.js';
import type {Gradients, Rules} from '../rule.js';

const gather = rule({
  savesInputs: ['indices'],
  gradients: ({dy, saved: {indices}, shapes, attrs}) => ({
    x: () => kernel('ScatterAdd', {x: dy, indices}, {...attrs, shape: shapes.x}),
  }),
});

const bincount = rule<{binaryOutput?: boolean}>({
  savesInputs: ['x'],
  gradients({dy, saved: {x}, shapes, attrs}): Gradients {
    if (attrs.binaryOutput || shapes.weights.includes(0)) return {};
    const axis = dy.rank - 1;
    const picked = (): Tensor =>
      kernel('GatherOrZero', {x: dy, indices: x}, {axis, batchDims: axis});
    return {weights: () => reshaped(picked(), shapes.weights)};
  },
});

/** dy, with zeros at the points that updates of this shape overwrote. */
export function erased(dy: Tensor, indices: Tensor, shape: readonly number[]): Tensor {
  return kernel('TensorScatterUpdate', {tensor: dy, indices, updates: zeros(shape, dy.dtype)});
}

export const indexingRules: Rules = {
  Bincount: bincount,
  DenseBincount: bincount,
  GatherNd: rule({
    savesInputs: ['indices'],
    selectsFrom: 'params',
    gradients: ({dy, saved: {indices}, shapes}) => ({
      params() {
        // GatherNd reads a vector as one point, and ScatterNd as many.
        const batch = indices.rank === 1 ? [1] : [];
        const inputs = {
          indices: reshaped(indices, [...batch, ...indices.shape]),
          updates: reshaped(dy, [...batch, ...dy.shape]),
        };
        return kernel('ScatterNd', inputs, {shape: shapes.params});
      },
    }),
  }),
  GatherOrZero: gather,
  GatherV2: {
    ...gather,
    selectsFrom: 'x',
    rowsFrom: ({axis}: {axis?: number}) => (axis ? undefined : 'indices'),
  },
  OneHot: ZERO,
  ScatterAdd: rule({
    savesInputs: ['indices'],
    gradients: ({dy, saved: {indices}, attrs}) => ({
      x: () => kernel('GatherOrZero', {x: dy, indices}, attrs),
    }),
  }),
  ScatterNd: rule({
    savesInputs: ['indices'],
    gradients: ({dy, saved: {indices}}) => ({
      updates() {
        const points = indices.rank === 1 ? reshaped(indices, [indices.size, 1]) : indices;
        return kernel('GatherNd', {params: dy, indices: points});
      },
    }),
  }),
  SearchSorted: ZERO,
  TensorScatterUpdate: rule({
    savesInputs: ['indices'],
    gradients: ({dy, saved: {indices}, shapes}) => ({
      tensor: () => erased(dy, indices, shapes.updates),
      updates: () => kernel('TensorScatterUpdateGrad', {dy, indices}),
    }),
  }),
  TensorScatterUpdateGrad: rule({
    savesInputs: ['indices'],
    gradients: ({dy, saved: {indices}, shapes}) => ({
      dy: () =>
        kernel('TensorScatterUpdate', {tensor: zeros(shapes.dy, dy.dtype), indices, updates: dy}),
    }),
  }),
  // Equal slices share their gradient evenly, which is exact for any change that keeps them equal.
  Unique: rule<{axis?: number}>({
    savesOutputs: true,
    gradients: (backward) => ({
      x() {
        const {dy, shapes, attrs} = backward;
        if (!isDifferentiable(dy)) return zeros(shapes.x);
        const [, indices] = backward.ys;
        const axis = ((attrs.axis ?? 0) + dy.rank) % dy.rank;
        const counts = kernel(
          'Bincount',
          {x: indices, weights: zeros([0])},
          {size: dy.shape[axis]},
        );
        const column = dy.shape.map((length, i) => (i === axis ? length : 1));
        const weights = kernel('Reciprocal', {x: reshaped(counts, column)});
        const shares = kernel('Multiply', {a: dy, b: weights});
        return kernel('GatherV2', {x: shares, indices}, {axis});
      },
    }),
  }),
  UnsortedSegmentSum: rule({
    savesInputs: ['segmentIds'],
    gradients: ({dy, saved}) => ({
      x: () => kernel('GatherOrZero', {x: dy, indices: saved.segmentIds}),
    }),
  }),
};
