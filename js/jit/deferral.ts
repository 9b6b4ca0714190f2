// Lazy evaluation. While a function runs, its kernel calls go into a trace, and their outputs have
// no data. At its end, or when a value is needed, the trace runs as one program. That program's
// outputs are the storages that are not yet freed, so `tidy`, `keep` and `assign` need no rules.
import {env} from '@tensorflow/tfjs-core';
import type {Tensor, TensorInfo, Variable} from '@tensorflow/tfjs-core';

import {activeBackend, WasmgradBackend} from '../runtime/backend.js';
import type {Request, Storage, Tracer} from '../runtime/backend.js';
import {ENGINE, IS_KNOWN_ENGINE} from '../runtime/engine.js';
import {flag} from '../runtime/flags.js';
import {
  DATA_DEPENDENT_SHAPE_KERNELS,
  PARTIAL_WRITE_KERNELS,
  SIGNATURES,
  VALUE_CHECKING_KERNELS,
} from '../runtime/generated/manifest.js';
import {isOutOfMemory} from '../runtime/module.js';
import {whileReplaced} from '../runtime/replace.js';
import {PENDING} from '../runtime/storage.js';
import {dropPrograms} from './cache.js';
import type {Feed, FeedListener} from './feed.js';
import {interpret} from './interpreter.js';
import {runOnce} from './program.js';
import {SeenTraces} from './seen-traces.js';
import {dryRun, typeOf} from './shapes.js';
import type {CallType} from './shapes.js';
import {Trace} from './trace.js';

/** Deferring starts once tensors of at least this many elements add up to LARGE_STEP elements. */
const LARGE_TENSOR = 2 ** 14;
export const LARGE_STEP = 2 ** 20;
const LARGE_TABLE = 2 ** 17;

/** A trace holds the uploads that it reads, so a long loop must run it now and then. */
const MAX_UPLOADED = 2 ** 26;
const MAX_CALLS = 2 ** 17;

const byKernel = (names: readonly string[]): boolean[] =>
  SIGNATURES.map(([name]) => names.includes(name));
const CHECKS_VALUES = byKernel(VALUE_CHECKING_KERNELS);
const WRITES_PART = byKernel(PARTIAL_WRITE_KERNELS);
const SCATTERS = byKernel(['ScatterAdd']);
const NEEDS_VALUES = byKernel(DATA_DEPENDENT_SHAPE_KERNELS);

type Operands = readonly (Storage | undefined)[];

export class Deferral implements Tracer, FeedListener {
  /** Whether each trace so far has found its optimised program ready. */
  hasOnlyHits = true;
  /** What first made the trace run before the function's end. */
  interruption: string | undefined;
  /** How many calls have been deferred, and the elements of all their outputs. */
  readonly work = {calls: 0, elements: 0};

  protected trace: Trace;
  /** What the variables held before the trace assigned them, as values of the trace. */
  private readonly oldValues = new Map<Variable, number>();
  private readonly undoFeeds: (() => void)[] = [];
  private uploaded = 0;

  constructor(
    protected readonly backend: WasmgradBackend,
    private readonly seen: SeenTraces,
    /** The kernels run at once until large tensors of this many elements have been made. */
    private eagerElements = 0,
    /** Whether the first call of a training step should round as the later calls will. */
    private readonly defersTraining = false,
  ) {
    this.trace = new Trace(backend);
  }

  get isDeferring(): boolean {
    return this.eagerElements <= 0;
  }

  get isIdle(): boolean {
    return this.trace.key.length === 0;
  }

  /** Runs `action`, and then the kernels that it has left waiting, even if it throws. */
  run<T>(action: () => T): T {
    const outer = this.backend.tracer;
    this.backend.tracer = this;
    try {
      return action();
    } finally {
      try {
        this.flush();
      } finally {
        this.backend.tracer = outer;
      }
    }
  }

