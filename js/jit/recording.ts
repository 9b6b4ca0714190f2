// What one run of a function did: its kernel calls, where their inputs came from, and its effects.
import type {DataType, Tensor, Variable} from '@tensorflow/tfjs-core';

import type {Storage, WasmgradBackend} from '../backend.js';
import type {Pointer} from '../module.js';

/** A value that is looked up anew at each replay. */
export interface Input {
  /** The same input has equal members here in every recording. */
  readonly identity: readonly unknown[];
  /** Either a tensor, or the numbers to upload. */
  readonly get: (tensorArguments: Tensor[]) => Tensor | Float32Array | Int32Array;
}

export interface Constant {
  /** Where `words` takes the address of its buffer. */
  readonly position: number;
  /** The recording's own reference. It is no Storage, since tfjs's test mode takes one for a leak. */
  readonly buffer: Pointer;
  readonly bytes: number;
  /** The storage of a tensor that the function captured. It is undefined for one that it made. */
  readonly captured: Storage | undefined;
}

/** Stands for a new tensor in a result. Its data is the program's output with this index. */
export class ResultTensor {
  constructor(
    readonly output: number,
    readonly dtype: DataType,
    readonly shape: number[],
    readonly size: number,
    readonly kept: boolean,
  ) {}
}

/** Stands for a tensor argument in a result. */
export class ResultArgument {
  constructor(readonly index: number) {}
}

/** The kinds of record in `words`. wasm/programs.cc gives their layout. */
export const enum Word {
  Input,
  Constant,
  Call,
  Output,
}

export class Recording {
  /** The program, as the binary reads it. */
  readonly words: number[] = [];
  outputCount = 0;
  readonly inputs: Input[] = [];
  readonly constants: Constant[] = [];
  readonly assignments: {variable: Variable; output: number}[] = [];
  /** The function's result, with placeholders for its tensors. */
  result: unknown;
  readonly resultTensors: ResultTensor[] = [];
  /** Outputs whose values the function read. A replay is valid only if they are the same again. */
  readonly conditions: {output: number; dtype: DataType; values: ArrayLike<unknown>}[] = [];
  /** The program is valid while each of these returns true. */
  readonly guards: (() => boolean)[] = [];
  /** What the function did in JavaScript. These run after each replay. */
  readonly effects: ((tensorArguments: Tensor[]) => void)[] = [];
  /** Whatever else must be equal in two recordings. */
  readonly facts: unknown[] = [];

  constructor(readonly backend: WasmgradBackend) {}

  /** The bytes of the constants that only this recording keeps alive. */
  get constantBytes(): number {
    return this.constants.reduce((sum, {bytes, captured}) => sum + (captured ? 0 : bytes), 0);
  }

  agreesWith(other: Recording): boolean {
    const {exports, heap} = this.backend.module;
    const dataOf = ({buffer, bytes}: Constant): Uint8Array =>
      new Uint8Array(heap.bytes.buffer, exports.buffer_data(buffer) >>> 0, bytes);
    const hasSameData = (own: Constant, i: number): boolean => {
      const twin = other.constants[i];
      if (own.captured ?? twin.captured) return own.captured === twin.captured;
      return areEqual(dataOf(own), dataOf(twin));
    };
    return (
      areEqual(this.words, other.words) &&
      areEqual(this.facts, other.facts) &&
      this.constants.every(hasSameData)
    );
  }

  releaseConstants(): void {
    for (const {buffer} of this.constants.splice(0)) {
      if (this.backend.isRunning) this.backend.module.exports.release_buffer(buffer);
    }
  }
}

export function areEqual(a: ArrayLike<unknown>, b: ArrayLike<unknown>): boolean {
  if (a.length !== b.length) return false;
  for (let i = 0; i < a.length; i++) if (!Object.is(a[i], b[i])) return false;
  return true;
}
