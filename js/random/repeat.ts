// Runs a function again with the random numbers of its first run.
import {whileReplaced} from '../replace.js';
import {generator} from './generator.js';

/** tfjs seeds every unseeded random op from Math.random, so its few values are all that we keep. */
export function repeatable<R>(run: () => R): {result: R; repeat: () => R} {
  const {seed, draws} = generator;
  const seeds: number[] = [];
  const result = whileReplaced(Math, 'random', (draw) => () => (seeds[seeds.length] = draw()), run);
  const repeat = (): R => {
    let next = 0;
    const replaying = (draw: () => number) => (): number => {
      // The original is still called, because jit watches it for unseeded ops.
      const fresh = draw();
      return seeds[next++] ?? fresh;
    };
    const present = {seed: generator.seed, draws: generator.draws};
    Object.assign(generator, {seed, draws});
    try {
      return whileReplaced(Math, 'random', replaying, run);
    } finally {
      Object.assign(generator, present);
    }
  };
  return {result, repeat};
}
