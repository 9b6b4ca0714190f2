// Runs tfjs's loops for `fit` and `fitDataset`. The batches, the steps and the validation are ours.
// tfjs still counts the epochs and calls the callbacks, because only it can reach the registered
// loggers.
import {dispose} from '@tensorflow/tfjs-core';

import {finishLogs, reportFailure, withOwnCallback} from './callbacks.js';
import type {Callbacks, Logs} from './callbacks.js';
import type {ClassWeight} from './class-weights.js';
import type {Dataset, Trainable} from './evaluate.js';
import {Failure} from './failure.js';
import type {Given, GivenWeights} from './samples.js';
import {Totals} from './totals.js';

export type ValidationTensors = [x: Given, y: Given, weights?: GivenWeights];

export interface FitArguments {
  batchSize?: number;
  callbacks?: Callbacks;
  epochs?: number;
  classWeight?: ClassWeight;
  sampleWeight?: GivenWeights;
  shuffle?: boolean;
  validationData?: ValidationTensors | Dataset;
  validationSplit?: number;
}

export interface Fitting extends Trainable {
  history: {syncData(): Promise<void>};
  metricsNames: string[];
  stopTraining_: boolean;
  getDedupedMetricsNames(): string[];
  fit(x: Given, y: Given, args?: FitArguments): Promise<unknown>;
  trainOnBatch(x: Given, y: Given): Promise<unknown>;
  fitDataset(dataset: Dataset, args: FitArguments): Promise<unknown>;
}

interface Loop {
  /** What the view has in the place of the model's own members. */
  members(totals: Totals, failure: Failure): Record<string, unknown>;
  onEpochBegin?(): void;
  run(view: Fitting, args: FitArguments, failure: Failure): Promise<unknown>;
}

/** Runs one of tfjs's loops on a view of the model. */
export async function runLoop(model: Fitting, args: FitArguments, loop: Loop): Promise<unknown> {
  const totals = new Totals(model);
  // tfjs reads a result for each of these labels, and a failed step has none.
  let labels: string[] = [];
  const failure = new Failure(() => (labels.length = 0));
  const finishEpochLogs = async (logs: Logs): Promise<void> => {
    if (!failure.happened) return finishLogs(logs, labels, totals);
    dispose(logs);
    await model.history.syncData();
    failure.rethrow();
  };
  const own: Record<PropertyKey, unknown> = {
    ...loop.members(totals, failure),
    // A logger that runs before our callback can finish the logs itself.
    finishEpochLogs,
    getDedupedMetricsNames: () => (labels = model.getDedupedMetricsNames()),
    get metricsNames() {
      return failure.happened ? [] : model.metricsNames;
    },
    get stopTraining_() {
      return failure.happened || model.stopTraining_;
    },
  };
  const view = new Proxy(model, {
    get: (_, key): unknown => (Object.hasOwn(own, key) ? own[key] : Reflect.get(model, key)),
  });
  const callbacks = withOwnCallback(model, args.callbacks, failure, {
    onEpochBegin: () => failure.attempt(() => loop.onEpochBegin?.(), undefined),
    onEpochEnd: (_, logs) => finishEpochLogs(logs),
  });
  try {
    return await loop.run(view, {...args, callbacks, classWeight: undefined}, failure);
  } finally {
    totals.reset();
    if (failure.happened) reportFailure(args.callbacks);
    failure.rethrow();
  }
}
