// A deferred run that also notes what a replay must know: where the trace's sources come from, the
// shape of the result, the assignments, and the guards under which all that stays the same.
import type {Tensor, Variable} from '@tensorflow/tfjs-core';

import type {Storage} from '../runtime/backend.js';
import {ENGINE} from '../runtime/engine.js';
import {SIGNATURES} from '../runtime/generated/manifest.js';
import {isTensor, mapLeaves, tensorsIn} from '../runtime/tree.js';
import {currentDeferral, Deferral} from './deferral.js';
import type {Feed} from './feed.js';
import {registryGuards} from './guards.js';
import {REASONS} from './reasons.js';
import {ArgumentSlot, TensorSlot} from './replay.js';
import type {Guard, Input, Step} from './replay.js';
import type {CallType} from './shapes.js';
import {hasMask, isTensorArgument, signatureOf} from './signature.js';
import type {Trace} from './trace.js';

/** A graph model reads the small constants that it computes, such as the size of a resize. */
const SMALL_CONSTANT = 64;

export type AnyFunction = (...args: never[]) => unknown;

export class Recording extends Deferral {
  /** The first reason why the run cannot be replayed. */
  refusal: string | undefined;
  readonly guards: Guard[] = [];
  readonly effects: Step['effects'] = [];
  readonly feeds: Feed[] = [];

  private readonly captured = new Set<Storage>();
  private readonly inputs = new Map<Storage, Input>();
  private readonly variables = new Map<Variable, Storage>();
  private readonly created = new Set<Storage>();
  private readonly usedKernels = new Set(['Cast', 'ExpandDims', 'Identity', 'Reshape']);

  static get current(): Recording | undefined {
    const deferral = currentDeferral();
    return deferral instanceof Recording ? deferral : undefined;
  }

  /** The kernels that the function has run. The views never reach a trace, so all of them count. */
  get kernelNames(): string[] {
    return [...this.usedKernels];
  }

  refuse(reason: string): void {
    this.refusal ??= reason;
  }

  /**
   * Runs `tf.tidy(() => f(...args))`. Unless there is a refusal, `compute` then gets what a replay
   * would do, and must compute the trace's outputs.
   */
  record(
    f: AnyFunction,
    args: unknown[],
    tensors: Tensor[],
    variables: Iterable<Variable>,
    compute: (step: Step, trace: Trace) => void,
  ): unknown {
    for (const variable of variables) this.declareVariable(variable);
    const firstId = ENGINE.nextTensorId();
    return this.run(() => {
      let template: unknown;
      const result: unknown = ENGINE.tidy(() => {
        const standIns = tensors.map((tensor, index) => this.standInFor(tensor, index));
        const swap = (from: Tensor[], to: Tensor[]) => (leaf: unknown) =>
          isTensorArgument(leaf) ? (to[from.indexOf(leaf)] ?? leaf) : leaf;
        const own = f(...(mapLeaves(args, swap(tensors, standIns)) as never[]));
        standIns.forEach(({isDisposed, kept}, i) => {
          if (isDisposed) this.disposeArgument(tensors, i);
          else if (kept) ENGINE.keep(tensors[i]);
        });
        // This refuses a result that contains itself.
        signatureOf(own, []);
        template = mapLeaves(own, (leaf) => {
          const index = standIns.indexOf(leaf as Tensor);
          return index < 0 ? leaf : new ArgumentSlot(index);
        });
        const holdsArgument = tensorsIn(own).some((y) => standIns.includes(y));
        return (holdsArgument ? mapLeaves(own, swap(standIns, tensors)) : own) as never;
      });
      const step = this.refusal ? undefined : this.describe(template, firstId);
      if (step && !this.refusal) this.runTrace(step.outputs, (trace) => compute(step, trace));
      return result;
    });
  }

  override defer(...[request, operands]: Parameters<Deferral['defer']>) {
    this.usedKernels.add(SIGNATURES[request.kernel][0]);
    for (const storage of operands) if (storage) this.use(storage);
    return super.defer(request, operands);
  }

  override onCreate(storage: Storage): void {
    this.created.add(storage);
    if (ENGINE.state.activeScope?.name === 'fromPixels__op') this.refuse(REASONS.pixels);
  }

  override onRead(storage: Storage): void {
    this.use(storage);
    if (!this.isKnown(storage)) this.refuse(REASONS.read);
    super.onRead(storage);
  }

  override onFeed(feed: Feed, numbers: Tensor, undo: () => void): void {
    super.onFeed(feed, numbers, undo);
    const storage = this.backend.storage(numbers.dataId);
    this.inputs.set(storage, feed);
    this.feeds.push(feed);
    // A replay must advance the feed, even if no kernel reads its numbers.
    this.trace.valueOf(storage);
  }

