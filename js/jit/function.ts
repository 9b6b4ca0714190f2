// A compiled function: chooses, at each call, between replaying, recording, deferring and running.
import {Variable} from '@tensorflow/tfjs-core';
import type {Tensor} from '@tensorflow/tfjs-core';

import {activeBackend} from '../runtime/backend.js';
import type {WasmgradBackend} from '../runtime/backend.js';
import {ENGINE} from '../runtime/engine.js';
import {tensorsIn} from '../runtime/tree.js';
import {leastRecentlyUsed} from './cache.js';
import {currentDeferral, whyJitIsOff} from './deferral.js';
import {DeferredFunction} from './deferred-function.js';
import {Entry} from './entry.js';
import {REASONS} from './reasons.js';
import {Recording} from './recording.js';
import type {AnyFunction} from './recording.js';
import {NOT_REPLAYED} from './replay.js';
import type {Guard} from './replay.js';
import {areEqual} from './shapes.js';
import {hasMask, signatureOf, TOO_LARGE} from './signature.js';

/**
 * What the user has asked for. Without `jit`, a function is replayed only if an inspection finds
 * that to be safe, and otherwise runs as it is. Under `jit` it is deferred instead. Under `pure` it
 * is replayed on the user's word.
 */
export type Mode = 'default' | 'jit' | 'pure';

/** What the owner of a function knows about the JavaScript that it runs. */
export interface Inspection {
  /** Why a replay could go stale, such as a layer of the user's own. */
  readonly obstacle: string | undefined;
  readonly guards: Guard[];
  /** All that the function may use beside its arguments, unless there is an obstacle. */
  readonly variables: Iterable<Variable>;
  /** Looks for an obstacle among the kernels that the function has run. */
  readonly checkKernels: (names: string[]) => string | undefined;
}

/** After this many new signatures in a row, the user of `pure` hears of it. */
const MAX_NEW_SIGNATURES = 100;
/** A model keeps this many programs for each of its methods. */
const MAX_INSPECTED_ENTRIES = 8;

function whyNoReplay(signature: string, tensors: Tensor[]): string | undefined {
  if (ENGINE.isTapeOn()) return REASONS.gradient;
  if (signature.includes(TOO_LARGE)) return REASONS.data;
  if (tensors.some(({dtype}) => dtype === 'string')) return REASONS.strings;
  return tensors.some(hasMask) ? REASONS.mask : undefined;
}

export class JitFunction {
  /** How often a signature runs as it is before it is recorded. The first run may make state. */
  warmUpCalls = 1;
  private readonly entries = new Map<string, Entry>();
  /** Of the signatures that have no entry yet. */
  private readonly callCounts = new Map<string, number>();
  private readonly deferred: DeferredFunction;
  private newSignatures = 0;
  /** The first reason why a call was not replayed. */
  private reason: string | undefined;
  /** What an inspection has found. It holds for every signature. */
  private obstacle: string | undefined;

  constructor(
    readonly name: string,
    private readonly f: AnyFunction,
    private readonly mode: Mode,
    private readonly inspect?: () => Inspection,
  ) {
    this.deferred = new DeferredFunction(f);
  }

  call(args: unknown[]): unknown {
    const backend = activeBackend();
    const outer = currentDeferral();
    // Inside another function whose kernels are waiting, this one's simply join them.
    const isInside = outer && (!outer.isIdle || outer instanceof Recording);
    if (!backend || isInside || whyJitIsOff()) return this.deferred.runPlainly(args);
    if (!this.mayReplay) return this.fallBack(args);

    const tensors: Tensor[] = [];
    const signature = signatureOf(args, tensors);
    const reason = whyNoReplay(signature, tensors);
    if (reason || tensors.some(({isDisposed}) => isDisposed)) return this.fallBack(args, reason);

    let entry = this.entries.get(signature);
    if (entry && entry.backend !== backend) entry = void entry.dispose();
    if (!entry) {
      const count = this.callCounts.get(signature) ?? 0;
      if (count < this.warmUpCalls) return this.warmUp(args, signature, tensors, count, backend);
      entry = this.addEntry(signature, backend);
    }
    this.newSignatures = 0;
    const replayed = entry.tryReplay(tensors);
    if (replayed !== NOT_REPLAYED) return replayed;
    if (entry.refusal) return this.fallBack(args, entry.refusal);
    // The entry has given way to other memory, and so must this call.
    if (!this.entries.has(signature)) return this.fallBack(args);
    return this.record(entry, args, tensors);
  }

