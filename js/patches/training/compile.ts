// `compile`, and the part of a saved model that says how it was compiled.
import type {Optimizer} from '@tensorflow/tfjs-core';

import {has, patch, prototypeOf} from '../patch.js';
import type {Patch} from '../patch.js';
import {keyFor} from './losses.js';
import {METRICS} from './metrics.js';
import {labelsOf, makeObjective, objectiveOf, objectives} from './objective.js';
import type {CompileArguments, ForOutputs} from './objective.js';
import {isSequential, listOf} from './types.js';
import type {Model, OneOrMore, Sequential} from './types.js';

interface TrainingConfig {
  optimizer_config: {class_name: string} | undefined;
  loss?: ForOutputs<string>;
  loss_weights?: ForOutputs<number> | null;
  metrics?: OneOrMore<string> | Record<string, OneOrMore<string>> | null;
}

interface Compilable extends Model {
  loss: unknown;
  metrics: unknown;
  feedOutputShapes: unknown[];
  compile(args: CompileArguments): void;
  getTrainingConfig(): TrainingConfig;
  loadTrainingConfig(config: TrainingConfig): void;
}

const snakeCase = (name: string): string =>
  name.replace(/([a-z\d])([A-Z])/g, '$1_$2').toLowerCase();
const camelCase = (name: string): string =>
  name.replace(/_(.)/g, (_, letter: string) => letter.toUpperCase());

/** The optimizers that a model has made itself, and that no other model has been given since. */
const madeByModels = new WeakSet<Optimizer>();

/** Runs `compile`, and frees the optimizer that it replaces if nobody else can. */
function replacingOptimizer(model: Model, given: unknown, compile: () => void): void {
  const old = model.optimizer as Optimizer | undefined;
  const wasOwned = old !== undefined && madeByModels.has(old);
  compile();
  if (typeof given === 'string' || (wasOwned && old === given)) own(model);
  else madeByModels.delete(model.optimizer);
  if (wasOwned && old !== model.optimizer && madeByModels.delete(old)) old.dispose();
}

function own(model: Model): void {
  madeByModels.add(model.optimizer);
  model.isOptimizerOwned = true;
  if (isSequential(model) && model.model) model.model.isOptimizerOwned = true;
}

/** A file cannot hold a user's own function, so those are left out. */
function namesToSave(model: Model): Omit<TrainingConfig, 'optimizer_config'> {
  const {losses, metrics} = objectiveOf(model);
  const byOutput = <T>(values: (T | undefined)[]): Record<string, T> =>
    Object.fromEntries(values.flatMap((x, i) => (x ? [[model.outputNames[i], x]] : [])));
  const areAlike = (values: unknown[]): boolean => new Set(values.map(String)).size === 1;
  const lossNames = losses.map(({key}) => key && snakeCase(key));
  const metricNames = losses.map((_, i) =>
    metrics.flatMap(({identifier, output}) =>
      identifier && output === i ? [snakeCase(identifier)] : [],
    ),
  );
  const weights = losses.map(({weight}) => weight);
  // The outputs of one nested model share its name, so only their order tells them apart.
  const isList = lossNames.every(Boolean) || new Set(model.outputNames).size < losses.length;
  const loss = areAlike(lossNames) ? lossNames[0] : lossNames;
  return {
    loss: isList ? (loss as OneOrMore<string>) : byOutput(lossNames),
    metrics: areAlike(metricNames)
      ? metricNames[0]
      : byOutput(metricNames.map((names) => (names.length > 1 ? names : names[0]))),
    ...(weights.some((weight) => weight !== 1) && {loss_weights: weights}),
  };
}

/** tfjs saved a function under its name, which may mean nothing to us. */
function knownMetrics(saved: unknown): string[] {
  return listOf(saved).flatMap((name) => {
    if (typeof name === 'string' && keyFor(name, METRICS)) return [camelCase(name)];
    console.warn(`wasmgrad: the saved metric ${JSON.stringify(name)} is unknown, and is left out.`);
    return [];
  });
}

function metricsToLoad(saved: TrainingConfig['metrics']): CompileArguments['metrics'] {
  if (!saved || typeof saved === 'string' || Array.isArray(saved)) return knownMetrics(saved ?? []);
  return Object.fromEntries(Object.entries(saved).map(([key, list]) => [key, knownMetrics(list)]));
}

export const compilePatches: Patch[] = [
  patch<Compilable>({
    name: 'training',
    reason:
      "`lossWeights` are ignored, and names such as 'mse', 'huber' and 'auc' are refused. Compiling again leaks the optimizer. A model that is saved with a function as its metric never opens again.",
    target: 'Model',
    probe: has('compile', 'loadTrainingConfig'),
    replace: (stock) => ({
      compile(args) {
        const objective = makeObjective(this, args);
        const loss = objective.losses.map(({compute}) => compute);
        replacingOptimizer(this, args.optimizer, () =>
          stock.compile.call(this, {optimizer: args.optimizer, loss}),
        );
        objectives.set(this, objective);
        this.loss = args.loss;
        this.metrics = args.metrics;
        this.metricsNames = labelsOf(this, objective);
        // Each loss checks the shape of its labels itself.
        this.feedOutputShapes = loss.map(() => null);
      },

      getTrainingConfig() {
        const {optimizer} = this;
        const config = {class_name: optimizer.getClassName(), config: optimizer.getConfig()};
        return {...namesToSave(this), optimizer_config: config};
      },

      loadTrainingConfig({loss, loss_weights: lossWeights, metrics, ...rest}) {
        const name = rest.optimizer_config?.class_name;
        if (name?.startsWith('AdamW from ') && !prototypeOf(name)) {
          throw new Error(
            "The model's optimizer is AdamW. Call adamw() once before loading it, or import tfjs-backend-wasmgrad/tfjs",
          );
        }
        // tfjs makes the optimizer, and refuses the settings that neither of us has.
        const compile = ({optimizer}: CompileArguments): void =>
          this.compile({optimizer, loss, lossWeights, metrics: metricsToLoad(metrics)});
        stock.loadTrainingConfig.call({compile} as Compilable, rest);
        own(this);
      },
    }),
  }),

  patch<Compilable & Sequential>({
    name: 'training',
    reason: 'A Sequential whose `compile` fails forgets how it was compiled before.',
    target: 'Sequential',
    probe: has('compile'),
    replace: (stock) => ({
      // The inner model stays while its graph does, since a running `fit` may be using it.
      build(inputShape) {
        if (this.model && this.model.outputs[0] === this.outputs[0]) this.built = true;
        else stock.build.call(this, inputShape);
      },
      compile(args) {
        replacingOptimizer(this, args.optimizer, () => stock.compile.call(this, args));
      },
    }),
  }),
];
