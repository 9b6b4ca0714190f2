// Numbers that JavaScript works out anew for every step, such as a learning rate or the state of a
// random draw. A replay skips the code that asked for them, and asks the feed itself.
import type {Tensor, TensorContainer} from '@tensorflow/tfjs-core';

import {activeBackend} from '../runtime/backend.js';
import {ENGINE} from '../runtime/engine.js';

export interface Feed {
  /** Gives the numbers of one more step, and counts that step. */
  next(): Float32Array | Int32Array;
  /** Takes the last step back, because it has failed. */
  undo(): void;
  /** A value that a replayed function must not set, since a replay would not set it again. */
  readonly learningRate?: number;
}

/** What a trace needs to know about feeds. */
export interface FeedListener {
  onFeed(feed: Feed, numbers: Tensor, undo: () => void): void;
}

let isFeeding = false;

/** Whether a feed is working out its numbers, for which it may call Math.random. */
export const isInsideFeed = (): boolean => isFeeding;

export function nextOf(feed: Feed): Float32Array | Int32Array {
  isFeeding = true;
  try {
    return feed.next();
  } finally {
    isFeeding = false;
  }
}

/** Gives `use` the feed's next numbers. The step is taken back if `use` or one of its kernels fails. */
export function withFeed<T extends TensorContainer>(feed: Feed, use: (numbers: Tensor) => T): T {
  const values = nextOf(feed);
  let isUndone = false;
  const undo = (): void => {
    if (!isUndone) feed.undo();
    isUndone = true;
  };
  try {
    return ENGINE.tidy(() => {
      const dtype = values instanceof Int32Array ? 'int32' : 'float32';
      const numbers = ENGINE.makeTensor(values, [values.length], dtype);
      (activeBackend()?.tracer as FeedListener | undefined)?.onFeed(feed, numbers, undo);
      return use(numbers);
    });
  } catch (error) {
    undo();
    throw error;
  }
}
