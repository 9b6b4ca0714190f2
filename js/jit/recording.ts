// What one run of a function did: its kernel calls, where their inputs came from, and its effects.
import {util} from '@tensorflow/tfjs-core';
import type {DataType, Tensor, Variable} from '@tensorflow/tfjs-core';

import type {Storage, WasmgradBackend} from '../backend.js';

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
  /** The recording's own reference to the data. */
  readonly copy: Storage;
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

const bytesOf = ({size, dtype}: Storage): number => size * util.bytesPerElement(dtype);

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
    return this.constants.reduce(
      (sum, {copy, captured}) => sum + (captured ? 0 : bytesOf(copy)),
      0,
    );
  }

  agreesWith(other: Recording): boolean {
    const hasSameData = ({copy, captured}: Constant, i: number): boolean => {
      const twin = other.constants[i];
      if (captured ?? twin.captured) return captured === twin.captured;
      return areEqual(this.backend.readSync(copy), this.backend.readSync(twin.copy));
    };
    return (
      areEqual(this.words, other.words) &&
      areEqual(this.facts, other.facts) &&
      this.constants.every(hasSameData)
    );
  }

  releaseConstants(): void {
    for (const {copy} of this.constants.splice(0)) this.backend.disposeData(copy);
  }
}

export function areEqual(a: ArrayLike<unknown>, b: ArrayLike<unknown>): boolean {
  if (a.length !== b.length) return false;
  for (let i = 0; i < a.length; i++) if (!Object.is(a[i], b[i])) return false;
  return true;
}
