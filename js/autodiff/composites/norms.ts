// Layer norm, RMS norm, group norm, and batch norm in training. The channels are on the last axis.
import {
  add,
  mean,
  mul,
  relu,
  relu6,
  reshape,
  rsqrt,
  square,
  sub,
  util,
} from '@tensorflow/tfjs-core';
import type {NamedTensorMap, Tensor} from '@tensorflow/tfjs-core';

import {runUnrecorded} from '../../runtime/engine.js';
import {compositeRules} from '../composite.js';
import type {Composite} from '../composite.js';
import {kernelOutputs, once} from '../rule.js';

export const RECTIFIERS = {relu, relu6};
export type Rectifier = keyof typeof RECTIFIERS;

interface Attributes {
  epsilon: number;
  groups?: number;
  activation?: Rectifier;
}

/** The normalised x, its mean and its variance. */
function standardize(x: Tensor, axes: number | number[], epsilon: number): Tensor[] {
  // A large mean is rounded coarsely, so what remains of it is subtracted in a second step.
  const center = runUnrecorded(() => mean(x, axes, true));
  const nearly = sub(x, center);
  const remainder = mean(nearly, axes, true);
  const deviation = sub(nearly, remainder);
  const variance = mean(square(deviation), axes, true);
  return [mul(deviation, rsqrt(add(variance, epsilon))), add(center, remainder), variance];
}

function affine(x: Tensor, {scale, offset}: NamedTensorMap): Tensor {
  const scaled = scale ? mul(x, scale) : x;
  return offset ? add(scaled, offset) : scaled;
}

/** The last output of each kernel holds the statistics that its gradient kernel reads. */
const norm = (
  kernel: string,
  definition: Composite<Attributes>['definition'],
): Composite<Attributes> => ({
  kernel,
  definition,
  savesOutputs: 'last',
  gradients({dy, saved, ys: [statistics], attrs}) {
    const all = once(() => kernelOutputs(`${kernel}Grad`, {dy, statistics, ...saved}, attrs));
    return {x: () => all()[0], scale: () => all()[1], offset: () => all()[2]};
  },
});

export const LAYER_NORM = norm('LayerNorm', (inputs, {epsilon}) =>
  affine(standardize(inputs.x, -1, epsilon)[0], inputs),
);

export const RMS_NORM = norm('RmsNorm', (inputs, {epsilon}) =>
  affine(mul(inputs.x, rsqrt(add(mean(square(inputs.x), -1, true), epsilon))), inputs),
);

export const GROUP_NORM = norm('GroupNorm', (inputs, {epsilon, groups = 1}) => {
  const {shape} = inputs.x;
  const pixels = util.sizeFromShape(shape.slice(1, -1));
  const grouped = reshape(inputs.x, [shape[0], pixels, groups, shape.at(-1)! / groups]);
  return affine(reshape(standardize(grouped, [1, 3], epsilon)[0], shape), inputs);
});

/** It also gives the mean and the variance of each channel. */
export const BATCH_NORM = norm('BatchNormTraining', (inputs, {epsilon, activation}) => {
  const {shape} = inputs.x;
  const [normalized, ...moments] = standardize(inputs.x, [...shape.keys()].slice(0, -1), epsilon);
  const y = affine(normalized, inputs);
  return [activation ? RECTIFIERS[activation](y) : y, ...moments.map((m) => reshape(m, [-1]))];
});

export const normRules = compositeRules(LAYER_NORM, RMS_NORM, GROUP_NORM, BATCH_NORM);
