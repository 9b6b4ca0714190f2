// The tape: the calls of a forward pass, in order, with the tensors that their gradients need.
// Tensors are identified by their ids, as on tfjs's own tape.
import {getBackend, Variable} from '@tensorflow/tfjs-core';
import type {NamedTensorMap, Tensor} from '@tensorflow/tfjs-core';

import {ENGINE, runUnrecorded} from '../runtime/engine.js';
import type {KernelCall, RunKernelFunc} from '../runtime/engine.js';
import {whileReplaced} from '../runtime/replace.js';
import {retain} from './alias.js';
import {release} from './segment.js';
import {kernelVjp} from './vjp.js';
import type {Saver, Vjp} from './vjp.js';

export interface TapeNode {
  readonly name: string;
  readonly backendName: string;
  /** The inputs and outputs may be disposed by now. Only their ids, shapes and dtypes are read. */
  readonly inputs: NamedTensorMap;
  readonly outputs: readonly Tensor[];
  /** A checkpoint may have freed these: see segment.ts. */
  readonly saved: Tensor[];
  /** Undefined if the outputs are constants to the gradient, like those of a comparison. */
  readonly vjp: Vjp | undefined;
}

export function releaseSaved({saved}: TapeNode): void {
  saved.forEach(release);
}

/** Drops absent inputs, and gives each member of a list a name of its own. */
function flatten(inputs: KernelCall['inputs']): NamedTensorMap {
  const flat: NamedTensorMap = {};
  for (const name in inputs) {
    const input = inputs[name];
    if (Array.isArray(input)) input.forEach((member, i) => (flat[`${name}.${i}`] = member));
    else if (input) flat[name] = input;
  }
  return flat;
}

export class Tape {
  readonly nodes: TapeNode[] = [];
  /** All that the nodes and the checkpoints have saved, in order. The tape owns these. */
  readonly saved: Tensor[] = [];
  /** How many nested gradients are using the tape. */
  depth = 0;
  /** The tensors that a gradient is taken by, and all that depend on them. */
  private readonly watched = new Set<number>();

  watch(x: Tensor): void {
    this.watched.add(x.id);
  }

  isWatched = (x: Tensor | undefined): boolean => !!x && this.watched.has(x.id);

  /** For the inside of a customGrad, where any tensor may turn out to be the watched result. */
  watchingAll<T>(action: () => T): T {
    return whileReplaced<Tape, 'isWatched', T>(this, 'isWatched', () => Boolean, action);
  }

  /**
   * Adds a node. A node with no watched input is still listed, because a nested gradient may yet be
   * taken by one of its inputs. It saves only variables, which may be assigned before then.
   */
  add(
    name: string,
    inputs: NamedTensorMap,
    outputs: readonly Tensor[],
    makeVjp?: (saver: Saver) => Vjp | undefined,
  ): void {
    const {isWatched} = this;
    let isNeeded = false;
    for (const key in inputs) isNeeded ||= isWatched(inputs[key]);
    const saved: Tensor[] = [];
    const save = (x: Tensor): Tensor => {
      if (!isNeeded && !(x instanceof Variable)) return x;
      const kept = retain(x);
      saved.push(kept);
      this.saved.push(kept);
      return kept;
    };
    const vjp = makeVjp?.({isWatched, save});
    if (vjp && isNeeded) for (const output of outputs) this.watch(output);
    this.nodes.push({name, backendName: getBackend(), inputs, outputs, saved, vjp});
  }

  recordKernel(call: KernelCall, run: RunKernelFunc): Tensor | Tensor[] {
    const result = runUnrecorded(() => run(call));
    const {kernelName, attrs} = call;
    const inputs = flatten(call.inputs);
    const outputs = Array.isArray(result) ? [...result] : [result];
    this.add(kernelName, inputs, outputs, (saver) =>
      kernelVjp(kernelName, inputs, outputs, attrs, saver),
    );
    return result;
  }

  /** Adds a dependence whose derivative is not known. A gradient that needs it throws. */
  addOpaque(name: string, inputs: Tensor[], outputs: Tensor[], reason: string): void {
    this.add(name, Object.fromEntries(inputs.entries()), outputs, () => ({
      gradients() {
        throw new Error(`Cannot compute a jvp or a higher derivative of ${name}: ${reason}`);
      },
    }));
  }

  dispose(): void {
    this.saved.forEach(release);
  }
}

let current: Tape | undefined;

/** Our tape, if it records the next call. Inside a kernel it does not. */
export function recordingTape(): Tape | undefined {
  return current && ENGINE.isTapeOn() ? current : undefined;
}

/** Runs `action` with a tape that records, or with none. */
export function withTape<T>(tape: Tape | undefined, action: () => T): T {
  const {state} = ENGINE;
  const outer = {current, gradientDepth: state.gradientDepth, kernelDepth: state.kernelDepth};
  current = tape;
  // tfjs's fused ops read the depth, to split off their activations under a gradient.
  state.gradientDepth = tape ? 1 : 0;
  state.kernelDepth = 0;
  try {
    return action();
  } finally {
    ({current, gradientDepth: state.gradientDepth, kernelDepth: state.kernelDepth} = outer);
  }
}
