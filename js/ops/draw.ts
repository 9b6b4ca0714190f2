// Draws random tensors from a stream. The generator is counter-based: a tensor depends only on the
// stream's seed, and on how many were drawn before it. src/simd/philox.h has the generator.
import {
  add,
  argMax,
  cast,
  div,
  expandDims,
  greaterEqual,
  log,
  neg,
  randomNormal,
  randomUniform,
  scalar,
  sub,
  tidy,
  topk,
  zeros,
} from '@tensorflow/tfjs-core';
import type {NamedTensorMap, Tensor} from '@tensorflow/tfjs-core';

import {withFeed} from '../jit/feed.js';
import type {Feed} from '../jit/feed.js';
import {activeBackend} from '../runtime/backend.js';
import {ENGINE} from '../runtime/engine.js';

const WORD = 2 ** 32;

export const anySeed = (): number => Math.floor(Math.random() * Number.MAX_SAFE_INTEGER);

export class Stream implements Feed {
  draws = 0;

  /** Without a seed, each draw takes one from Math.random, so a program that seeds that repeats. */
  constructor(public seed?: number) {}

  /** The low and high words of the seed, and then those of the draw's number. */
  next(): Int32Array {
    if (this.seed === undefined) {
      const seed = anySeed();
      return Int32Array.of(seed, seed / WORD, 0, 0);
    }
    const draw = this.draws++;
    return Int32Array.of(this.seed, Math.floor(this.seed / WORD), draw, draw / WORD);
  }

  undo(): void {
    if (this.seed !== undefined) this.draws--;
  }
}

/** The stream of all that has no seed of its own. `random.seed` restarts it. */
export const generator = new Stream();

const ownStreams = new WeakMap<object, {seed: number; stream: Stream}>();

/** The stream of a layer that has its own seed. It advances at each draw. */
export function streamOf(owner: object, seed: number | null | undefined): Stream | undefined {
  if (seed === null || seed === undefined) return undefined;
  let own = ownStreams.get(owner);
  if (own?.seed !== seed) {
    // tfjs also takes seeds such as 0.42, whose fraction must not be lost.
    const whole = Number.isInteger(seed) ? seed : Math.round(seed * WORD);
    ownStreams.set(owner, (own = {seed, stream: new Stream(whole)}));
  }
  return own.stream;
}

/** A seed for one of tfjs's random ops. They hash its text, so any text serves as well. */
export function nextSeed(stream = generator): number {
  return stream.next().join() as never;
}

/** Another backend lacks our kernels, and runs tfjs's ops with a seed that is made from ours. */
function draw(
  kernelName: string,
  attrs: object,
  stream: Stream,
  elsewhere: (seed: number) => Tensor,
  inputs?: NamedTensorMap,
): Tensor {
  if (ENGINE.backend !== activeBackend()) return tidy(() => elsewhere(nextSeed(stream)));
  return withFeed(stream, (state) =>
    ENGINE.runKernel<Tensor>(kernelName, {state, ...inputs}, attrs as never),
  );
}

export function uniform(shape: number[], min = 0, max = 1, stream = generator): Tensor {
  return draw('PhiloxUniform', {shape, min, max}, stream, (seed) =>
    randomUniform(shape, min, max, 'float32', seed),
  );
}

export function normal(shape: number[], mean = 0, stdDev = 1, stream = generator): Tensor {
  return draw('PhiloxNormal', {shape, mean, stdDev}, stream, (seed) =>
    randomNormal(shape, mean, stdDev, 'float32', seed),
  );
}

/** Each element is 0 with the probability `rate`, and otherwise 1 / (1 - rate). */
export function dropoutMask(shape: number[], rate: number, stream = generator): Tensor {
  return draw('PhiloxDropoutMask', {shape, rate}, stream, (seed) => {
    const isKept = greaterEqual(randomUniform(shape, 0, 1, 'float32', seed), rate);
    return div(cast(isKept, 'float32'), 1 - rate);
  });
}

export function integers(shape: number[], min: number, max: number): Tensor {
  // tfjs rounds towards zero, so its range must start there.
  return draw('PhiloxIntegers', {shape, min, max}, generator, (seed) =>
    add(randomUniform(shape, 0, max - min, 'int32', seed), scalar(min, 'int32')),
  );
}

export function permutation(count: number): Tensor {
  return draw('PhiloxPermutation', {count}, generator, (seed) =>
    count
      ? topk(randomUniform([count], 0, 1, 'float32', seed), count).indices
      : zeros([0], 'int32'),
  );
}

/** From logits of shape [rows, classes] to outcomes of shape [rows, samples]. */
export function categorical(logits: Tensor, samples: number): Tensor {
  // tfjs's multinomial gives every row the same numbers, so this takes the Gumbel-max trick.
  const elsewhere = (seed: number): Tensor => {
    const [rows, classes] = logits.shape;
    const u = randomUniform([rows, samples, classes], 1e-30, 1 - 2 ** -24, 'float32', seed);
    return argMax(sub(expandDims(logits, 1), log(neg(log(u)))), 2);
  };
  return draw('PhiloxCategorical', {samples}, generator, elsewhere, {logits});
}
