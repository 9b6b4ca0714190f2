// The tape: the calls of a forward pass, in order, with the tensors that their gradients need.
// Tensors are identified by their ids, as on tfjs's own tape.
import {getBackend, getGradient} from '@tensorflow/tfjs-core';
import type {GradConfig, NamedTensorMap, Tensor} from '@tensorflow/tfjs-core';

import {ENGINE} from '../engine.js';
import type {CustomCall, KernelCall, RunKernelFunc} from '../engine.js';
import {alias, retain} from './alias.js';
import {kernelVjp} from './vjp.js';
import type {Saver, Vjp} from './vjp.js';

export interface TapeNode {
  readonly name: string;
  readonly backendName: string;
  /** The inputs and outputs may be disposed by now. Only their ids, shapes and dtypes are read. */
  readonly inputs: NamedTensorMap;
  readonly outputs: readonly Tensor[];
  /** The node owns these. */
  readonly saved: Tensor[];
  /** Undefined if the outputs are constants to the gradient, like those of a comparison. */
  readonly vjp: Vjp | undefined;
}

export function releaseSaved({saved}: TapeNode): void {
  for (const tensor of saved) tensor.dispose();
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

/** Runs a call as if it were inside a kernel, where neither we nor the engine record anything. */
function runUnrecorded(run: RunKernelFunc, call: KernelCall | CustomCall): Tensor | Tensor[] {
  ENGINE.state.kernelDepth++;
  try {
    return run(call);
  } finally {
    ENGINE.state.kernelDepth--;
  }
}

export class Tape {
  readonly nodes: TapeNode[] = [];
  /** The tensors that a gradient is taken by, and all that depend on them. */
  private readonly watched = new Set<number>();

  constructor(
    /** Hears of every input, while the input is still alive. */
    private readonly onInput?: (x: Tensor) => void,
  ) {}

  watch(x: Tensor): void {
    this.watched.add(x.id);
  }

  readonly isWatched = (x: Tensor | undefined): boolean => !!x && this.watched.has(x.id);

  /**
   * Adds a node. A node with no watched input saves nothing. It is still listed, because a nested
   * gradient may yet be taken by one of its inputs.
   */
  add(
    name: string,
    inputs: NamedTensorMap,
    outputs: readonly Tensor[],
    makeVjp?: (saver: Saver) => Vjp | undefined,
  ): void {
    const {isWatched} = this;
    let isNeeded = false;
    for (const key in inputs) {
      this.onInput?.(inputs[key]);
      isNeeded ||= isWatched(inputs[key]);
    }
    const saved: Tensor[] = [];
    const save = (x: Tensor): Tensor => (isNeeded ? (saved[saved.length] = retain(x)) : x);
    const vjp = makeVjp?.({isWatched, save});
    if (vjp && isNeeded) for (const output of outputs) this.watch(output);
    this.nodes.push({name, backendName: getBackend(), inputs, outputs, saved, vjp});
  }

  recordKernel(call: KernelCall, run: RunKernelFunc): Tensor | Tensor[] {
    const result = runUnrecorded(run, call);
    const {kernelName, attrs} = call;
    const inputs = flatten(call.inputs);
    const outputs = Array.isArray(result) ? [...result] : [result];
    this.add(kernelName, inputs, outputs, (saver) =>
      kernelVjp(kernelName, inputs, outputs, attrs, saver),
    );
    return result;
  }

  recordCustom(call: CustomCall, run: RunKernelFunc): Tensor {
    const {name} = ENGINE.state.activeScope;
    const firstId = ENGINE.nextTensorId();
    // The function's own scope ends before the node is added, so its tensors are held until then.
    const held: Tensor[] = [];
    let toSave: Tensor[] = [];
    const hold = (tensors: Tensor[]): void => {
      toSave = tensors.map((x) => (held[held.length] = retain(x)));
    };
    try {
      const forwardFunc = (backend: unknown): Tensor => call.forwardFunc(backend, hold);
      const value = runUnrecorded(run, {...call, forwardFunc}) as Tensor;
      // A function may return its input, but an output needs an id of its own.
      const y = value.id < firstId ? alias(value) : value;
      const registered = getGradient(name) as GradConfig | undefined;
      this.add(name, call.inputs, [y], ({save}) => {
        const saved = toSave.map(save);
        return {
          gradients: ([dy]) => registered?.gradFunc(dy, saved, {}) ?? call.backwardsFunc(dy, saved),
        };
      });
      return y;
    } finally {
      for (const tensor of held) tensor.dispose();
    }
  }

  dispose(): void {
    this.nodes.forEach(releaseSaved);
  }
}

let current: Tape | undefined;

/** Our tape, if it records the next call. Inside a kernel or a customGrad it does not. */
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
