// Gradient checkpointing: trades a second forward pass for the memory of a function's activations.
import {Tensor, tensor_util, Variable} from '@tensorflow/tfjs-core';
import type {TensorContainer} from '@tensorflow/tfjs-core';

import {ENGINE} from '../engine.js';
import {repeatable} from '../random/repeat.js';
import {mapLeaves, tensorsIn} from '../tree.js';
import {retain} from './alias.js';
import {BackwardPass} from './backward.js';
import {usingTape} from './gradients.js';
import type {Gradients} from './rule.js';
import {recordingTape, Tape, withTape} from './tape.js';

/** The tensors of a result that `tidy` keeps, if they were made after the tensor with this id. */
const newTensorsIn = (result: unknown, id: number): Tensor[] =>
  tensor_util.getTensorsInContainer(result as TensorContainer).filter((y) => y.id > id);

const copyOf = <T>(tree: T): T => mapLeaves(tree, (leaf) => leaf);

/**
 * Runs `action` while each input has the value that was saved for it. Inputs that have been
 * disposed live again for that time. Afterwards every variable is as it was, so
 * batch norm does not update its statistics twice.
 */
function withSavedValues<T>(inputs: Tensor[], saved: Tensor[], action: () => T): T {
  const variables = Object.values(ENGINE.registeredVariables);
  const values = variables.map(retain);
  const revived: Tensor[] = [];
  try {
    inputs.forEach((x, i) => {
      if (x.isDisposed) {
        const {dataId} = saved[i];
        Object.assign(x, {dataId, isDisposedInternal: false, kept: false, kerasMask: undefined});
        ENGINE.incRef(x, ENGINE.backend);
        revived.push(x);
      } else if (x instanceof Variable) {
        x.assign(saved[i]);
      }
    });
    return action();
  } finally {
    // A variable's own dispose would also unregister its name, which may have a new owner.
    for (const x of revived) Tensor.prototype.dispose.call(x);
    variables.forEach((variable, i) => {
      variable.assign(values[i]);
      values[i].dispose();
    });
  }
}

/** Runs the function again, this time on a tape, and takes its gradients by the xs. */
function recompute(
  run: () => unknown,
  xs: Tensor[],
  dys: Tensor[],
  isUsed: boolean[],
): (Tensor | undefined)[] {
  return usingTape(xs, (tape, isOwn) => {
    const [firstNode, firstId] = [tape.nodes.length, ENGINE.nextTensorId()];
    const ys = newTensorsIn(withTape(tape, run), firstId);
    if (ys.length !== dys.length || ys.some((y, i) => y.shape.join() !== dys[i].shape.join())) {
      throw new Error('checkpoint: the function returned other tensors when it ran again');
    }
    // Zeros from an unused result would turn into NaN at an infinite factor.
    const used = (all: Tensor[]): Tensor[] => all.filter((_, i) => isUsed[i]);
    return new BackwardPass(tape.nodes.slice(firstNode), xs, used(ys)).run(used(dys), isOwn);
  });
}

function record<R>(outer: Tape, args: unknown[], run: () => R): R {
  const firstId = ENGINE.nextTensorId();
  // The arguments and the tensors that the function captures, each with its value at first use.
  const external = new Map<number, {x: Tensor; value: Tensor}>();
  const onInput = (x: Tensor): void => {
    if (x.id < firstId && !external.has(x.id)) external.set(x.id, {x, value: retain(x)});
  };
  // This tape watches nothing, so it saves nothing.
  const scratch = new Tape(onInput);
  try {
    tensorsIn(args).forEach(onInput);
    const {result, repeat} = withTape(scratch, () => repeatable(run));
    const inputs = Array.from(external.values(), ({x}) => x);
    const named = Object.fromEntries(inputs.entries());
    outer.add('checkpoint', named, newTensorsIn(result, firstId), ({save}) => {
      const saved = Array.from(external.values(), ({value}) => save(value));
      const gradients = (dys: Tensor[], wanted: string[], isUsed: boolean[]): Gradients => {
        const xs = wanted.map((name) => named[name]);
        const dxs = withSavedValues(inputs, saved, () => recompute(repeat, xs, dys, isUsed));
        return Object.fromEntries(dxs.flatMap((dx, i) => (dx ? [[wanted[i], () => dx]] : [])));
      };
      return {gradients, omitsZeros: true};
    });
    return result;
  } finally {
    scratch.dispose();
    for (const {value} of external.values()) value.dispose();
  }
}

/**
 * Returns a function like `tf.tidy(() => f(...args))` that saves only its arguments for a gradient,
 * and runs `f` again in the backward pass. Gradients also reach the tensors that `f` captures.
 */
export function checkpoint<Args extends unknown[], R extends TensorContainer>(
  f: (...args: Args) => R,
): (...args: Args) => R {
  if (typeof f !== 'function') throw new Error('checkpoint: f must be a function');
  return (...given) => {
    // The caller or f may change the arrays before the second run.
    const args = copyOf(given);
    const run = (): R => ENGINE.tidy(() => f(...copyOf(args)));
    const outer = recordingTape();
    return outer ? record(outer, args, run) : run();
  };
}
