import {tidy} from '@tensorflow/tfjs-core';
import type {Tensor} from '@tensorflow/tfjs-core';

import {geluInOps} from '../../autodiff/composites/gelu.js';
import {kernel} from '../../autodiff/rule.js';
import {runsFusedKernels} from '../run-composite.js';
import {checker} from './checks.js';

export interface GeluOptions {
  /** Whether to use the approximation by tanh, as GPT-2 does. The default is false. */
  approximate?: boolean;
}

/** The Gaussian error linear unit: x times the probability that a normal variable is below x. */
export function gelu<T extends Tensor>(x: T, options: GeluOptions = {}): T {
  const check = checker('gelu');
  check.tensor(x, 'x', 'float32');
  const approximate = typeof options === 'object' ? (options?.approximate ?? false) : undefined;
  check(typeof approximate === 'boolean', 'the options must be {approximate: true or false}');
  if (runsFusedKernels()) return kernel(approximate ? 'GeluTanh' : 'Gelu', {x}) as T;
  return tidy(() => geluInOps(x, Boolean(approximate))) as T;
}
