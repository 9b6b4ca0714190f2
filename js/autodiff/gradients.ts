// Takes the place of `engine.gradients`, which is behind tf.grad, the optimizers and `fit`.
import type {Tensor} from '@tensorflow/tfjs-core';

import {activeBackend} from '../runtime/backend.js';
import {ENGINE} from '../runtime/engine.js';
import {flag} from '../runtime/flags.js';
import {isTensor} from '../runtime/tree.js';
import {BackwardPass} from './backward.js';
import {kernel} from './rule.js';
import {recordingTape, Tape, withTape} from './tape.js';

/** A nested gradient uses the same kind of tape as the one around it. */
export function usesOwnPass(): boolean {
  if (ENGINE.isTapeOn()) return recordingTape() !== undefined;
  return activeBackend() !== undefined && flag('WASMGRAD_NATIVE_GRADIENTS');
}

/**
 * Gives `body` a tape that watches the xs. Inside another gradient it is that one's tape, so the
 * backward pass is recorded too, and must leave the saved tensors alone: `isOwn` is then false.
 */
export function usingTape<T>(xs: readonly Tensor[], body: (tape: Tape, isOwn: boolean) => T): T {
  const outer = recordingTape();
  const tape = outer ?? new Tape();
  for (const x of xs) tape.watch(x);
  tape.depth++;
  try {
    return withTape(outer, () => body(tape, !outer));
  } finally {
    tape.depth--;
    if (!outer) tape.dispose();
  }
}

// The messages are tfjs's.
const NOT_CONNECTED =
  'Cannot compute gradient of y=f(x) with respect to x. Make sure that the f you passed encloses ' +
  'all operations that lead from x to y.';

export function gradients<T extends Tensor>(
  f: () => T,
  xs: Tensor[],
  dy?: T | null,
  allowNoGradients = false,
): {value: T; grads: Tensor[]} {
  if (xs.length === 0) throw new Error('gradients() received an empty list of xs.');
  const body = (tape: Tape, isOwn: boolean): {value: T; grads: Tensor[]} => {
    const y = withTape(tape, () => ENGINE.tidy('forward', f));
    if (!isTensor(y)) throw new Error('The result y returned by f() must be a tensor.');
    if (dy && dy.dtype !== 'float32' && !(dy.dtype === 'complex64' && y.dtype === dy.dtype)) {
      throw new Error(`dy must have 'float32' dtype, but has '${dy.dtype}'`);
    }
    const pass = new BackwardPass(tape.nodes, xs, [y]);
    if (!allowNoGradients && !xs.every((x) => pass.isConnected(x))) throw new Error(NOT_CONNECTED);
    const seed = dy ?? kernel('Fill', {}, {shape: y.shape, value: 1, dtype: 'float32'});
    return {value: y, grads: pass.run([seed], isOwn) as Tensor[]};
  };
  return ENGINE.tidy(() => usingTape(xs, body));
}
