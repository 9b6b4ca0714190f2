// A replay: runs a recorded step's program on new arguments, with none of the step's JavaScript.

import type {DataType, Tensor, Variable} from '@tensorflow/tfjs-core';

import type {Storage, WasmgradBackend} from '../runtime/backend.js';
import {ENGINE} from '../runtime/engine.js';
import type {Pointer} from '../runtime/module.js';
import {mapLeaves} from '../runtime/tree.js';
import {nextOf} from './feed.js';
import type {Feed} from './feed.js';
import {Program} from './program.js';
import type {Trace} from './trace.js';

/** A replay is valid while each of its guards returns true. */
export type Guard = () => boolean;

/** Where a replay finds a value: among its tensor arguments, in a variable, or from a feed. */
export type Input = number | Variable | Feed;

/** Stands for a new tensor in a result. Its data is the program's output with this index. */
export class TensorSlot {
  readonly dtype: DataType;
  readonly shape: number[];
  readonly size: number;
  readonly kept: boolean;

  constructor(
    readonly output: number,
    {dtype, shape, size, kept}: Tensor,
  ) {
    [this.dtype, this.shape, this.size, this.kept] = [dtype, [...shape], size, kept];
  }
}

/** Stands for a tensor argument in a result. */
export class ArgumentSlot {
  constructor(readonly index: number) {}
}

/** All that a recording has found out, beside its trace. */
export interface Step {
  /** For each source of the trace. It is undefined for a constant. */
  readonly inputs: (Input | undefined)[];
  /** Values of the trace: one for each slot, and then one for each assigned variable. */
  readonly outputs: number[];
  /** The function's result, with slots in the place of its tensors. */
  readonly result: unknown;
  readonly slots: TensorSlot[];
  readonly assigned: Variable[];
  /** What the function did in JavaScript, and a replay must do too. Each gets the tensor arguments. */
  readonly effects: ((tensors: Tensor[]) => void)[];
  readonly guards: Guard[];
  /** The storages that the function did not make, and that are neither arguments nor variables. */
  readonly captured: ReadonlySet<Storage>;
}

/** What `run` returns if the function must run instead. Nothing has happened. */
export const NOT_REPLAYED = Symbol('not replayed');

export class Replay {
  readonly program: Program;
  /** Of the heap, with the constants that the function has made. */
  readonly bytes: number;
  private readonly backend: WasmgradBackend;
  private readonly inputs: Input[];
  /** Whether each input is a variable that the program assigns. */
  private readonly isAssigned: boolean[];
  private isDisposed = false;

  /** `onInvalid` is called when a captured tensor is disposed, so that no program keeps it alive. */
  constructor(
    private readonly step: Step,
    trace: Trace,
    private readonly onInvalid: () => void,
  ) {
    const constants = trace.sources.filter((_, i) => step.inputs[i] === undefined);
    const buffers = trace.sources.map(({buffer}, i) => (step.inputs[i] === undefined ? buffer : 0));
    this.backend = trace.backend;
    this.program = new Program(trace, step.outputs, buffers);
    const made = constants.filter(({storage}) => !step.captured.has(storage));
    this.bytes = made.reduce((sum, {storage}) => sum + storage.bytes, this.program.bytes);
    this.inputs = step.inputs.filter((input) => input !== undefined);
    const assigned = new Set<Input>(step.assigned);
    this.isAssigned = this.inputs.map((input) => assigned.has(input));
    for (const storage of step.captured) storage.watchers.add(onInvalid);
  }

  isValid(): boolean {
    for (const holds of this.step.guards) if (!holds()) return false;
    return true;
  }

  run(tensors: Tensor[]): unknown {
    const {backend} = this;
    const {slots, assigned, effects, result} = this.step;
    const buffers = this.compute(tensors);
    if (!buffers) return NOT_REPLAYED;
    assigned.forEach((variable, i) => backend.assign(variable, buffers[slots.length + i]));
    const made = slots.map(({output, dtype, shape, size, kept}) => {
      const dataId = backend.hold(dtype, size, buffers[output]);
      const tensor = ENGINE.makeTensorFromTensorInfo({dataId, dtype, shape}, backend);
      return kept ? ENGINE.keep(tensor) : tensor;
    });
    for (const effect of effects) effect(tensors);
    return mapLeaves(result, (leaf) => {
      if (leaf instanceof TensorSlot) return made[leaf.output];
      return leaf instanceof ArgumentSlot ? tensors[leaf.index] : leaf;
    });
  }

  dispose(): void {
    this.isDisposed = true;
    this.program.dispose();
    for (const storage of this.step.captured) storage.watchers.delete(this.onInvalid);
  }

  /** Undefined if the program had to give way to the uploads. The feeds advance only on success. */
  private compute(tensors: Tensor[]): Pointer[] | undefined {
    const {backend} = this;
    const feeds: Feed[] = [];
    const uploads: Storage[] = [];
    const storageOf = (input: Input): Storage => {
      if (typeof input === 'number') return backend.storage(tensors[input].dataId);
      if (!('next' in input)) return backend.storage(input.dataId);
      const values = nextOf(input);
      feeds.push(input);
      const dtype = values instanceof Int32Array ? 'int32' : 'float32';
      uploads.push(backend.write(values, [values.length], dtype));
      return uploads[uploads.length - 1];
    };
    let buffers: Pointer[] | undefined;
    try {
      const storages = this.inputs.map(storageOf);
      if (this.isDisposed) return undefined;
      buffers = this.program.run(
        storages.map((storage) => storage.computedBuffer),
        // A variable's old value may be overwritten if nothing else can see it afterwards.
        storages.map(({refCount}, i) => this.isAssigned[i] && refCount === 1),
      );
      return buffers;
    } finally {
      if (!buffers) for (const feed of feeds) feed.undo();
      for (const storage of uploads) backend.disposeData(storage);
    }
  }
}
