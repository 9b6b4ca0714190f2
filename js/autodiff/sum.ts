// The gradient of one tensor, as the sum of what each of its uses contributes.
import {getBackend} from '@tensorflow/tfjs-core';
import type {Tensor} from '@tensorflow/tfjs-core';

import {selectBackend} from '../runtime/engine.js';
import {retain} from './alias.js';
import {kernel, reshaped} from './rule.js';

// A slice's gradient is mostly zeros, and costs as much as the whole tensor. That is still the
// quickest way for the first few slices, and for any that covers a good part of the tensor.
const DENSE_TERMS = 3;
const DENSE_SHARE = 1 / 8;

const joined = (parts: Tensor[]): Tensor => (parts.length > 1 ? kernel('Concat', parts) : parts[0]);

/** Terms that are zero but for some rows of a table. One scatter adds them all up. */
class SparseTerms {
  /** The elements of all the rows so far. */
  size = 0;
  private readonly rows: Tensor[] = [];
  private readonly indices: Tensor[] = [];
  /** The backend that has the scatter. A gradient may move on to others. */
  private readonly backendName = getBackend();

  constructor(private readonly table: readonly number[]) {}

  add(rows: Tensor, indices: Tensor): void {
    this.rows.push(retain(reshaped(rows, [indices.size, ...this.table.slice(1)])));
    this.indices.push(retain(reshaped(indices, [indices.size])));
    this.size += rows.size;
  }

  sum(): Tensor {
    const active = getBackend();
    selectBackend(this.backendName);
    const inputs = {x: joined(this.rows), indices: joined(this.indices)};
    const sum = kernel('ScatterAdd', inputs, {shape: this.table});
    selectBackend(active);
    return sum;
  }

  dispose(): void {
    for (const tensor of [...this.rows, ...this.indices]) tensor.dispose();
  }
}

/** Sparse terms list whole rows of the tensor, or single elements. */
type Unit = 'rows' | 'elements';

/** It owns its tensors, so `dispose` must be called. */
export class GradientSum {
  private sum: Tensor | undefined;
  private terms = 0;
  /** The numbers 0, 1, 2 and so on, in the shape of x. Slicing it gives a slice's positions. */
  private numbering: Tensor | undefined;
  /** The terms that are not yet in the sum. */
  private sparse: Map<Unit, SparseTerms> | undefined;

  constructor(private readonly x: Tensor) {}

  add(term: Tensor): void {
    const sum = retain(this.sum ? kernel('Add', {a: this.sum, b: term}) : term);
    this.sum?.dispose();
    this.sum = sum;
    this.terms++;
  }

  /**
   * Adds the gradient `dy` of `gather(x, indices)`. However often a table is gathered, its gradient
   * is then one scatter, which the pass `sparse-updates` can take apart.
   */
  addRows(dy: Tensor, indices: Tensor): void {
    this.addTerm('rows', dy, indices);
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
    this.addTerm('elements', dy, select(this.numbering));
  }

  total(): Tensor | undefined {
    this.sparse?.forEach((terms, unit) => this.scatter(unit, terms));
    return this.sum;
  }

  dispose(): void {
    this.sum?.dispose();
    this.numbering?.dispose();
    this.sparse?.forEach((terms) => terms.dispose());
  }

  private addTerm(unit: Unit, dy: Tensor, indices: Tensor): void {
    const {shape, size} = this.x;
    this.sparse ??= new Map();
    const terms = this.sparse.get(unit) ?? new SparseTerms(unit === 'rows' ? shape : [size]);
    this.sparse.set(unit, terms);
    terms.add(dy, indices);
    if (terms.size >= size) this.scatter(unit, terms);
  }

  private scatter(unit: Unit, terms: SparseTerms): void {
    this.add(reshaped(terms.sum(), this.x.shape));
    terms.dispose();
    this.sparse?.delete(unit);
  }
}
