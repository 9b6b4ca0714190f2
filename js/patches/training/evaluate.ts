// `evaluate` and `evaluateDataset`, and the step functions that tfjs's loops call.
import {dispose, tidy} from '@tensorflow/tfjs-core';
import type {Tensor} from '@tensorflow/tfjs-core';

import {has, patch} from '../patch.js';
import type {Patch} from '../patch.js';
import {expectCalls} from '../replay/compiled-model.js';
import {compiledStep} from '../replay/layers-model.js';
import {DEFAULT_BATCH_SIZE} from './prediction.js';
import {batchOf, Samples, weightsFor} from './samples.js';
import type {Element, Given, GivenWeights} from './samples.js';
import {testStep, trainStep} from './steps.js';
import type {Batch} from './steps.js';
import {Evaluation, Totals} from './totals.js';
import {oneOrList} from './types.js';
import type {Model, OneOrMore} from './types.js';

export interface Iterator {
  next(): Promise<{value: Element | null; done: boolean}>;
}

export interface Dataset {
  size: number;
  iterator(): Promise<Iterator>;
}

export interface EvaluateArguments {
  batchSize?: number;
  sampleWeight?: GivenWeights;
  steps?: number;
}

/** Returns a scalar for each of the model's `metricsNames`. */
export type StepFunction = (batch: Batch, totals?: Totals) => Tensor[];

export interface Trainable extends Model {
  testFunction: StepFunction;
  makeTrainFunction(): StepFunction;
  makeTestFunction(): void;
  standardizeUserDataXY(x: Given, y: Given, _?: boolean, batchSize?: number): [Tensor[], Tensor[]];
  evaluate(x: Given, y: Given, args?: EvaluateArguments): OneOrMore<Tensor>;
  evaluateDataset(data: Dataset | Iterator, args?: {batches?: number}): Promise<OneOrMore<Tensor>>;
}

function checkCount(count: number, name: string): number {
  if (Number.isInteger(count) && count > 0) return count;
  throw new Error(`${name} must be a positive integer, but is ${count}`);
}

const STEPS = {fit: trainStep, evaluate: testStep};

/** Says that this many steps are coming. */
export function expectSteps(model: Model, method: keyof typeof STEPS, count: number): void {
  expectCalls(compiledStep(model, method, STEPS[method]), count);
}

/** Without `totals`, the results are those of this batch alone. */
function stepFunction(model: Model, method: keyof typeof STEPS): StepFunction {
  return (batch, totals) => {
    const results = compiledStep(model, method, STEPS[method]).call([batch]) as Tensor[];
    if (totals) return totals.add(results);
    const own = new Totals(model);
    try {
      return own.add(results);
    } finally {
      own.reset();
    }
  };
}

function addBatch(model: Trainable, evaluation: Evaluation, makeBatch: () => Batch): void {
  tidy(() => {
    const batch = makeBatch();
    evaluation.add(model.testFunction(batch, evaluation.totals), batch[0]?.shape[0] ?? 0);
  });
}

export function evaluateSamples(model: Trainable, samples: Samples, batchSize: number): Tensor[] {
  const evaluation = new Evaluation(model);
  model.makeTestFunction();
  expectSteps(model, 'evaluate', samples.count / batchSize);
  try {
    for (let start = 0; start < samples.count; start += batchSize) {
      addBatch(model, evaluation, () => samples.batchAt(start, batchSize));
    }
    return evaluation.results();
  } finally {
    evaluation.dispose();
  }
}

export const evaluatePatch: Patch = patch<Trainable>({
  name: 'training',
  reason:
    '`evaluate` and `val_loss` leave the regularisers out. With several outputs the logs are running sums under wrong names. Padding counts in the loss and the metrics. Constraints are ignored, and a label past the classes is accepted. Precision and recall have no threshold, and are averaged over batches, as R² is. Hinge gives class 0 no gradient.',
  target: 'Model',
  probe: has('makeTrainFunction', 'makeTestFunction', 'standardizeUserDataXY'),
  replace: () => ({
    makeTrainFunction() {
      return stepFunction(this, 'fit');
    },

    makeTestFunction() {
      this.testFunction = stepFunction(this, 'evaluate');
    },

    evaluate(x, y, args = {}) {
      const batchSize = checkCount(args.batchSize ?? DEFAULT_BATCH_SIZE, 'batchSize');
      return tidy(() => {
        const [inputs, labels] = this.standardizeUserDataXY(x, y, true, batchSize);
        const [count] = inputs[0].shape;
        const weights = weightsFor(this, args.sampleWeight, count);
        const limit = (args.steps ?? Infinity) * batchSize;
        const samples = new Samples([...inputs, ...labels, ...weights], 0, Math.min(count, limit));
        return oneOrList(evaluateSamples(this, samples, batchSize));
      });
    },

    async evaluateDataset(data, args) {
      const wanted = args?.batches ?? undefined;
      const limit = wanted === undefined ? Infinity : checkCount(wanted, 'batches');
      const iterator = 'next' in data ? data : await data.iterator();
      const evaluation = new Evaluation(this);
      this.makeTestFunction();
      try {
        for (let count = 0; count < limit; count++) {
          const {value, done} = await iterator.next();
          try {
            if (value) addBatch(this, evaluation, () => batchOf(this, value));
          } finally {
            dispose([value?.xs, value?.ys, value?.sampleWeight] as Tensor[]);
          }
          if (!done) continue;
          if (wanted)
            console.warn(`wasmgrad: the dataset ended after ${count} of ${wanted} batches.`);
          break;
        }
        return oneOrList(evaluation.results());
      } finally {
        evaluation.dispose();
      }
    },
  }),
});
