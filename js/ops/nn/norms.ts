import type {Tensor} from '@tensorflow/tfjs-core';

import {GROUP_NORM, LAYER_NORM, RMS_NORM} from '../../autodiff/composites/norms.js';
import {runComposite} from '../run-composite.js';
import {checker} from './checks.js';

/** One number for each channel, or nothing. */
type Parameter = Tensor | null | undefined;

const DEFAULT_EPSILON = 1e-5;

function checkedInputs(
  op: string,
  x: Tensor,
  parameters: Record<string, Parameter>,
  epsilon: number,
  minRank = 1,
): Record<string, Tensor> {
  const check = checker(op);
  check.tensor(x, 'x', 'float32');
  check(x.rank >= minRank, `x must have rank ${minRank} or more, but has rank ${x.rank}`);
  check(
    Number.isFinite(epsilon) && epsilon >= 0,
    `epsilon must be a finite number >= 0, but is ${epsilon}`,
  );
  const inputs: Record<string, Tensor> = {x};
  for (const [name, given] of Object.entries(parameters)) {
    if (given === undefined || given === null) continue;
    check.tensor(given, name, 'float32');
    check.shape(given, name, x.shape.slice(-1));
    inputs[name] = given;
  }
  return inputs;
}

/** `(x - mean) / sqrt(variance + epsilon) * scale + offset`, along the last axis. */
export function layerNorm<T extends Tensor>(
  x: T,
  scale?: Parameter,
  offset?: Parameter,
  epsilon = DEFAULT_EPSILON,
): T {
  const inputs = checkedInputs('layerNorm', x, {scale, offset}, epsilon);
  return runComposite(LAYER_NORM, inputs, {epsilon})[0] as T;
}

/** `x / sqrt(mean(x * x) + epsilon) * scale`, along the last axis. */
export function rmsNorm<T extends Tensor>(x: T, scale?: Parameter, epsilon = DEFAULT_EPSILON): T {
  return runComposite(RMS_NORM, checkedInputs('rmsNorm', x, {scale}, epsilon), {epsilon})[0] as T;
}

/**
 * Normalises each group of neighbouring channels, over all the positions of one sample. x has the
 * shape [batch, ..., channels].
 */
export function groupNorm<T extends Tensor>(
  x: T,
  groups: number,
  scale?: Parameter,
  offset?: Parameter,
  epsilon = DEFAULT_EPSILON,
): T {
  const inputs = checkedInputs('groupNorm', x, {scale, offset}, epsilon, 2);
  const channels = x.shape[x.rank - 1];
  checker('groupNorm')(
    Number.isInteger(groups) && groups > 0 && channels % groups === 0,
    `${channels} channels cannot form ${groups} equal groups`,
  );
  return runComposite(GROUP_NORM, inputs, {epsilon, groups})[0] as T;
}