  /** It is empty if there is nothing to say yet. */
  explain(): string[] {
    for (const entry of this.entries.values()) if (!entry.backend.isRunning) entry.dispose();
    const titleOf = (signature: string): string =>
      `${this.name}(${signature.slice(1, -1).replace(/, (?=[\]}]|$)/g, '')})`;
    const parts = [
      ...Array.from(this.entries, ([key, entry]) => `${titleOf(key)}:\n${entry.toString()}`),
      ...Array.from(
        this.callCounts.keys(),
        (key) => `${titleOf(key)}:\nIt is not replayed yet, because it has run too few times.`,
      ),
    ];
    const reason = this.obstacle ?? this.reason;
    if (reason && ![...this.entries.values()].some(({refusal}) => refusal === reason)) {
      parts.push(`${this.name} is not replayed, because ${reason}.`);
    }
    const mayBePure = this.mode !== 'pure' && !this.reason;
    return [...parts, ...this.deferred.explain(this.name, mayBePure)];
  }

  dispose(): void {
    for (const entry of this.entries.values()) entry.dispose();
    this.callCounts.clear();
    this.deferred.dispose();
    this.obstacle = undefined;
  }

  private get mayReplay(): boolean {
    return this.mode === 'pure' || (this.inspect !== undefined && !this.obstacle);
  }

  private fallBack(args: unknown[], reason?: string): unknown {
    if (reason) this.note(reason);
    return this.mode === 'default' ? this.deferred.runPlainly(args) : this.deferred.call(args);
  }

  private warmUp(
    args: unknown[],
    signature: string,
    tensors: Tensor[],
    count: number,
    backend: WasmgradBackend,
  ): unknown {
    const {deferred} = this;
    const result = this.mode === 'default' ? deferred.runPlainly(args) : deferred.callOnce(args);
    if (count === 0 && ++this.newSignatures === MAX_NEW_SIGNATURES) this.note(REASONS.arguments);
    if (this.callCounts.size > MAX_NEW_SIGNATURES) this.callCounts.clear();
    this.callCounts.set(signature, count + 1);
    // A recording works on copies of the arguments, so it would lose a change to them.
    const after: Tensor[] = [];
    if (!this.inspect && (signatureOf(args, after) !== signature || !areEqual(after, tensors))) {
      this.addEntry(signature, backend).refuse(REASONS.mutation);
    }
    return result;
  }

  private addEntry(signature: string, backend: WasmgradBackend): Entry {
    if (this.inspect && this.entries.size >= MAX_INSPECTED_ENTRIES) {
      leastRecentlyUsed(this.entries.values()).dispose();
    }
    const entry = new Entry(backend, () => this.entries.delete(signature));
    this.entries.set(signature, entry);
    this.callCounts.delete(signature);
    return entry;
  }

  private record(entry: Entry, args: unknown[], tensors: Tensor[]): unknown {
    const inspection = this.inspect?.();
    const isTrusted = this.mode === 'pure';
    if (inspection?.obstacle && !isTrusted) {
      this.dispose();
      this.obstacle = inspection.obstacle;
      return this.fallBack(args);
    }
    const recording = new Recording(entry.backend, this.deferred.seen);
    const checked = (...given: never[]): unknown => {
      const result = this.f(...given);
      const obstacle = !isTrusted && inspection?.checkKernels(recording.kernelNames);
      if (obstacle) recording.refuse(obstacle);
      for (const guard of inspection?.guards ?? []) recording.guards.push(guard);
      return result;
    };
    const variables =
      inspection && !inspection.obstacle
        ? [...inspection.variables, ...tensorsIn(args).filter((x) => x instanceof Variable)]
        : Object.values(ENGINE.registeredVariables);
    const result = entry.record(recording, checked, args, tensors, variables);
    if (entry.refusal) this.note(entry.refusal);
    return result;
  }

  /** Only a user who has asked for a replay is warned, and only once. */
  private note(reason: string): void {
    if (this.reason) return;
    this.reason = reason;
    if (this.mode !== 'pure') return;
    console.warn(`wasmgrad: jit runs the JavaScript of ${this.name}, because ${reason}.`);
  }
}
