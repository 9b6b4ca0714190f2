// Combines the results of the steps of one epoch or one evaluation.
import {dispose, div, keep, mul, stack, sum, tensor1d, tidy} from '@tensorflow/tfjs-core';
import type {Tensor} from '@tensorflow/tfjs-core';

import {retain} from '../../autodiff/alias.js';
import type {Metric} from './metrics.js';
import {objectiveOf} from './objective.js';
import type {Model} from './types.js';

/** The merged statistics of the metrics that are no plain means. `reset` frees them. */
export class Totals {
  /** By the position among a step's results. */
  private readonly merged = new Map<number, {metric: Metric; statistics: Tensor}>();

  constructor(private readonly model: Model) {}

  /** Takes over a step's results, and turns each into a scalar: for statistics, the value so far. */
  add(results: Tensor[]): Tensor[] {
    const {metrics} = objectiveOf(this.model);
    return results.map((result, i) => {
      if (result.rank === 0) return result;
      const {metric} = metrics[i - (results.length - metrics.length)];
      const before = this.merged.get(i)?.statistics;
      const statistics = before ? keep(tidy(() => metric.merge(before, result))) : retain(result);
      this.merged.set(i, {metric, statistics});
      dispose([before, result]);
      return tidy(() => metric.result(statistics));
    });
  }

  /** Undefined for a plain mean. */
  resultAt(position: number): Tensor | undefined {
    const total = this.merged.get(position);
    return total && tidy(() => total.metric.result(total.statistics));
  }

  reset(): void {
    for (const {statistics} of this.merged.values()) statistics.dispose();
    this.merged.clear();
  }
}

/** All the results of an evaluation, which also takes the means that tfjs's loop takes in `fit`. */
export class Evaluation {
  readonly totals: Totals;
  private readonly batches: Tensor[][] = [];
  private readonly sizes: number[] = [];

  constructor(model: Model) {
    this.totals = new Totals(model);
  }

  /** Takes over the scalars of one batch. */
  add(scalars: Tensor[], size: number): void {
    this.batches.push(scalars.map(keep));
    this.sizes.push(size);
  }

  results(): Tensor[] {
    if (this.batches.length === 0) throw new Error('There are no samples to evaluate');
    return tidy(() => {
      const sizes = tensor1d(this.sizes);
      const meanAt = (i: number): Tensor =>
        div(sum(mul(stack(this.batches.map((batch) => batch[i])), sizes)), sum(sizes));
      return this.batches[0].map((_, i) => this.totals.resultAt(i) ?? meanAt(i));
    });
  }

  dispose(): void {
    dispose(this.batches);
    this.totals.reset();
  }
}
