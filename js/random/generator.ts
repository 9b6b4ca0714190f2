// The state of our random numbers. The generator is counter-based: a tensor of numbers depends only
// on the seed and on how many tensors were drawn before it. src/simd/philox.h has the generator.
import type {Tensor} from '@tensorflow/tfjs-core';

const WORD = 2 ** 32;

class Generator {
  /** A safe integer. */
  seed = Math.floor(Math.random() * Number.MAX_SAFE_INTEGER);
  /** How many tensors have been drawn since the seed was set. */
  draws = 0;
  /** How many times the seed has been set. */
  seeds = 0;
  /** Tells jit which tensor holds the state of a draw, since that differs at every replay. */
  onDraw: ((state: Tensor, draw: number) => void) | undefined;

  /** The low and high words of the seed, and then those of the draw's number. */
  state(draw: number): Int32Array {
    return Int32Array.of(this.seed, Math.floor(this.seed / WORD), draw, draw / WORD);
  }
}

export const generator = new Generator();
