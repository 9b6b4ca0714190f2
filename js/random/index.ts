// Random tensors that are drawn in wasm, so `jit` can replay them.
import {dropout, mul, randomNormal, randomUniform, tidy} from '@tensorflow/tfjs-core';
import type {Tensor} from '@tensorflow/tfjs-core';

import {activeBackend} from '../backend.js';
import {ENGINE} from '../engine.js';
import {isList} from '../kernels/glue.js';
import {isTensor} from '../tree.js';
import {generator} from './generator.js';

/** Another backend lacks our kernels, and runs tfjs's op with a seed that is made from ours. */
function draw(
  kernelName: string,
  attrs: object,
  elsewhere: (seed: number) => Tensor,
  finish = (numbers: Tensor): Tensor => numbers,
): Tensor {
  const number = generator.draws;
  const result = tidy(() => {
    if (ENGINE.backend !== activeBackend())
      return elsewhere(`${generator.seed} ${number}` as never);
    const state = ENGINE.makeTensor(generator.state(number), [4], 'int32');
    generator.onDraw?.(state, number);
    return finish(ENGINE.runKernel(kernelName, {state}, attrs as never));
  });
  generator.draws++;
  return result;
}

function check(condition: boolean, message: string): void {
  if (!condition) throw new Error(`random.${message}`);
}

function checkShape(name: string, shape: readonly number[]): number[] {
  const list = isList(shape) ? [...shape] : [NaN];
  check(
    list.every((n) => Number.isInteger(n) && n >= 0),
    `${name}: the shape must be a list of integers >= 0`,
  );
  return list;
}

export const random = {
  /** The same seed gives the same numbers again, with or without `jit`, on any number of threads. */
  seed: (seed: number): void => {
    check(Number.isSafeInteger(seed), `seed: the seed must be an integer, but is ${seed}`);
    Object.assign(generator, {seed, draws: 0, seeds: generator.seeds + 1});
  },

  /** float32 numbers from `min` up to, but not including, `max`. */
  uniform: (shape: readonly number[], min = 0, max = 1): Tensor => {
    const dimensions = checkShape('uniform', shape);
    const isRange =
      [min, max].every((x) => Number.isFinite(x) && Number.isFinite(Math.fround(x))) && min <= max;
    check(isRange, `uniform: min and max must be finite and in order, but are ${min} and ${max}`);
    return draw('PhiloxUniform', {shape: dimensions, min, max}, (seed) =>
      randomUniform(dimensions, min, max, 'float32', seed),
    );
  },

  normal: (shape: readonly number[], mean = 0, stdDev = 1): Tensor => {
    const dimensions = checkShape('normal', shape);
    const isValid = Number.isFinite(mean) && Number.isFinite(stdDev) && stdDev >= 0;
    check(
      isValid,
      `normal: mean must be finite and stdDev >= 0, but they are ${mean} and ${stdDev}`,
    );
    return draw('PhiloxNormal', {shape: dimensions, mean, stdDev}, (seed) =>
      randomNormal(dimensions, mean, stdDev, 'float32', seed),
    );
  },

  /** Sets each element to 0 with the probability `rate`, and divides the others by 1 - rate. */
  dropout: <T extends Tensor>(x: T, rate: number): T => {
    check(isTensor(x) && x.dtype === 'float32', 'dropout: x must be a float32 tensor');
    check(
      Number.isFinite(rate) && rate >= 0 && rate < 1,
      `dropout: rate must be in [0, 1), but is ${rate}`,
    );
    const elsewhere = (seed: number): Tensor => dropout(x, rate, undefined, seed);
    return draw('PhiloxDropoutMask', {shape: x.shape, rate}, elsewhere, (mask) =>
      mul(x, mask),
    ) as T;
  },
};
