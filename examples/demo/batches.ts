// The training batches. They are made without tfjs, so every backend gets the very same ones.
import {SIDE} from '../mnist/digits.mjs';
import type {Digit} from '../mnist/digits.mjs';

const BATCH_SIZE = 32;

/** Lehmer's generator, of numbers between 0 and 1. Each one gives the same sequence. */
export function seededRandom(): () => number {
  let state = 1;
  return () => {
    state = (state * 48271) % 0x7fffffff;
    return state / 0x7fffffff;
  };
}

/** MNIST's digits lean to the right and are narrow. Those drawn on a pad are often upright and round. */
function distort({label, pixels}: Digit, random: () => number): Digit {
  const [scale, shear] = [0.7 + 0.4 * random(), 0.2 - 0.6 * random()];
  const middle = SIDE / 2;
  const distorted = new Uint8Array(SIDE * SIDE);
  const inkAt = (x: number, y: number) => (x >= 0 && x < SIDE ? pixels[y * SIDE + x] : 0);
  for (let y = 0; y < SIDE; y++) {
    for (let x = 0; x < SIDE; x++) {
      const source = middle + scale * (x - middle) + shear * (y - middle);
      const left = Math.floor(source);
      const share = source - left;
      distorted[y * SIDE + x] = (1 - share) * inkAt(left, y) + share * inkAt(left + 1, y) + 0.5;
    }
  }
  return {label, pixels: distorted};
}

export function nextBatch(digits: Digit[], random: () => number): Digit[] {
  const pick = () => digits[Math.floor(random() * digits.length)];
  return Array.from({length: BATCH_SIZE}, () => distort(pick(), random));
}
