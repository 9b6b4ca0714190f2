// Moving data is linear, so each gradient is the adjoint kernel, which has a row of its own.
import type {Tensor} from '@tensorflow/tfjs-core';

import {kernel, reshaped, rule, sumTo, ZERO} from '../rule.js';
import type {Gradients, Rules} from '../rule.js';

type Indices = number | ArrayLike<number>;

const toList = (indices: Indices): number[] =>
  typeof indices === 'number' ? [indices] : Array.from(indices);

/** Sums the repetitions: each axis of dy unfolds into (repetition, position). */
function sumTiles(dy: Tensor, shape: number[]): Tensor {
  const unfolded = shape.flatMap((length, axis) => [dy.shape[axis] / (length || 1), length]);
  const summed = shape.flatMap((length) => [1, length]);
  return reshaped(sumTo(reshaped(dy, unfolded), summed), shape);
}

export const movementRules: Rules = {
  Concat: rule<{axis?: number}>({
    gradients({dy, shapes, attrs}) {
      const axis = ((attrs.axis ?? 0) + dy.rank) % dy.rank;
      const gradients: Gradients = {};
      let offset = 0;
      for (const [name, size] of Object.entries(shapes)) {
        const begin = size.map((_, i) => (i === axis ? offset : 0));
        gradients[name] = () => kernel('Slice', {x: dy}, {begin, size});
        offset += size[axis];
      }
      return gradients;
    },
  }),
  OnesLike: ZERO,
  PadV2: rule<{paddings: number[][]}>({
    gradients: ({dy, shapes, attrs}) => ({
      x: () => kernel('Slice', {x: dy}, {begin: attrs.paddings.map((p) => p[0]), size: shapes.x}),
    }),
  }),
  Slice: rule<{begin: Indices}>({
    gradients: ({dy, shapes, attrs}) => ({
      x() {
        const begin = toList(attrs.begin);
        const paddings = shapes.x.map((length, axis) => {
          const before = begin.at(axis) ?? 0;
          return [before, length - before - dy.shape[axis]];
        });
        return kernel('PadV2', {x: dy}, {paddings, constantValue: 0});
      },
    }),
  }),
  Tile: rule({gradients: ({dy, shapes}) => ({x: () => sumTiles(dy, shapes.x)})}),
  Transpose: rule<{perm: Indices}>({
    gradients: ({dy, attrs}) => ({
      x() {
        const perm = toList(attrs.perm);
        return kernel('Transpose', {x: dy}, {perm: perm.map((_, axis) => perm.indexOf(axis))});
      },
    }),
  }),
  ZerosLike: ZERO,
};
