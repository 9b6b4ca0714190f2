// A jitted function: chooses, at each call, between replaying, recording and simply running.
import {env, util} from '@tensorflow/tfjs-core';
import type {Tensor} from '@tensorflow/tfjs-core';

import {activeBackend} from '../backend.js';
import type {WasmgradBackend} from '../backend.js';
import {ENGINE} from '../engine.js';
import {isEnginePatched} from '../patches.js';
import {Entry} from './entry.js';
import type {AnyFunction} from './entry.js';
import {STALE} from './program.js';
import {REASONS} from './reasons.js';
import {hasMask} from './recorder.js';
import {areEqual} from './recording.js';
import {Run} from './run.js';
import {signatureOf} from './signature.js';

const FLAG = 'WASMGRAD_JIT';
env().registerFlag(FLAG, () => true);

/** After this many new signatures in a row, the user hears of it. */
const MAX_NEW_SIGNATURES = 100;

function whyNoReplay(tensors: Tensor[]): string | undefined {
  if (!isEnginePatched) return REASONS.engine;
  if (ENGINE.isTapeOn()) return REASONS.gradient;
  for (const tensor of tensors) {
    if (tensor.dtype === 'string') return REASONS.strings;
    if (hasMask(tensor)) return REASONS.mask;
  }
  return undefined;
}

export class JitFunction {
  private readonly entries = new Map<string, Entry>();
  private newSignatures = 0;
  /** The reason that the user was warned of. */
  private warning: string | undefined;

  constructor(
    readonly name: string,
    private readonly f: AnyFunction,
  ) {}

  call(args: unknown[]): unknown {
    const backend = activeBackend();
    if (!backend || Run.current) return this.runInScope(args);
    // The profiler and the debug mode report kernel by kernel.
    const isObserved = ENGINE.state.profiling || env().getBool('DEBUG');
    if (isObserved || !env().getBool(FLAG)) return this.run(args);

    const tensors: Tensor[] = [];
    const signature = signatureOf(args, tensors);
    const reason = whyNoReplay(tensors);
    if (reason) this.warn(reason);
    if (reason || tensors.some((tensor) => tensor.isDisposed)) return this.run(args);

    const entry = this.entries.get(signature);
    if (entry?.backend !== backend) {
      entry?.dispose();
      return this.runFirst(args, signature, tensors, backend);
    }
    this.newSignatures = 0;
    const replayed = entry.replay(tensors);
    if (replayed !== STALE) return replayed;
    const result = entry.refusal ? this.run(args) : entry.record(this.f, args, tensors);
    if (entry.refusal) this.warn(entry.refusal);
    return result;
  }

  /** It is empty if there is nothing to say yet. */
  explain(): string[] {
    for (const entry of this.entries.values()) if (!entry.backend.isRunning) entry.dispose();
    const parts = Array.from(this.entries, ([signature, entry]) => {
      const readable = signature.slice(1, -1).replace(/, (?=[\]}]|$)/g, '');
      return `${this.name}(${readable}):\n${entry.toString()}`;
    });
    const isCovered = [...this.entries.values()].some(({refusal}) => refusal === this.warning);
    if (this.warning && !isCovered)
      parts.push(`${this.name} was not replayed, because ${this.warning}.`);
    return parts;
  }

  dispose(): void {
    for (const entry of this.entries.values()) entry.dispose();
  }

  private runInScope(args: unknown[]): unknown {
    return ENGINE.tidy(() => this.f(...(args as never[])) as never);
  }

  private run(args: unknown[]): unknown {
    return new Run().perform(() => this.runInScope(args));
  }

  private runFirst(
    args: unknown[],
    signature: string,
    tensors: Tensor[],
    backend: WasmgradBackend,
  ): unknown {
    const result = this.run(args);
    if (util.isPromise(result)) throw new Error('jit: the function must not be asynchronous');
    const entry = new Entry(backend, () => this.entries.delete(signature));
    this.entries.set(signature, entry);
    // A recording works on copies of the arguments, so it would lose a change to them.
    const after: Tensor[] = [];
    if (signatureOf(args, after) !== signature || !areEqual(after, tensors))
      entry.refuse(REASONS.mutation);
    if (++this.newSignatures === MAX_NEW_SIGNATURES) this.warn(REASONS.arguments);
    return result;
  }

  private warn(reason: string): void {
    if (this.warning) return;
    this.warning = reason;
    console.warn(`wasmgrad: jit runs ${this.name} as JavaScript, because ${reason}.`);
  }
}

/** Why nothing is replayed at all, if that is so. */
export function whyJitIsOff(): string | undefined {
  if (!activeBackend()) return 'Nothing is replayed, because another backend is active.';
  return env().getBool(FLAG) ? undefined : `Nothing is replayed, because the flag ${FLAG} is off.`;
}