  /** A replay never sees the other variables, so the trace must not run early for their sake. */
  override onAssign(variable: Variable): void {
    if (this.variables.has(variable)) super.onAssign(variable);
  }

  /** Only the end of `record` may run the trace. Whatever ran before that would be missing from it. */
  override flush(): boolean {
    if (!this.isIdle) this.refuse(REASONS.large);
    return super.flush();
  }

  protected override isKnown(storage: Storage): boolean {
    return super.isKnown(storage) && !this.inputs.has(storage);
  }

  protected override runsAtOnce(type: CallType): boolean {
    return super.runsAtOnce(type) || type.outputs.every(({size}) => size <= SMALL_CONSTANT);
  }

  /** A replay checks all indices when it runs, so this run does the same. */
  protected override canCheck(): boolean {
    return true;
  }

  protected override onValuesNeeded(kernelName: string): void {
    this.refuse(REASONS.values(kernelName));
    super.onValuesNeeded(kernelName);
  }

  protected override onFullTrace(): void {}

  private use(storage: Storage): void {
    if (storage.dtype === 'string' && this.inputs.has(storage)) this.refuse(REASONS.strings);
    if (!this.created.has(storage) && !this.inputs.has(storage)) this.captured.add(storage);
  }

  /** With a storage of its own, an argument is told from a variable or a constant that shares it. */
  private standInFor({dataId, shape, dtype}: Tensor, index: number): Tensor {
    const storage = this.backend.share(this.backend.storage(dataId));
    this.inputs.set(storage, index);
    return ENGINE.makeTensorFromTensorInfo({dataId: storage, shape, dtype});
  }

  private declareVariable(variable: Variable): void {
    const {backend} = this;
    const references = variable.isDisposed ? 0 : backend.refCount(variable.dataId);
    if (references === 0) return;
    if (references > 1 && variable.dtype !== 'string') {
      const buffer = backend.storage(variable.dataId).computedBuffer;
      backend.module.exports.retain_buffer(buffer);
      backend.assign(variable, buffer);
    }
    const storage = backend.storage(variable.dataId);
    this.variables.set(variable, storage);
    this.inputs.set(storage, variable);
  }

  private disposeArgument(tensors: Tensor[], index: number): void {
    tensors[index].dispose();
    this.effects.push((current) => current[index].dispose());
  }

  private describe(template: unknown, firstId: number): Step {
    const {backend, trace} = this;
    const outputs: number[] = [];
    const holders: Tensor[] = [];
    const addOutput = (holder: Tensor): number => {
      const storage = backend.storage(holder.dataId);
      if (storage.dtype === 'string') this.refuse(REASONS.strings);
      this.use(storage);
      holders.push(holder);
      return outputs.push(trace.valueOf(storage)) - 1;
    };
    const slots = new Map<Tensor, TensorSlot>();
    const result = mapLeaves(template, (leaf) => {
      if (!isTensor(leaf) || leaf.id < firstId || leaf.isDisposed) return leaf;
      if (hasMask(leaf)) this.refuse(REASONS.mask);
      if (!slots.has(leaf)) slots.set(leaf, new TensorSlot(addOutput(leaf), leaf));
      return slots.get(leaf);
    });

    const assigned: Variable[] = [];
    for (const [variable, before] of this.variables) {
      if (variable.isDisposed) this.refuse(REASONS.kept);
      else if (backend.storage(variable.dataId) !== before) assigned.push(variable);
      else if (!trace.has(before)) continue;
      const {trainable} = variable;
      this.guards.push(() => !variable.isDisposed && variable.trainable === trainable);
    }
    assigned.forEach(addOutput);
    if (this.leavesTensorBehind(holders)) this.refuse(REASONS.kept);
    this.guards.push(...registryGuards(this.kernelNames));

    const inputs = trace.sources.map(({storage}) => this.inputs.get(storage));
    const {effects, guards, captured} = this;
    const slotList = [...slots.values()];
    return {inputs, outputs, result, slots: slotList, assigned, effects, guards, captured};
  }

  /** Whether anything but the results and the variables holds data that the run has made or got. */
  private leavesTensorBehind(holders: Tensor[]): boolean {
    const {backend} = this;
    const references = new Map<Storage, number>();
    for (const storage of [...this.created, ...this.variables.values()]) {
      // A string variable shares its data with whatever it was made from.
      const isOld = storage.dtype === 'string' && !this.created.has(storage);
      if (!storage.isFreed && !isOld) references.set(storage, storage.refCount);
    }
    for (const {dataId} of new Set([...holders, ...this.variables.keys()])) {
      if (backend.refCount(dataId) === 0) continue;
      const storage = backend.storage(dataId);
      references.set(storage, (references.get(storage) ?? 0) - 1);
    }
    return [...references.values()].some((count) => count > 0);
  }
}