  defer(request: Request, operands: Operands): TensorInfo[] | undefined {
    if (!this.isDeferring && !this.startsAt(request, operands)) return undefined;
    if (this.uploaded > MAX_UPLOADED || this.trace.calls.length >= MAX_CALLS) this.onFullTrace();
    const isKnown = operands.every((x) => !x || this.isKnown(x));
    const type = this.typeToDefer(request, operands, isKnown);
    if (type) {
      this.work.calls++;
      for (const {size} of type.outputs) this.work.elements += size;
      return this.trace.append(type, operands);
    }
    if (!isKnown) this.onValuesNeeded(SIGNATURES[request.kernel][0]);
    return undefined;
  }

  onCreate({buffer, size}: Storage): void {
    if (buffer === PENDING) return;
    if (this.isDeferring) this.uploaded += size;
    else if (size >= LARGE_TENSOR) this.eagerElements -= size;
  }

  /** It is called when the gradient of a variable begins. */
  onTraining(): void {
    if (this.defersTraining) this.eagerElements = 0;
  }

  /** State that a first call makes must not be left without a value if the step fails. */
  onNewVariable({dataId}: Tensor): void {
    if (this.defersTraining && this.backend.storage(dataId).buffer === PENDING) this.flush();
  }

  onRead(storage: Storage): void {
    if (storage.buffer !== PENDING) return;
    this.interrupt(`it reads a ${storage.dtype} tensor of size ${storage.size}`);
  }

  onAssign(variable: Variable): void {
    if (!this.isDeferring || this.oldValues.has(variable)) return;
    if (variable.isDisposed || variable.dtype === 'string') return;
    const storage = this.backend.storage(variable.dataId);
    // A variable that the step has made, such as an optimizer's state, needs a value to go back to.
    if (storage.buffer === PENDING) this.flush();
    if (storage.buffer !== PENDING) this.oldValues.set(variable, this.trace.valueOf(storage));
  }

  onFeed(_feed: Feed, _numbers: Tensor, undo: () => void): void {
    if (this.isDeferring) this.undoFeeds.push(undo);
  }

  /** Runs the waiting calls. Returns whether there were any. */
  flush(): boolean {
    const hasCalls = this.trace.calls.length > 0;
    if (hasCalls) this.runTrace(this.trace.liveOutputs(), (...args) => this.runAsSeen(...args));
    else if (!this.isIdle || this.undoFeeds.length > 0) this.endTrace();
    return hasCalls;
  }

  /** Whether a kernel may run on this value now. */
  protected isKnown(storage: Storage): boolean {
    return storage.buffer !== PENDING;
  }

  /** Indices are made at once where they can be, so that the kernels which read them can check them. */
  protected runsAtOnce({outputs}: CallType): boolean {
    return outputs.every(({dtype}) => dtype === 'int32');
  }

  /**
   * Whether a kernel can check its indices now, so that an error comes where it would eagerly. One
   * that has none checks floats, such as a matrix that may be singular, and so it must really run.
   */
  protected canCheck(request: Request, operands: Operands): boolean {
    const indices = operands.filter((x) => x?.dtype === 'int32');
    if (indices.length === 0 || indices.some((x) => x?.buffer === PENDING)) return false;
    dryRun(this.backend, request, operands);
    return true;
  }

  protected onValuesNeeded(kernelName: string): void {
    this.interrupt(`${kernelName} needs the values of its inputs`);
  }

  protected onFullTrace(): void {
    this.interrupt('it is too long for one program');
  }

  /** If the trace fails, the variables and the feeds are as they were before it began. */
  protected runTrace(outputs: number[], run: (trace: Trace, outputs: number[]) => void): void {
    const {backend, trace} = this;
    try {
      eagerly(() => {
        if (!hasRun(trace, outputs, run)) interpret(trace, new Set(this.oldValues.values()));
      }, backend);
    } catch (error) {
      eagerly(() => this.rollBack(), backend);
      throw error;
    } finally {
      this.endTrace();
    }
  }

  private runAsSeen(trace: Trace, outputs: number[]): void {
    if (!this.seen.run(trace, outputs)) this.hasOnlyHits = false;
  }

