// The tensors that `fit` and `evaluate` are given, and their batches.
import {dispose, expandDims, gather, mul, slice, tensor1d, tidy} from '@tensorflow/tfjs-core';
import type {NamedTensorMap, Tensor} from '@tensorflow/tfjs-core';

import {uniform} from '../../ops/draw.js';
import {isTensor, tensorsIn} from '../../runtime/tree.js';
import {perOutput} from './objective.js';
import type {ForOutputs} from './objective.js';
import {inOrder} from './prediction.js';
import type {Batch} from './steps.js';
import type {Model, OneOrMore} from './types.js';
import {alignedTo} from './weighting.js';

export type Given = OneOrMore<Tensor> | NamedTensorMap;
export type GivenWeights = ForOutputs<Tensor> | null | undefined;

/** A range of the rows of some tensors, which are in the order of a batch. */
export class Samples {
  private order: Int32Array | undefined;

  constructor(
    private readonly tensors: Batch,
    private readonly first = 0,
    readonly count = tensors[0]?.shape[0] ?? 0,
  ) {}

  /** The numbers come from our generator, so `random.seed` repeats the order. */
  shuffle(): void {
    const order = (this.order ??= Int32Array.from({length: this.count}, (_, i) => this.first + i));
    const draws = tidy(() => uniform([this.count]).dataSync());
    for (let i = order.length - 1; i > 0; i--) {
      const other = Math.floor(draws[i] * (i + 1));
      [order[i], order[other]] = [order[other], order[i]];
    }
  }

  /** Call it inside a `tidy`. The last batch may be shorter. */
  batchAt(start: number, batchSize: number): Batch {
    const size = Math.min(batchSize, this.count - start);
    const rows = this.order && tensor1d(this.order.subarray(start, start + size), 'int32');
    return this.tensors.map(
      (x) => x && (rows ? gather(x, rows) : slice(x, this.first + start, size)),
    );
  }
}

/** The sample weights of each output, or nothing if there are none at all. */
export function weightsFor(model: Model, given: GivenWeights, count: number): Batch {
  if (given === null || given === undefined) return [];
  return perOutput(given, model, 'sampleWeight').map((weights) => {
    if (!weights || (isTensor(weights) && weights.shape[0] === count)) return weights;
    throw new Error(`sampleWeight must be a tensor with a row for each of the ${count} samples`);
  });
}

/** The products of the sample weights and the class weights. Either may be absent. */
export function combinedWeights(ofSamples: Batch, ofClasses: Batch): Batch {
  return Array.from({length: Math.max(ofSamples.length, ofClasses.length)}, (_, i) => {
    const [a, b] = [ofSamples[i], ofClasses[i]];
    return a && b ? tidy(() => mul(a, alignedTo(a, b))) : (a ?? b);
  });
}

/** Frees the tensors of `made` that the user has not given. */
export function disposeNew(made: unknown, given: unknown): void {
  const users = tensorsIn(given);
  dispose(tensorsIn(made).filter((x) => !users.includes(x)));
}

/** What a dataset gives for one batch. */
export interface Element {
  xs: Given;
  ys: Given;
  sampleWeight?: GivenWeights;
}

/** Call it inside a `tidy`. A model's input has two axes at least. */
export function batchOf(model: Model, element: Element): Batch {
  if (!element.xs || !element.ys) throw new Error('A dataset must give objects with xs and ys');
  const inputs = inOrder(element.xs, model.inputNames);
  const labels = inOrder(element.ys, model.outputNames);
  const [count] = inputs[0].shape;
  if ([...inputs, ...labels].some(({shape}) => shape[0] !== count)) {
    throw new Error('The tensors of a batch must have equal numbers of rows');
  }
  return [
    ...inputs.map((x, i) => (x.rank === 1 && model.inputs[i].rank === 2 ? expandDims(x, 1) : x)),
    ...labels,
    ...weightsFor(model, element.sampleWeight, count),
  ];
}
