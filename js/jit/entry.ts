// A jitted function's state for one signature. It runs once as it is, because optimizers and layers
// make their state then. It is recorded until two recordings agree, and replayed from then on.
import {env} from '@tensorflow/tfjs-core';
import type {Optimizer, Tensor} from '@tensorflow/tfjs-core';

import {NATIVE_FLAG} from '../autodiff/gradients.js';
import type {WasmgradBackend} from '../backend.js';
import {messageOf} from '../loader/failure.js';
import {forget, MAX_BYTES, remember, touch} from './cache.js';
import type {Cached} from './cache.js';
import {Program, STALE} from './program.js';
import {REASONS} from './reasons.js';
import {Recorder} from './recorder.js';
import type {Recording} from './recording.js';
import {Run} from './run.js';

const SKIP_FLAG = 'WASMGRAD_JIT_SKIP';
env().registerFlag(SKIP_FLAG, () => '');

/** After this many recordings that came to nothing, we stop recording. */
const MAX_WASTED_RECORDINGS = 5;
/** A program that was replayed this often has paid for its recordings. */
const WORTHWHILE_REPLAYS = 4;

export type AnyFunction = (...args: never[]) => unknown;

export class Entry implements Cached {
  lastUse = 0;
  /** Why this signature is not replayed, once that is settled. */
  refusal: string | undefined;
  private previous: Recording | undefined;
  private program: Program | undefined;
  private optimizers: readonly Optimizer[] = [];
  private replays = 0;
  private wasted = 0;
  /** Whether the last recording left a tensor or a variable behind. */
  private hasMadeState = false;

  constructor(
    readonly backend: WasmgradBackend,
    private readonly onDispose: () => void,
  ) {
    remember(this);
  }

  get bytes(): number {
    return this.program?.bytes ?? this.previous?.constantBytes ?? 0;
  }

  /** Returns STALE if the function must run instead. */
  replay(tensors: Tensor[]): unknown {
    touch(this);
    if (!this.program) return STALE;
    const result = this.program.isValid() ? this.program.replay(tensors) : STALE;
    if (result !== STALE) {
      this.replays++;
      return result;
    }
    this.clear();
    if (this.replays >= WORTHWHILE_REPLAYS) this.wasted = 0;
    else this.waste(2);
    return STALE;
  }

  record(f: AnyFunction, args: unknown[], tensors: Tensor[]): unknown {
    const recorder = new Recorder(this.backend);
    const {recording} = recorder;
    const run = new Run(recorder);
    try {
      const result = run.perform(() => recorder.record(f, args, tensors), this.optimizers);
      this.optimizers = run.optimizers?.optimizers ?? [];
      const {refusal} = recorder;
      if (!refusal) {
        this.accept(recording);
      } else if (refusal === REASONS.kept && !this.hasMadeState) {
        // A new optimizer or a thawed variable makes its state once, as in the first run.
        this.clear();
        this.waste(1);
      } else {
        this.refuse(refusal);
      }
      this.hasMadeState = refusal === REASONS.kept;
      return result;
    } finally {
      if (recording !== this.previous) recording.releaseConstants();
    }
  }

  refuse(reason: string): void {
    this.clear();
    this.refusal = reason;
  }

  toString(): string {
    if (this.refusal) return `It is not replayed, because ${this.refusal}.`;
    return this.program?.toString() ?? 'It is not replayed yet, because it has run too few times.';
  }

  dispose(): void {
    this.clear();
    forget(this);
    this.onDispose();
  }

  private accept(recording: Recording): void {
    for (const flag of [NATIVE_FLAG, SKIP_FLAG]) {
      const value = env().get(flag);
      recording.facts.push(value);
      recording.guards.push(() => env().get(flag) === value);
    }
    const agrees = this.previous?.agreesWith(recording);
    this.clear();
    if (agrees) this.compile(recording);
    else this.previous = recording;
    if (agrees === false) this.waste(1);
    if (this.bytes > MAX_BYTES) this.refuse(REASONS.large);
    remember(this);
  }

  private compile(recording: Recording): void {
    const skipped = String(env().get(SKIP_FLAG)).match(/[^\s,]+/g) ?? [];
    try {
      this.program = new Program(recording, skipped);
      this.replays = 0;
    } catch (error) {
      this.refuse(REASONS.compile(messageOf(error)));
    }
  }

  private waste(recordings: number): void {
    this.wasted += recordings;
    if (this.wasted >= MAX_WASTED_RECORDINGS) this.refuse(REASONS.unsteady);
  }

  private clear(): void {
    this.previous?.releaseConstants();
    this.program?.dispose();
    this.previous = this.program = undefined;
  }
}
