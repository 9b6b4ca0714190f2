// Random tensors that are drawn in wasm, so `jit` can replay them.
import {mul, reshape, tidy} from '@tensorflow/tfjs-core';
import type {Rank, ShapeMap, Tensor, Tensor1D} from '@tensorflow/tfjs-core';

import {REASONS} from '../jit/reasons.js';
import {Recording} from '../jit/recording.js';
import {isList} from '../runtime/kernels/glue.js';
import {isTensor} from '../runtime/tree.js';
import {
  anySeed,
  categorical,
  dropoutMask,
  generator,
  integers,
  normal,
  permutation,
  uniform,
} from './draw.js';

/** It can be stored as JSON. */
export interface GeneratorState {
  seed: number;
  /** How many tensors have been drawn since the seed was set. */
  draws: number;
}

const isCount = (n: number): boolean => Number.isSafeInteger(n) && n >= 0;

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
    Recording.current?.refuse(REASONS.seed);
    Object.assign(generator, {seed, draws: 0});
  },

  /** A generator that has no seed takes one now, so that its next draws can be repeated. */
  getState: (): GeneratorState => {
    Recording.current?.refuse(REASONS.seed);
    return {seed: (generator.seed ??= anySeed()), draws: generator.draws};
  },

  setState: (state: GeneratorState): void => {
    const isValid = Number.isSafeInteger(state?.seed) && isCount(state.draws);
    check(isValid, 'setState: the state must be one that getState gave');
    random.seed(state.seed);
    generator.draws = state.draws;
  },

  /** int32 numbers from `min` up to, but not including, `max`. */
  randint: <R extends Rank>(shape: Readonly<ShapeMap[R]>, min: number, max: number): Tensor<R> => {
    const dimensions = checkShape('randint', shape);
    check(
      min === (min | 0) && Number.isInteger(max) && min < max && max <= 2 ** 31,
      `randint: min and max must be int32 with min < max, but are ${min} and ${max}`,
    );
    return integers(dimensions, min, max) as Tensor<R>;
  },

  /** The int32 numbers from 0 to n - 1, in a random order. */
  permutation: (n: number): Tensor1D => {
    check(isCount(n), `permutation: n must be an integer >= 0, but is ${n}`);
    return permutation(n) as Tensor1D;
  },

  /**
   * An int32 index along the last axis, with the probabilities softmax(logits). The result lacks that
   * axis, or has `samples` independent draws along it.
   */
  categorical: (logits: Tensor, samples?: number): Tensor => {
    const classes = isTensor(logits) && logits.dtype === 'float32' && logits.shape.at(-1);
    check(Boolean(classes), 'categorical: logits must be a float32 tensor with at least one class');
    check(isCount(samples ?? 1), `categorical: samples must be an integer >= 0, but is ${samples}`);
    return tidy(() => {
      const outcomes = categorical(reshape(logits, [-1, classes as number]), samples ?? 1);
      return reshape(outcomes, logits.shape.slice(0, -1).concat(samples ?? []));
    });
  },

  /** float32 numbers from `min` up to, but not including, `max`. */
  uniform: <R extends Rank>(shape: Readonly<ShapeMap[R]>, min = 0, max = 1): Tensor<R> => {
    const dimensions = checkShape('uniform', shape);
    const isRange =
      [min, max].every((x) => Number.isFinite(x) && Number.isFinite(Math.fround(x))) && min <= max;
    check(isRange, `uniform: min and max must be finite and in order, but are ${min} and ${max}`);
    return uniform(dimensions, min, max) as Tensor<R>;
  },

  normal: <R extends Rank>(shape: Readonly<ShapeMap[R]>, mean = 0, stdDev = 1): Tensor<R> => {
    const dimensions = checkShape('normal', shape);
    const isValid = Number.isFinite(mean) && Number.isFinite(stdDev) && stdDev >= 0;
    check(
      isValid,
      `normal: mean must be finite and stdDev >= 0, but they are ${mean} and ${stdDev}`,
    );
    return normal(dimensions, mean, stdDev) as Tensor<R>;
  },

  /** Sets each element to 0 with the probability `rate`, and divides the others by 1 - rate. */
  dropout: <T extends Tensor>(x: T, rate: number): T => {
    check(isTensor(x) && x.dtype === 'float32', 'dropout: x must be a float32 tensor');
    check(
      Number.isFinite(rate) && rate >= 0 && rate < 1,
      `dropout: rate must be in [0, 1), but is ${rate}`,
    );
    return tidy(() => mul<T>(x, dropoutMask(x.shape, rate)));
  },
};