  private interrupt(cause: string): void {
    this.interruption ??= `${cause}, after ${this.work.calls} kernels`;
    this.flush();
  }

  /** The gradient of a large table starts the deferring, since a program need never make it. */
  private startsAt(request: Request, operands: Operands): boolean {
    const type = SCATTERS[request.kernel] ? this.typeToDefer(request, operands, false) : undefined;
    if (type && type.outputs[0].size >= LARGE_TABLE) this.eagerElements = 0;
    return this.isDeferring;
  }

  /** Undefined if the kernel must run now. */
  private typeToDefer(
    request: Request,
    operands: Operands,
    isKnown: boolean,
  ): CallType | undefined {
    const {kernel} = request;
    // Only a program can write a part in place, so such a kernel waits even if it could run now.
    const mayRun = isKnown && !WRITES_PART[kernel];
    if (NEEDS_VALUES[kernel] || (CHECKS_VALUES[kernel] && mayRun)) return undefined;
    if (operands.some((x) => x?.dtype === 'string')) return undefined;
    const {tracer} = this.backend;
    this.backend.tracer = undefined;
    try {
      const type = typeOf(this.backend, request, operands);
      if (type.outputs.some(({dtype}) => dtype === 'string')) return undefined;
      if (CHECKS_VALUES[kernel] && !this.canCheck(request, operands)) return undefined;
      return mayRun && this.runsAtOnce(type) ? undefined : type;
    } catch {
      // The real call will throw too, or else it needs its real inputs.
      return undefined;
    } finally {
      this.backend.tracer = tracer;
    }
  }

  private rollBack(): void {
    for (const undo of this.undoFeeds) undo();
    const buffers = new Map(this.trace.sources.map(({value, buffer}) => [value, buffer]));
    for (const [variable, value] of this.oldValues) {
      if (variable.isDisposed) continue;
      const buffer = buffers.get(value) as number;
      this.backend.module.exports.retain_buffer(buffer);
      this.backend.assign(variable, buffer);
    }
  }

  private endTrace(): void {
    this.trace.dispose();
    this.trace = new Trace(this.backend);
    this.oldValues.clear();
    this.undoFeeds.length = this.uploaded = 0;
  }
}

/** A program that fails has changed nothing, so simpler ways to run the trace can follow it. */
function hasRun(trace: Trace, outputs: number[], run: typeof runOnce): boolean {
  try {
    run(trace, outputs);
    return true;
  } catch (error) {
    return isOutOfMemory(error) && dropPrograms() && hasRun(trace, outputs, runOnce);
  }
}

/** Why every kernel runs at once, if that is so. */
export function whyJitIsOff(): string | undefined {
  if (!activeBackend()) return 'another backend is active';
  if (!flag('WASMGRAD_JIT')) return 'the flag WASMGRAD_JIT is off';
  if (!IS_KNOWN_ENGINE) return 'this version of tfjs-core has an unknown engine';
  // These report kernel by kernel.
  if (ENGINE.state.profiling) return 'tf.profile is running';
  return env().getBool('DEBUG') ? 'the debug mode is on' : undefined;
}

export function currentDeferral(): Deferral | undefined {
  return activeBackend()?.tracer as Deferral | undefined;
}

const seenWithoutJit = new SeenTraces();

/** Runs `action`, and defers its kernels if its tensors turn out to be large. */
export function deferringIfLarge<T>(action: () => T): T {
  const backend = activeBackend();
  if (!backend || backend.tracer || whyJitIsOff()) return action();
  return new Deferral(backend, seenWithoutJit, LARGE_STEP).run(action);
}

/** Runs `action` unseen by the trace. It must use no tensor that is waiting for its value. */
export function eagerly<T>(action: () => T, backend = activeBackend()): T {
  return backend ? whileReplaced(backend, 'tracer', () => undefined, action) : action();
}

WasmgradBackend.freeCaches = dropPrograms;
