// A compiled recording, which lives in the binary: see src/graph. wasm/programs.cc is the other half.
import type {Tensor, Variable} from '@tensorflow/tfjs-core';

import type {Storage} from '../backend.js';
import {ENGINE} from '../engine.js';
import {SIGNATURES} from '../generated/manifest.js';
import {checked, nameKernelIn, readText} from '../module.js';
import type {Pointer} from '../module.js';
import {mapLeaves} from '../tree.js';
import {areEqual, ResultArgument, ResultTensor} from './recording.js';
import type {Recording} from './recording.js';

/** What `replay` returns if a value that the function reads has changed. Nothing has happened. */
export const STALE = Symbol('stale');

/** The names as the binary reads them: their count, then each one's length and characters. */
function encodeNames(names: string[]): number[] {
  const encode = (name: string): number[] => [
    name.length,
    ...Array.from(name, (c) => c.charCodeAt(0)),
  ];
  return [names.length, ...names.flatMap(encode)];
}

export class Program {
  /** Of the heap. */
  readonly bytes: number;
  private readonly pointer: Pointer;
  /** Whether each input is a variable that the program assigns. */
  private readonly isAssigned: boolean[];

  /** Takes over the recording's constants. */
  constructor(
    readonly recording: Recording,
    skippedPasses: string[],
  ) {
    const {backend, words, constants, inputs, assignments} = recording;
    const {module} = backend;
    const {exports} = module;
    const inUse = (): number => exports.allocated_bytes() - exports.cached_bytes();
    const others = inUse() - recording.constantBytes;
    const header = encodeNames(skippedPasses);
    for (const {position, buffer} of constants) words[position] = buffer;
    try {
      const length = header.length + words.length;
      const block = checked(module, exports.reserve_request(length)) >>> 3;
      module.heap.doubles.set(header, block);
      module.heap.doubles.set(words, block + header.length);
      this.pointer = checked(module, exports.compile_program(length));
    } finally {
      exports.finish_large_call();
      recording.releaseConstants();
      words.length = 0;
    }
    this.bytes = inUse() - others;
    const assigned = new Set<unknown>(assignments.map(({variable}) => variable));
    this.isAssigned = inputs.map(({identity}) => assigned.has(identity[0]));
  }

  isValid(): boolean {
    return this.recording.guards.every((holds) => holds());
  }

  replay(tensorArguments: Tensor[]): unknown {
    const {backend, assignments, resultTensors, conditions, effects, result} = this.recording;
    const buffers = this.run(tensorArguments);
    if (conditions.length > 0 && !this.conditionsHold(buffers)) return STALE;
    for (const {variable, output} of assignments) this.assign(variable, buffers[output]);
    // The results are the first outputs.
    const tensors = resultTensors.map(({output, dtype, shape, size, kept}) => {
      const dataId = backend.hold(dtype, size, buffers[output]);
      const tensor = ENGINE.makeTensorFromTensorInfo({dataId, dtype, shape}, backend);
      return kept ? ENGINE.keep(tensor) : tensor;
    });
    for (const effect of effects) effect(tensorArguments);
    return mapLeaves(result, (leaf) => {
      if (leaf instanceof ResultTensor) return tensors[leaf.output];
      return leaf instanceof ResultArgument ? tensorArguments[leaf.index] : leaf;
    });
  }

  toString(): string {
    const {module} = this.recording.backend;
    try {
      return readText(module, checked(module, module.exports.print_program(this.pointer)));
    } finally {
      module.exports.finish_large_call();
    }
  }

  dispose(): void {
    const {backend} = this.recording;
    if (backend.isRunning) backend.module.exports.destroy_program(this.pointer);
  }

  /** Returns the outputs' buffers, each with a reference for the caller. */
  private run(tensorArguments: Tensor[]): Pointer[] {
    const {backend, inputs, conditions, outputCount} = this.recording;
    const {module} = backend;
    const {exports, heap} = module;
    const uploads: Storage[] = [];
    try {
      let at = exports.program_arguments(this.pointer) >>> 2;
      for (let i = 0; i < inputs.length; i++) {
        const input = inputs[i].get(tensorArguments);
        const storage = ArrayBuffer.isView(input)
          ? (uploads[uploads.length] = backend.write(
              input,
              [input.length],
              input instanceof Int32Array ? 'int32' : 'float32',
            ))
          : backend.storage(input.dataId);
        heap.words[at++] = storage.buffer;
        // A variable's old value may be overwritten if nothing else can see it afterwards.
        heap.words[at++] = Number(
          this.isAssigned[i] && storage.refCount === 1 && conditions.length === 0,
        );
      }
      const results = this.named(() => checked(module, exports.replay_program(this.pointer))) >>> 2;
      const buffers = new Array<Pointer>(outputCount);
      for (let i = 0; i < outputCount; i++) buffers[i] = heap.words[results + i];
      return buffers;
    } finally {
      for (const storage of uploads) backend.disposeData(storage);
    }
  }

  private named<T>(action: () => T): T {
    try {
      return action();
    } catch (error) {
      const id = this.recording.backend.module.exports.running_kernel(this.pointer);
      throw nameKernelIn(error, SIGNATURES[id][0]);
    }
  }

  /** If they do not, all the buffers are released. */
  private conditionsHold(buffers: Pointer[]): boolean {
    const {backend, conditions} = this.recording;
    const holding = conditions.filter(({output, dtype, values}) => {
      const storage = backend.hold(dtype, values.length, buffers[output]);
      const isSame = areEqual(backend.readSync(storage), values);
      backend.disposeData(storage);
      buffers[output] = 0;
      return isSame;
    });
    if (holding.length === conditions.length) return true;
    for (const buffer of buffers) if (buffer !== 0) backend.module.exports.release_buffer(buffer);
    return false;
  }

  private assign(variable: Variable, buffer: Pointer): void {
    const {backend} = this.recording;
    const storage = backend.storage(variable.dataId);
    // If no other tensor shares the storage, the engine need not hear of the change.
    if (storage.refCount === 1) return backend.replaceBuffer(storage, buffer);
    const {dtype, shape, size} = variable;
    const dataId = backend.hold(dtype, size, buffer);
    const value = ENGINE.makeTensorFromTensorInfo({dataId, dtype, shape}, backend);
    variable.assign(value);
    value.dispose();
  }
}
