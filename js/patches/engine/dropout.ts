// The main entry cannot replace `tf.dropout`. It knows that op only by its scope and by its call of
// Math.random, so inside a compiled function it watches Math.random.
import {isInsideFeed} from '../../jit/feed.js';
import {REASONS} from '../../jit/reasons.js';
import {Recording} from '../../jit/recording.js';
import {uniform} from '../../ops/draw.js';
import {ENGINE, IS_KNOWN_ENGINE} from '../../runtime/engine.js';
import {patch} from '../patch.js';
import type {Patch} from '../patch.js';

let isWatching = false;
/** Set once `tf.dropout` has chosen its seed. The upload of its numbers comes next. */
let isDropoutDrawing = false;

/** tfjs calls Math.random once for each random op that has no seed. */
function onMathRandom(): void {
  if (isInsideFeed()) return;
  isDropoutDrawing = ENGINE.state.scopeStack.at(-2)?.name === 'dropout__op';
  if (!isDropoutDrawing) Recording.current?.refuse(REASONS.random);
}

/** Makes `f` draw the numbers of `tf.dropout` from our generator, and tells a recording of any others. */
export function watchingRandom<Args extends unknown[], R>(f: (...args: Args) => R): typeof f {
  return (...args) => {
    if (isWatching) return f(...args);
    const {random} = Math;
    const watched = (): number => {
      if (isWatching) onMathRandom();
      return random();
    };
    Math.random = watched;
    isWatching = true;
    try {
      return f(...args);
    } finally {
      isWatching = isDropoutDrawing = false;
      // The function may have put a generator of its own there.
      if (Math.random === watched) Math.random = random;
    }
  };
}

export const dropoutPatch: Patch = patch<typeof ENGINE>({
  name: 'dropout-op',
  reason:
    "`tf.dropout` draws in JavaScript, where neither a replay nor `random.seed` reaches it. The patch acts in a jitted function and in a model's steps.",
  target: () => ENGINE,
  probe: () => IS_KNOWN_ENGINE,
  replace: (stock) => ({
    makeTensor(values, shape, dtype, backend) {
      if (!isDropoutDrawing) return stock.makeTensor.call(this, values, shape, dtype, backend);
      isDropoutDrawing = false;
      return uniform(shape);
    },
  }),
});
