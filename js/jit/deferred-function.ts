// A function whose JavaScript runs at every call, and whose kernels are deferred while that pays.
import {activeBackend} from '../runtime/backend.js';
import {ENGINE} from '../runtime/engine.js';
import {Deferral, LARGE_STEP} from './deferral.js';
import type {AnyFunction} from './recording.js';
import {SeenTraces} from './seen-traces.js';

/** A trace misses twice before its program is ready, so a steady function stays below this. */
const MAX_MISSES = 4;
/** How many calls then defer only large steps. The pause doubles while the misses go on. */
const FIRST_PAUSE = 32;
const LONGEST_PAUSE = 1024;
/** With outputs below this average size, a kernel takes less time than the JavaScript around it. */
const SMALL_OUTPUT = 2 ** 13;

export class DeferredFunction {
  readonly seen = new SeenTraces();
  /** The first call may be the only one, so it counts as a pause too. */
  private pausedCalls = 1;
  private nextPause = FIRST_PAUSE;
  private misses = 0;
  private last: Deferral | undefined;

  constructor(private readonly f: AnyFunction) {}

  runPlainly(args: unknown[]): unknown {
    return ENGINE.tidy(() => this.f(...(args as never[])) as never);
  }

  /** Defers the kernels only if the tensors turn out to be large, or if a first call trains. */
  callOnce(args: unknown[], isFirst = true): unknown {
    return this.run(args, LARGE_STEP, isFirst).result;
  }

  call(args: unknown[]): unknown {
    if (this.pausedCalls > 0) {
      this.pausedCalls--;
      return this.callOnce(args, !this.last);
    }
    const {result, deferral} = this.run(args, 0);
    this.last = deferral ?? this.last;
    if (deferral?.hasOnlyHits !== false) {
      [this.misses, this.nextPause] = [0, FIRST_PAUSE];
    } else if (++this.misses === MAX_MISSES) {
      [this.misses, this.pausedCalls] = [0, this.nextPause];
      this.nextPause = Math.min(2 * this.nextPause, LONGEST_PAUSE);
    }
    return result;
  }

  explain(name: string, mayBePure: boolean): string[] {
    if (!this.last)
      return this.pausedCalls > 0 ? [] : [`${name} is deferred from its next call on.`];
    const {interruption, work} = this.last;
    const isSmall = work.elements < SMALL_OUTPUT * work.calls;
    const lines = [
      `${name} is deferred: its JavaScript runs at every call, and its kernels run together.`,
      this.pausedCalls > 0 &&
        'Its kernels or shapes keep changing, so for now only large steps wait.',
      interruption && `Its kernels run in several parts, because ${interruption}.`,
      mayBePure &&
        isSmall &&
        !interruption &&
        'Its tensors are small, so {pure: true} would be faster, if it depends only on its arguments and on variables.',
    ];
    return [lines.filter(Boolean).join('\n'), ...this.seen.programs.map(String)];
  }

  dispose(): void {
    this.seen.dispose();
    this.last = undefined;
  }

  private run(
    args: unknown[],
    eagerElements: number,
    defersTraining = false,
  ): {result: unknown; deferral?: Deferral} {
    const backend = activeBackend();
    if (!backend || backend.tracer) return {result: this.runPlainly(args)};
    const deferral = new Deferral(backend, this.seen, eagerElements, defersTraining);
    // The outer scope frees the results if their kernels fail.
    const result = ENGINE.tidy(() => deferral.run(() => this.runPlainly(args)) as never);
    return {result, deferral};
  }
}
