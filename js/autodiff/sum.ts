// The gradient of one tensor, as the sum of what each of its uses contributes.
import type {Tensor} from '@tensorflow/tfjs-core';

import {retain} from './alias.js';
import {kernel, reshaped} from './rule.js';

// A slice's gradient is mostly zeros, and costs as much as the whole tensor. That is still the
// quickest way for the first few slices, and for any that covers a good part of the tensor.
const DENSE_TERMS = 3;
const DENSE_SHARE = 1 / 8;

/** It owns its tensors, so `dispose` must be called. */
export class GradientSum {
  private sum: Tensor | undefined;
  private terms = 0;
  /** The numbers 0, 1, 2 and so on, in the shape of x. Slicing it gives a slice's positions. */
  private numbering: Tensor | undefined;
  /** Sparse terms that are not yet in the sum: flat values, and their positions in x. */
  private readonly values: Tensor[] = [];
  private readonly positions: Tensor[] = [];
  private sparseSize = 0;

  constructor(private readonly x: Tensor) {}

  add(term: Tensor): void {
    const sum = retain(this.sum ? kernel('Add', {a: this.sum, b: term}) : term);
    this.sum?.dispose();
    this.sum = sum;
    this.terms++;
  }

  prefersSparse(dy: Tensor): boolean {
    return this.terms >= DENSE_TERMS && dy.size < DENSE_SHARE * this.x.size;
  }

  /** Adds the gradient `dy` of `select(x)`, at a cost that is proportional to its own size. */
  addSparse(dy: Tensor, select: (x: Tensor) => Tensor): void {
    const {shape, size} = this.x;
    this.numbering ??= retain(
      reshaped(kernel('Range', {}, {start: 0, stop: size, step: 1, dtype: 'int32'}), shape),
    );
    this.positions.push(retain(reshaped(select(this.numbering), [dy.size])));
    this.values.push(retain(reshaped(dy, [dy.size])));
    this.sparseSize += dy.size;
    if (this.sparseSize >= size) this.scatter();
  }

  total(): Tensor | undefined {
    if (this.values.length > 0) this.scatter();
    return this.sum;
  }

  dispose(): void {
    this.sum?.dispose();
    this.numbering?.dispose();
    this.clearSparse();
  }

  private scatter(): void {
    const inputs = {x: kernel('Concat', this.values), segmentIds: kernel('Concat', this.positions)};
    this.clearSparse();
    const flat = kernel('UnsortedSegmentSum', inputs, {numSegments: this.x.size});
    this.add(reshaped(flat, this.x.shape));
  }

  private clearSparse(): void {
    for (const tensor of this.values.splice(0)) tensor.dispose();
    for (const tensor of this.positions.splice(0)) tensor.dispose();
    this.sparseSize = 0;
  }
}
