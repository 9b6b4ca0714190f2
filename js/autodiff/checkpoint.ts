// Gradient checkpointing: trades a second run of a function's kernels for the memory of its
// activations. The function itself runs once, on the tape as any other code does.
import type {TensorContainer} from '@tensorflow/tfjs-core';

import {activeBackend} from '../runtime/backend.js';
import type {WasmgradBackend} from '../runtime/backend.js';
import {ENGINE} from '../runtime/engine.js';
import {whileReplaced} from '../runtime/replace.js';
import {Segment} from './segment.js';
import {recordingTape} from './tape.js';
import type {Tape} from './tape.js';

function record<R>(tape: Tape, backend: WasmgradBackend, run: () => R): R {
  const segment = new Segment();
  const firstSaved = tape.saved.length;
  try {
    return whileReplaced(
      backend,
      'onCall',
      (outer) => (call, outputs) => {
        outer?.(call, outputs);
        segment.record(call, outputs);
      },
      run,
    );
  } finally {
    segment.close(tape.saved.slice(firstSaved));
    for (const x of segment.inputs.values()) tape.saved.push(x);
  }
}

/**
 * Returns a function like `tf.tidy(() => f(...args))` that saves only its inputs for a gradient.
 * The backward pass runs its kernels again, and does not call `f`.
 */
export function checkpoint<Args extends unknown[], R extends TensorContainer>(
  f: (...args: Args) => R,
): (...args: Args) => R {
  if (typeof f !== 'function') throw new Error('checkpoint: f must be a function');
  return (...args) => {
    const run = (): R => ENGINE.tidy(() => f(...args));
    const [tape, backend] = [recordingTape(), activeBackend()];
    return tape && backend ? record(tape, backend, run) : run();
  };
}
