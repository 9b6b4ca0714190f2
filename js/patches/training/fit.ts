// `fit` and `fitDataset`. The batches, the steps and the validation are ours. tfjs's own loops still
// count the epochs and call the callbacks, because only they can reach the registered loggers.
import {dispose, tidy} from '@tensorflow/tfjs-core';
import type {Tensor} from '@tensorflow/tfjs-core';

import {has, patch} from '../patch.js';
import type {Patch} from '../patch.js';
import {finishLogs, withOwnCallback} from './callbacks.js';
import type {Callbacks, Logs} from './callbacks.js';
import {evaluateSamples, expectSteps} from './evaluate.js';
import type {Dataset, Trainable} from './evaluate.js';
import {DEFAULT_BATCH_SIZE} from './prediction.js';
import {batchOf, combinedWeights, disposeNew, Samples, weightsFor} from './samples.js';
import type {Element, Given, GivenWeights} from './samples.js';
import type {Batch} from './steps.js';
import {Totals} from './totals.js';
import {oneOrList} from './types.js';

type ValidationTensors = [x: Given, y: Given, weights?: GivenWeights];

interface FitArguments {
  batchSize?: number;
  callbacks?: Callbacks;
  epochs?: number;
  classWeight?: unknown;
  sampleWeight?: GivenWeights;
  shuffle?: boolean;
  validationData?: ValidationTensors | Dataset;
  validationSplit?: number;
}

interface Fitting extends Trainable {
  getDedupedMetricsNames(): string[];
  standardizeUserData(
    x: Given,
    y: Given,
    weights: null,
    classWeight: unknown,
  ): Promise<[Tensor[], Tensor[], Batch | null]>;
  fit(x: Given, y: Given, args?: FitArguments): Promise<unknown>;
  trainOnBatch(x: Given, y: Given): Promise<unknown>;
  fitDataset(dataset: Dataset, args: FitArguments): Promise<unknown>;
}

/** Runs one of tfjs's loops on a view of the model, in which `members` take the place of its own. */
async function runLoop(
  model: Fitting,
  args: FitArguments,
  onEpochBegin: () => void,
  members: (totals: Totals) => Record<string, unknown>,
  loop: (view: Fitting, args: FitArguments) => Promise<unknown>,
): Promise<unknown> {
  const totals = new Totals(model);
  const finishEpochLogs = (logs: Logs) => finishLogs(logs, model.getDedupedMetricsNames(), totals);
  // A logger that runs before our callback can finish the logs itself.
  const own: Record<PropertyKey, unknown> = {...members(totals), finishEpochLogs};
  const view = new Proxy(model, {
    get: (_, key): unknown => (Object.hasOwn(own, key) ? own[key] : Reflect.get(model, key)),
  });
  const callbacks = withOwnCallback(model, args.callbacks, {
    onEpochBegin,
    onEpochEnd: (_, logs) => finishEpochLogs(logs),
  });
  try {
    return await loop(view, {...args, callbacks});
  } finally {
    totals.reset();
  }
}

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
  const ofClasses = (await model.standardizeUserData(inputs, labels, null, classWeight))[2] ?? [];
  made.push(ofClasses);
  const [count] = inputs[0].shape;
  const ofSamples = weightsFor(model, sampleWeight, count);
  const weights = combinedWeights(ofSamples, ofClasses);
  made.push(weights);
  const all = [...inputs, ...labels, ...weights];
  if (Array.isArray(validationData) && validationData.length > 0) {
    const [xs, ys] = standardized(validationData[0], validationData[1]);
    const own = weightsFor(model, validationData[2], xs[0].shape[0]);
    return [new Samples(all), new Samples([...xs, ...ys, ...own])];
  }
  if (!(validationSplit > 0 && validationSplit < 1)) return [new Samples(all)];
  // As in Keras, the class weights do not count in the validation.
  const split = Math.floor(count * (1 - validationSplit));
  const held = new Samples([...inputs, ...labels, ...ofSamples], split, count - split);
  return [new Samples(all, 0, split), held];
}

export const fitPatch: Patch = patch<Fitting>({
  name: 'training',
  reason: '`sampleWeight` is refused, and so are sequences of sparse labels without a last axis.',
  target: 'Model',
  probe: has('fit', 'fitDataset', 'standardizeUserData'),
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
      const members = (totals: Totals) => ({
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
            return step(training.batchAt(start - batchSize, batchSize), totals);
          };
        },
        testLoop: () => evaluateSamples(this, validation as Samples, batchSize),
      });
      const {validationData: given, validationSplit = 0} = args;
      const validates = Array.isArray(given) && given.length > 0;
      const validationData: ValidationTensors | undefined =
        validates || (validationSplit > 0 && validationSplit < 1) ? [[], []] : undefined;
      try {
        return await runLoop(this, args, onEpochBegin, members, (view, own) =>
          stock.fit.call(view, [], [], {
            ...own,
            shuffle: false,
            validationSplit: 0,
            validationData,
          }),
        );
      } finally {
        disposeNew(made, [x, y, args.sampleWeight, given]);
      }
    },

    async trainOnBatch(x, y) {
      const results = tidy(() => this.makeTrainFunction()(this.standardizeUserDataXY(x, y).flat()));
      const values = await Promise.all(results.map((result) => result.data()));
      dispose(results);
      return oneOrList(values.map(([value]) => value));
    },

    async fitDataset(dataset, args) {
      let element: Element | null;
      const watched: Dataset = {
        size: dataset.size,
        async iterator() {
          const iterator = await dataset.iterator();
          const next = async () => {
            const result = await iterator.next();
            element = result.value;
            return result;
          };
          return {next};
        },
      };
      const given = args.validationData;
      const [x, y, sampleWeight] = Array.isArray(given) ? given : [];
      const members = (totals: Totals) => ({
        makeTrainFunction: () => {
          const step = this.makeTrainFunction();
          const count = this.inputs.length + this.outputs.length;
          return (withClassWeights: Batch): Tensor[] => {
            try {
              return tidy(() => {
                const batch = batchOf(this, element as Element);
                const weights = combinedWeights(batch.splice(count), withClassWeights.slice(count));
                return step([...batch, ...weights], totals);
              });
            } finally {
              dispose([withClassWeights, element?.sampleWeight] as Tensor[]);
            }
          };
        },
        evaluate: (xs: Given, ys: Given, own: object) =>
          this.evaluate(xs, ys, {...own, sampleWeight}),
        evaluateDataset: this.evaluateDataset.bind(this),
      });
      return runLoop(
        this,
        args,
        () => {},
        members,
        (view, own) =>
          stock.fitDataset.call(view, watched, {...own, validationData: x && y ? [x, y] : given}),
      );
    },
  }),
});
