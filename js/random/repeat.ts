// Runs a function again with the random numbers of its first run.
import {whileReplaced} from '../replace.js';
import {generator} from './generator.js';

const OUT_OF_STEP =
  'checkpoint: the function ran other random ops when it ran again. A layer draws its weights in ' +
  'its first call, so build it before you use it in a checkpoint.';

/** tfjs seeds every unseeded random op from Math.random, so its few values are all that we keep. */
export function repeatable<R>(run: () => R): {result: R; repeat: () => R} {
  const {seed, draws} = generator;
  const seeds: number[] = [];
  const result = whileReplaced(Math, 'random', (draw) => () => (seeds[seeds.length] = draw()), run);
  const finalDraws = generator.draws;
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
      const again = whileReplaced(Math, 'random', replaying, run);
      // A run that draws nothing cannot be out of step.
      const isOutOfStep =
        (next > 0 && next !== seeds.length) ||
        (generator.draws !== draws && generator.draws !== finalDraws);
      if (isOutOfStep) throw new Error(OUT_OF_STEP);
      return again;
    } finally {
      Object.assign(generator, present);
    }
  };
  return {result, repeat};
}
