// A function's cache entry for one signature. It records until two recordings agree, and replays
// from then on, for as long as the guards hold.
import type {Tensor, Variable} from '@tensorflow/tfjs-core';

import type {WasmgradBackend} from '../runtime/backend.js';
import {messageOf} from '../runtime/errors.js';
import {isOutOfMemory} from '../runtime/module.js';
import {dropPrograms, forget, MAX_BYTES, remember, touch} from './cache.js';
import type {CacheEntry} from './cache.js';
import type {Feed} from './feed.js';
import {runOnce} from './program.js';
import {REASONS} from './reasons.js';
import type {AnyFunction, Recording} from './recording.js';
import {NOT_REPLAYED, Replay} from './replay.js';
import type {Step} from './replay.js';
import {differenceBetween, summaryOf} from './summary.js';
import type {Summary} from './summary.js';
import type {Trace} from './trace.js';

/** After this many recordings that came to nothing, we stop recording. */
const MAX_FAILED_RECORDINGS = 5;
/** A program that was replayed this often has paid for its recordings. */
const WORTHWHILE_REPLAYS = 4;

export class Entry implements CacheEntry {
  lastUse = 0;
  /** Why this signature is not replayed, once that is settled. */
  refusal: string | undefined;
  private previous: Summary | undefined;
  private replay: Replay | undefined;
  private feeds: Feed[] = [];
  private replays = 0;
  private failedRecordings = 0;
  /** Whether the last recording left a tensor or a variable behind. */
  private hasMadeState = false;

  constructor(
    readonly backend: WasmgradBackend,
    private readonly onDispose: () => void,
  ) {
    remember(this);
  }

  get bytes(): number {
    return this.replay?.bytes ?? 0;
  }

  /** Returns NOT_REPLAYED if the function must run instead. */
  tryReplay(tensors: Tensor[]): unknown {
    touch(this);
    if (!this.replay) return NOT_REPLAYED;
    if (!this.replay.isValid()) {
      this.invalidate();
      return NOT_REPLAYED;
    }
    try {
      this.replays++;
      return this.replay.run(tensors);
    } catch (error) {
      // The replay has changed nothing, and without the programs the function may still fit.
      if (isOutOfMemory(error) && dropPrograms()) return NOT_REPLAYED;
      throw error;
    }
  }

  record(
    recording: Recording,
    f: AnyFunction,
    args: unknown[],
    tensors: Tensor[],
    variables: Iterable<Variable>,
  ): unknown {
    const rates = this.feeds.map(({learningRate}) => learningRate);
    const compute = (step: Step, trace: Trace): void => {
      if (this.feeds.some(({learningRate}, i) => learningRate !== rates[i])) {
        recording.refuse(REASONS.learningRate);
      }
      if (!recording.refusal) this.accept(step, trace);
      if (this.replay) this.replay.program.runFor(trace, step.outputs);
      else runOnce(trace, step.outputs);
    };
    const result = recording.record(f, args, tensors, variables, compute);
    const {refusal} = recording;
    // A new optimizer or a thawed variable makes its state once, as in the first run.
    if (refusal === REASONS.kept && !this.hasMadeState) this.fail(1, 'it made new state');
    else if (refusal) this.refuse(refusal);
    else if (this.bytes > MAX_BYTES) this.refuse(REASONS.large);
    else if (this.replay) remember(this);
    this.hasMadeState = refusal === REASONS.kept;
    this.feeds = recording.feeds;
    return result;
  }

  refuse(reason: string): void {
    this.clear();
    this.refusal = reason;
  }

  toString(): string {
    if (this.refusal) return `It is not replayed, because ${this.refusal}.`;
    return this.replay?.program.toString() ?? 'It is being recorded.';
  }

  dispose(): void {
    this.clear();
    forget(this);
    this.onDispose();
  }

  private accept(step: Step, trace: Trace): void {
    const {previous} = this;
    const summary = summaryOf(step, trace);
    // A captured tensor that the function has disposed cannot be the same in the next call.
    const isGone = [...step.captured].some(({isFreed}) => isFreed);
    const difference = isGone
      ? 'it disposed a tensor that is no argument'
      : previous && differenceBetween(previous, summary);
    if (difference) this.fail(1, difference);
    if (difference || !previous) {
      this.previous = summary;
      return;
    }
    try {
      this.clear();
      this.replay = new Replay(step, trace, () => this.invalidate());
      this.replays = 0;
    } catch (error) {
      if (isOutOfMemory(error)) this.fail(2, 'memory was short');
      else this.refuse(REASONS.compile(messageOf(error)));
    }
  }

  private invalidate(): void {
    this.clear();
    if (this.replays >= WORTHWHILE_REPLAYS) this.failedRecordings = 0;
    else this.fail(2, 'a field or a tensor that it reads was replaced');
  }

  private fail(recordings: number, cause: string): void {
    this.clear();
    this.failedRecordings += recordings;
    if (this.failedRecordings >= MAX_FAILED_RECORDINGS) this.refuse(REASONS.unsteady(cause));
  }

  private clear(): void {
    this.replay?.dispose();
    this.previous = this.replay = undefined;
  }
}
