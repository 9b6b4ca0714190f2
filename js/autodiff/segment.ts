// The kernel calls of one checkpoint. They can compute the tape's saved tensors again, so those are
// freed when the checkpoint ends, and come back when the backward pass needs them.
//
// A value is known by its dataId, which all aliases of a tensor share and no assignment changes.
import {getBackend} from '@tensorflow/tfjs-core';
import type {NamedTensorMap, Tensor} from '@tensorflow/tfjs-core';

import {ENGINE, selectBackend} from '../runtime/engine.js';
import type {KernelCall} from '../runtime/engine.js';
import {alias, retain} from './alias.js';
import {copyOfAttrs} from './vjp.js';

type DataId = object;

interface Call {
  readonly kernelName: string;
  /** The inputs are copies of the tensors' descriptions, and own no data. */
  readonly inputs: KernelCall['inputs'];
  readonly attrs: object;
  readonly reads: DataId[];
  readonly writes: DataId[];
}

function mapInputs(inputs: KernelCall['inputs'], map: (x: Tensor) => Tensor): KernelCall['inputs'] {
  const mapped: KernelCall['inputs'] = {};
  for (const [name, x] of Object.entries(inputs)) {
    mapped[name] = Array.isArray(x) ? x.map(map) : x?.dataId && map(x);
  }
  return mapped;
}

/** For a saved tensor, the segment that can compute it again. */
const segmentOf = new WeakMap<Tensor, Segment>();

export class Segment {
  /** The values that the calls read but did not make, such as arguments, variables and uploads. */
  readonly inputs = new Map<DataId, Tensor>();
  private readonly backendName = getBackend();
  private readonly calls: Call[] = [];
  private readonly made = new Set<DataId>();
  /** The saved tensors that a gradient may still need, each with its value in the first run. */
  private readonly targets = new Map<Tensor, DataId>();

  /** Adds a call that has just run. */
  record(call: KernelCall, writes: DataId[]): void {
    const operands: Tensor[] = [];
    const inputs = mapInputs(call.inputs, (x) => {
      operands.push(x);
      return {dataId: x.dataId, shape: x.shape, dtype: x.dtype} as Tensor;
    });
    const reads = operands.map(({dataId}) => dataId);
    // A view, such as a reshape, makes no new value.
    if (reads.includes(writes[0])) return;
    for (const x of operands) {
      if (!this.made.has(x.dataId) && !this.inputs.has(x.dataId)) {
        this.inputs.set(x.dataId, retain(x));
      }
    }
    for (const value of writes) this.made.add(value);
    const {kernelName, attrs} = call;
    this.calls.push({kernelName, inputs, attrs: copyOfAttrs(attrs), reads, writes});
  }

  /** Frees the saved tensors that the calls made, and the inputs that none of those depends on. */
  close(saved: readonly Tensor[]): void {
    for (const x of saved) {
      if (x.isDisposed || segmentOf.has(x) || !this.made.has(x.dataId)) continue;
      segmentOf.set(x, this);
      this.targets.set(x, x.dataId);
      x.dispose();
    }
    const needed = new Set(this.targets.values());
    this.schedule(needed);
    for (const [value, x] of this.inputs) {
      if (needed.has(value)) continue;
      x.dispose();
      this.inputs.delete(value);
    }
  }

  /** Gives every freed target its value again. It keeps its id, and so its place on the tape. */
  recompute(): void {
    const missing = [...this.targets].filter(([x]) => x.isDisposed);
    const steps = this.schedule(new Set(missing.map(([, value]) => value)));
    const inputs = [...this.inputs.values()];
    // A checkpoint around this one may have freed the inputs.
    restore(inputs);
    selectBackend(this.backendName);
    ENGINE.tidy(() => {
      const values = new Map([...this.inputs].map(([value, x]) => [value, alias(x)]));
      const dataIdOf = (value: DataId): DataId => (values.get(value) as Tensor).dataId;
      evict(inputs);
      for (const {call, dead} of steps) {
        const given = mapInputs(call.inputs, (x) => ({...x, dataId: dataIdOf(x.dataId)}) as Tensor);
        const ys = ENGINE.runKernel(call.kernelName, given as NamedTensorMap, call.attrs as never);
        [ys].flat().forEach((y, i) => values.set(call.writes[i], y));
        for (const value of dead) values.get(value)?.dispose();
      }
      for (const [x, value] of missing) {
        Object.assign(x, {dataId: dataIdOf(value), isDisposedInternal: false});
        ENGINE.incRef(x, ENGINE.backend);
      }
    });
  }

  /** The inputs are freed together with the last target. */
  forget(target: Tensor): void {
    if (this.targets.delete(target) && this.targets.size === 0) this.inputs.forEach(release);
  }

  /**
   * The calls that the `needed` values depend on, in order, each with the values that are dead
   * after it. It adds all that those calls read to `needed`.
   */
  private schedule(needed: Set<DataId>): {call: Call; dead: DataId[]}[] {
    const steps = [];
    for (const call of [...this.calls].reverse()) {
      if (!call.writes.some((value) => needed.has(value))) continue;
      steps.push({call, dead: [...call.reads, ...call.writes].filter((v) => !needed.has(v))});
      for (const value of call.reads) needed.add(value);
    }
    return steps.reverse();
  }
}

/** Computes again those of the saved tensors that a checkpoint has freed. No tape may be on. */
export function restore(saved: readonly Tensor[]): void {
  for (const x of saved) if (x.isDisposed) segmentOf.get(x)?.recompute();
}

/** Frees those of the saved tensors that `restore` can bring back. */
export function evict(saved: readonly Tensor[]): void {
  for (const x of saved) if (segmentOf.has(x)) x.dispose();
}

/** Frees a saved tensor for good. */
export function release(x: Tensor): void {
  x.dispose();
  segmentOf.get(x)?.forget(x);
}
