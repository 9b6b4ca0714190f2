// `fitDataset`, which trains on the batches of a dataset.
import {dispose, tidy} from '@tensorflow/tfjs-core';
import type {Tensor} from '@tensorflow/tfjs-core';

import {has, patch} from '../patch.js';
import type {Patch} from '../patch.js';
import {classWeightsFor} from './class-weights.js';
import type {Dataset, Iterator} from './evaluate.js';
import type {Failure} from './failure.js';
import {runLoop} from './loop.js';
import type {Fitting} from './loop.js';
import {batchOf, combinedWeights} from './samples.js';
import type {Element, Given} from './samples.js';
import type {Batch} from './steps.js';

/** The dataset as tfjs's loop sees it. Each element goes to `prepare` first. */
function watched(
  dataset: Dataset,
  prepare: (element: Element) => Promise<void>,
  failure: Failure,
): Dataset {
  const nextOf = async (iterator: Iterator) => {
    const result = await iterator.next();
    if (result.value) await prepare(result.value);
    return result;
  };
  return {
    size: dataset.size,
    async iterator() {
      const iterator = await failure.attemptAsync(() => dataset.iterator(), undefined);
      // The loop passes over a null, and then sees that it must stop.
      return {
        next: () => failure.attemptAsync(() => nextOf(iterator!), {value: null, done: false}),
      };
    },
  };
}

export const fitDatasetPatch: Patch = patch<Fitting>({
  name: 'training',
  reason: '`fitDataset` broadcasts labels [B] against outputs [B, 1].',
  target: 'Model',
  probe: has('fitDataset'),
  replace: (stock) => ({
    async fitDataset(dataset, args) {
      let batch: Batch = [];
      const held: unknown[] = [];
      const release = (): void => dispose(held.splice(0) as Tensor[]);
      const prepare = async (element: Element): Promise<void> => {
        held.push(element.xs, element.ys, element.sampleWeight);
        batch = tidy(() => batchOf(this, element) as Tensor[]);
        const ofSamples = batch.splice(this.inputs.length + this.outputs.length);
        held.push(batch);
        const labels = batch.slice(this.inputs.length) as Tensor[];
        const ofClasses = await classWeightsFor(this, args.classWeight, labels);
        held.push(ofClasses);
        batch.push(...combinedWeights(ofSamples, ofClasses));
      };
      const given = args.validationData;
      const [x, y, sampleWeight] = Array.isArray(given) ? given : [];
      const validationData = x && y ? ([x, y] as [Given, Given]) : given;
      return runLoop(this, args, {
        members: (totals, failure) => ({
          makeTrainFunction: () => {
            const step = this.makeTrainFunction();
            return (): Tensor[] => {
              const results = failure.attempt(() => tidy(() => step(batch, totals)), []);
              release();
              return results;
            };
          },
          evaluate: (xs: Given, ys: Given, own: object) =>
            failure.attempt(() => this.evaluate(xs, ys, {...own, sampleWeight}), []),
          evaluateDataset: (data: Dataset, own: object) =>
            failure.attemptAsync(() => this.evaluateDataset(data, own), []),
        }),
        run: (view, own, failure) =>
          stock.fitDataset.call(view, watched(dataset, prepare, failure), {...own, validationData}),
      }).finally(release);
    },
  }),
});
