// Moving data is linear, so each gradient is the adjoint kernel, which has a rule of its own.
import {util} from '@tensorflow/tfjs-core';
import type {Tensor} from '@tensorflow/tfjs-core';

import {kernel, reshaped, rule, ZERO, zeros} from '../rule.js';
import type {Gradients, Rule, Rules} from '../rule.js';

type Indices = number | ArrayLike<number>;

interface Axis {
  axis?: number;
}

interface Blocks {
  blockShape: Indices;
  paddings?: unknown;
  crops?: unknown;
}

/** The most axes of repetitions that fit, with the axes between them, in a kernel's 16. */
const MAX_SUMMED_AXES = 7;

const toList = (indices: Indices): number[] =>
  typeof indices === 'number' ? [indices] : Array.from(indices);

/** The rule of a kernel with one input, whose adjoint takes the same attributes. */
function adjoint(name: string, input = 'x', adjointInput = input): Rule {
  return rule({
    gradients: ({dy, attrs}) => ({[input]: () => kernel(name, {[adjointInput]: dy}, attrs)}),
  });
}

/** Sums the repetitions: each tiled axis of dy unfolds into (repetition, position). */
function sumTiles(dy: Tensor, shape: number[]): Tensor {
  if (dy.size === 0) return zeros(shape);
  // Lengths to keep and lengths to sum alternate, starting and ending with one to keep.
  let lengths = [1];
  shape.forEach((length, axis) => {
    const reps = dy.shape[axis] / length;
    const last = lengths.length - 1;
    if (reps > 1 && last > 0 && lengths[last] === 1) lengths[last - 1] *= reps;
    else if (reps > 1) lengths.push(reps, 1);
    lengths[lengths.length - 1] *= length;
  });
  let x = dy;
  while (lengths.length > 1) {
    const count = Math.min(lengths.length >> 1, MAX_SUMMED_AXES);
    const unfolded = [...lengths.slice(0, 2 * count), util.sizeFromShape(lengths.slice(2 * count))];
    const axis = Array.from({length: count}, (_, i) => 2 * i + 1);
    x = kernel('Sum', {x: reshaped(x, unfolded)}, {axis});
    const rest = lengths.slice(2 * count + 1);
    lengths = [x.size / util.sizeFromShape(rest), ...rest];
  }
  return reshaped(x, shape);
}

export const movementRules: Rules = {
  BatchToSpaceND: rule<Blocks>({
    gradients: ({dy, attrs: {blockShape, crops}}) => ({
      x: () => kernel('SpaceToBatchND', {x: dy}, {blockShape, paddings: crops}),
    }),
  }),
  Concat: rule<Axis>({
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
  DepthToSpace: adjoint('SpaceToDepth'),
  Diag: rule({
    gradients: ({dy, shapes}) => ({
      x() {
        const diagonal = {begin: 0, end: dy.size, strides: util.sizeFromShape(shapes.x) + 1};
        return reshaped(kernel('StridedSlice', {x: reshaped(dy, [dy.size])}, diagonal), shapes.x);
      },
    }),
  }),
  DynamicSlice: rule<Axis>({
    savesInputs: ['start'],
    gradients: ({dy, saved: {start}, shapes, attrs: {axis}}) => ({
      x: () => kernel('DynamicUpdate', {x: zeros(shapes.x, dy.dtype), update: dy, start}, {axis}),
    }),
  }),
  DynamicUpdate: rule<Axis>({
    savesInputs: ['start'],
    gradients: ({dy, saved: {start}, shapes, attrs: {axis = 0}}) => ({
      x: () =>
        kernel('DynamicUpdate', {x: dy, update: zeros(shapes.update, dy.dtype), start}, {axis}),
      update: () => kernel('DynamicSlice', {x: dy, start}, {size: shapes.update.at(axis), axis}),
    }),
  }),
  FlipLeftRight: adjoint('FlipLeftRight', 'image'),
  MirrorPad: adjoint('MirrorPadGrad', 'x', 'dy'),
  MirrorPadGrad: adjoint('MirrorPad', 'dy', 'x'),
  OnesLike: ZERO,
  Pack: rule<Axis>({
    gradients({dy, attrs}) {
      // One pass over dy costs less than a strided call for each of many small inputs.
      const parts = kernel('Unpack', {value: dy}, attrs) as unknown as Tensor[];
      return Object.fromEntries(parts.map((part, i) => [i, () => part]));
    },
  }),
  PadV2: rule<{paddings: Indices[]}>({
    gradients: ({dy, shapes, attrs}) => ({
      x() {
        const begin = Array.from(attrs.paddings, toList)
          .flat()
          .filter((_, i) => i % 2 === 0);
        return kernel('Slice', {x: dy}, {begin, size: shapes.x});
      },
    }),
  }),
  Reverse: adjoint('Reverse'),
  Slice: rule<{begin: Indices}>({
    selectsFrom: 'x',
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
  SpaceToBatchND: rule<Blocks>({
    gradients: ({dy, attrs: {blockShape, paddings}}) => ({
      x: () => kernel('BatchToSpaceND', {x: dy}, {blockShape, crops: paddings}),
    }),
  }),
  SpaceToDepth: adjoint('DepthToSpace'),
  SplitV: rule<Axis>({
    gradients: ({dys, attrs: {axis}}) => ({x: () => kernel('Concat', dys, {axis})}),
  }),
  StridedSlice: rule({
    selectsFrom: 'x',
    gradients: ({dy, shapes, attrs}) => ({
      x: () => kernel('StridedSliceGrad', {dy}, {...attrs, shape: shapes.x}),
    }),
  }),
  StridedSliceGrad: adjoint('StridedSlice', 'dy', 'x'),
  Tile: rule({gradients: ({dy, shapes}) => ({x: () => sumTiles(dy, shapes.x)})}),
  Transpose: rule<{perm: Indices}>({
    gradients: ({dy, attrs}) => ({
      x() {
        const perm = toList(attrs.perm);
        return kernel('Transpose', {x: dy}, {perm: perm.map((_, axis) => perm.indexOf(axis))});
      },
    }),
  }),
  Unpack: rule<Axis>({gradients: ({dys, attrs}) => ({value: () => kernel('Pack', dys, attrs)})}),
  ZerosLike: ZERO,
};
