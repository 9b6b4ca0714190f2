// What a trace must know about an optimizer whose JavaScript is the user's own.
import type {Optimizer} from '@tensorflow/tfjs-core';

import {currentDeferral} from '../../jit/deferral.js';
import {withFeed} from '../../jit/feed.js';
import type {Feed} from '../../jit/feed.js';
import {fieldsGuard} from '../../jit/guards.js';
import {REASONS} from '../../jit/reasons.js';
import {Recording} from '../../jit/recording.js';
import {baseOf, has, patch} from '../patch.js';
import type {Patch} from '../patch.js';

interface Counting {
  iterations_?: number;
  readonly iterations: number;
  incrementIterations(): void;
}

/** A replay of a user's own optimizer is valid only while its fields stay the same. */
export function guardFieldsOf(optimizer: Optimizer | Counting): void {
  Recording.current?.guards.push(fieldsGuard(optimizer, ['iterations_']));
}

const counters = new WeakMap<Counting, Feed>();

/** A feed of no numbers. It lets a replay count a step, and a failed trace take one back. */
function counterOf(optimizer: Counting): Feed {
  const add = (steps: number): void => {
    optimizer.iterations_ = (optimizer.iterations_ ?? 0) + steps;
  };
  const counter = counters.get(optimizer) ?? {
    next() {
      add(1);
      return new Float32Array();
    },
    undo: () => add(-1),
  };
  counters.set(optimizer, counter);
  return counter;
}

export const iterationsPatch: Patch = patch<Counting>({
  name: 'optimizer-iterations',
  reason:
    "A replay would not count the steps of a user's own optimizer, and would go on with an old count.",
  target: baseOf('SGD', 'incrementIterations'),
  probe: has('iterations'),
  replace: (stock) => ({
    get iterations(): number {
      Recording.current?.refuse(REASONS.iterations);
      return Reflect.get(stock, 'iterations', this);
    },
    incrementIterations() {
      if (!currentDeferral()) return stock.incrementIterations.call(this);
      withFeed(counterOf(this), () => undefined);
      guardFieldsOf(this);
    },
  }),
});
