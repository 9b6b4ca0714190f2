// The layers with which a graph from Keras keeps its masks.
import * as tf from '@tensorflow/tfjs-core';

import type {Mask} from '../patches/training/types.js';
import {alignedTo} from '../patches/training/weighting.js';
import {define} from './definition.js';
import {OPS} from './ops/table.js';
import * as option from './options.js';
import {broadcast, toOneRank} from './shapes.js';

/** Gives its first input the second as its mask. It stands for a call's `mask` argument. */
export const withMask = define({
  className: 'WithMask',
  options: {},
  inputs: [2, 2],
  call: (_, [x]) => tf.clone(x),
  outputMask: ([, mask]) => tf.cast(mask, 'bool'),
});

/** Gives its first input the mask that comes with its second. With one input, it drops the mask. */
export const withMaskOf = define({
  className: 'WithMaskOf',
  options: {},
  inputs: [1, 2],
  call: (_, [x]) => tf.clone(x),
  outputMask: (_, masks) => masks[1],
});

/** There is none unless every input has one. A step counts if it does in any input. */
const maskOfMerge = (masks: Mask[], count: number): Mask =>
  masks.filter(Boolean).length === count
    ? (masks as tf.Tensor[]).reduce((a, b) => tf.logicalOr(a, b))
    : undefined;

const where = (mask: Mask, x: tf.Tensor, other: tf.Tensor | number): tf.Tensor =>
  mask ? tf.where(tf.cast(alignedTo(x, mask), 'bool'), x, other) : x;

type Merge = (inputs: tf.Tensor[], masks: Mask[]) => tf.Tensor;

/** Where one side is padding, the other stands in for it. */
const extreme =
  (pick: (a: tf.Tensor, b: tf.Tensor) => tf.Tensor): Merge =>
  (inputs, masks) =>
    inputs.reduce((soFar, x, i) => {
      const next = where(masks[i], x, soFar);
      return pick(where(maskOfMerge(masks.slice(0, i), i), soFar, next), next);
    });

const sum: Merge = (inputs) => inputs.reduce((a, b) => tf.add(a, b));

const MERGES: Record<string, Merge> = {
  add: sum,
  average: (inputs, masks) => tf.div(sum(inputs, masks), inputs.length),
  maximum: extreme(tf.maximum),
  minimum: extreme(tf.minimum),
  multiply(inputs, masks) {
    const product = inputs.map((x, i) => where(masks[i], x, 1)).reduce((a, b) => tf.mul(a, b));
    return where(maskOfMerge(masks, inputs.length), product, 0);
  },
  subtract: ([a, b]) => tf.sub(a, b),
};

/** A merge of Keras 3, in a model that has masks. tfjs's own merges treat those as Keras 2 does. */
export const maskedMerge = define({
  className: 'MaskedMerge',
  options: {merge: option.oneOf(...Object.keys(MERGES))},
  inputs: [1, Infinity],
  outputShape: (_, shapes) => broadcast(...toOneRank(shapes)),
  call({merge}, inputs, {masks}) {
    const shapes = toOneRank(inputs.map(({shape}) => shape));
    const aligned = inputs.map((x, i) => tf.reshape(x, shapes[i]));
    return MERGES[merge](aligned, masks);
  },
  outputMask: (inputs, masks) => maskOfMerge(masks, inputs.length),
});

/** Keras 3's Concatenate in such a model. Where the features are joined, a step counts if any does. */
export const maskedConcatenate = define({
  className: 'MaskedConcatenate',
  options: {axis: option.integer},
  inputs: [1, Infinity],
  outputShape: ({axis}, shapes) =>
    OPS.Concatenate.shape(...([shapes.map((shape) => ({shape})), axis] as never[])),
  call: ({axis}, inputs) => tf.concat(inputs, axis),
  outputMask(inputs, masks, _, {axis}) {
    if (!masks.some(Boolean)) return undefined;
    return tf.tidy(() => {
      const steps = inputs.map((x, i) => {
        const shape = [...x.shape.slice(0, -1), 1];
        const mask = masks[i];
        return mask ? tf.broadcastTo(alignedTo(x, mask), shape) : tf.ones(shape);
      });
      return tf.any(tf.cast(tf.concat(steps, axis), 'bool'), -1);
    });
  },
});
