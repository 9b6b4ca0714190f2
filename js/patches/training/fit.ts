// `fit` and `trainOnBatch`, which train on tensors.
import {dispose, tidy} from '@tensorflow/tfjs-core';
import type {Tensor} from '@tensorflow/tfjs-core';

import {has, patch} from '../patch.js';
import type {Patch} from '../patch.js';
import {classWeightsFor} from './class-weights.js';
import {evaluateSamples, expectSteps} from './evaluate.js';
import type {Failure} from './failure.js';
import {runLoop} from './loop.js';
import type {FitArguments, Fitting, ValidationTensors} from './loop.js';
import {DEFAULT_BATCH_SIZE} from './prediction.js';
import {combinedWeights, disposeNew, Samples, weightsFor} from './samples.js';
import type {Given} from './samples.js';
import type {Batch} from './steps.js';
import type {Totals} from './totals.js';
import {oneOrList} from './types.js';

const hasTensors = (data: FitArguments['validationData']): data is ValidationTensors =>
  Array.isArray(data) && data.length > 0;

const isSplit = (share = 0): boolean => share > 0 && share < 1;

/** The samples to train on, and those to validate on. It adds the tensors that it makes to `made`. */
async function samplesOf(
  model: Fitting,
  [x, y]: [Given, Given],
  {classWeight, sampleWeight, validationData, validationSplit = 0}: FitArguments,
  batchSize: number,
  made: Batch[],
): Promise<[Samples, Samples?]> {
  const standardized = (xs: Given, ys: Given): [Tensor[], Tensor[]] => {
    const pair = tidy(() => model.standardizeUserDataXY(xs, ys, true, batchSize));
    made.push(...pair);
    return pair;
  };
  const [inputs, labels] = standardized(x, y);
  const ofClasses = await classWeightsFor(model, classWeight, labels);
  made.push(ofClasses);
  const [count] = inputs[0].shape;
  const ofSamples = weightsFor(model, sampleWeight, count);
  const weights = combinedWeights(ofSamples, ofClasses);
  made.push(weights);
  const all = [...inputs, ...labels, ...weights];
  if (hasTensors(validationData)) {
    const [xs, ys] = standardized(validationData[0], validationData[1]);
    const own = weightsFor(model, validationData[2], xs[0].shape[0]);
    return [new Samples(all), new Samples([...xs, ...ys, ...own])];
  }
  if (!isSplit(validationSplit)) return [new Samples(all)];
  // As in Keras, the class weights do not count in the validation.
  const split = Math.floor(count * (1 - validationSplit));
  const held = new Samples([...inputs, ...labels, ...ofSamples], split, count - split);
  return [new Samples(all, 0, split), held];
}

export const fitPatch: Patch = patch<Fitting>({
  name: 'training',
  reason:
    '`sampleWeight` is refused, and so are sequences of sparse labels without a last axis. A class weight under an unknown output is ignored. An error in the middle of an epoch leaks tensors.',
  target: 'Model',
  probe: has('fit', 'standardizeUserData'),
  replace: (stock) => ({
    async fit(x, y, args = {}) {
      const batchSize = args.batchSize ?? DEFAULT_BATCH_SIZE;
      const made: Batch[] = [];
      let training: Samples;
      let validation: Samples | undefined;
      let start = 0;
      const onEpochBegin = (): void => {
        start = 0;
        if (args.shuffle ?? true) training.shuffle();
      };
      const members = (totals: Totals, failure: Failure) => ({
        standardizeUserData: async () => {
          if (!training) {
            [training, validation] = await samplesOf(this, [x, y], args, batchSize, made);
          }
          // tfjs's loop takes the count of samples from this, and finds nothing to slice or to free.
          const rows = Object.assign([], {shape: [training.count], isDisposed: true});
          return [[rows], [], []];
        },
        makeTrainFunction: () => {
          const step = this.makeTrainFunction();
          expectSteps(this, 'fit', Math.ceil(training.count / batchSize) * (args.epochs ?? 1));
          return () => {
            start += batchSize;
            return failure.attempt(
              () => step(training.batchAt(start - batchSize, batchSize), totals),
              [],
            );
          };
        },
        testLoop: () =>
          failure.attempt(() => evaluateSamples(this, validation as Samples, batchSize), []),
      });
      const validationData: ValidationTensors | undefined =
        hasTensors(args.validationData) || isSplit(args.validationSplit) ? [[], []] : undefined;
      try {
        return await runLoop(this, args, {
          members,
          onEpochBegin,
          run: (view, own) =>
            stock.fit.call(view, [], [], {
              ...own,
              shuffle: false,
              validationSplit: 0,
              validationData,
            }),
        });
      } finally {
        disposeNew(made, [x, y, args.sampleWeight, args.validationData]);
      }
    },

    async trainOnBatch(x, y) {
      const results = tidy(() => this.makeTrainFunction()(this.standardizeUserDataXY(x, y).flat()));
      const values = await Promise.all(results.map((result) => result.data()));
      dispose(results);
      return oneOrList(values.map(([value]) => value));
    },
  }),
});
