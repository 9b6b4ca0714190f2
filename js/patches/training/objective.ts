// What `compile` makes of its arguments: a loss for each output, and the metrics.
import {expandDims, util} from '@tensorflow/tfjs-core';
import type {Tensor} from '@tensorflow/tfjs-core';

import {isPlainObject} from '../../runtime/tree.js';
import {unreducedCoreLoss} from './core-losses.js';
import {knownFunctions, nameOfMetric} from './known-functions.js';
import {float, keyFor, LOSSES} from './losses.js';
import type {LossFunction} from './losses.js';
import {meanOf, METRICS} from './metrics.js';
import type {Metric} from './metrics.js';
import {isSequential, layersIn, listOf} from './types.js';
import type {Layer, Model, OneOrMore} from './types.js';

export type Identifier = string | LossFunction;
/** One for all outputs, a list in their order, or an object by their names. */
export type ForOutputs<T> = OneOrMore<T> | Record<string, T>;

export interface CompileArguments {
  optimizer: unknown;
  loss?: ForOutputs<Identifier>;
  lossWeights?: ForOutputs<number> | null;
  metrics?: OneOrMore<Identifier> | Record<string, OneOrMore<Identifier>> | null;
}

interface OutputLoss {
  /** Undefined for a function that is not one of ours. */
  readonly key: string | undefined;
  readonly compute: LossFunction;
  readonly weight: number;
  readonly isStock: boolean;
}

interface OutputMetric {
  /** Undefined for a function that is not one of ours. */
  readonly identifier: string | undefined;
  readonly label: string;
  readonly output: number;
  readonly metric: Metric;
  readonly isStock: boolean;
}

export interface Objective {
  readonly losses: OutputLoss[];
  readonly metrics: OutputMetric[];
  /** The layers that were not frozen when the model was compiled, and those that were. */
  readonly wasTrainable: Map<Layer, boolean>;
}

export const objectives = new WeakMap<Model, Objective>();

export function objectiveOf(given: Model): Objective {
  const model = (isSequential(given) && given.model) || given;
  let objective = objectives.get(model);
  if (!objective) {
    if (!model.optimizer) throw new Error('Compile the model before you train or evaluate it');
    // It was compiled before this package was imported.
    objectives.set(model, (objective = makeObjective(model, model)));
  }
  return objective;
}

export function perOutput<T>(
  given: ForOutputs<T> | null | undefined,
  {outputNames}: Model,
  what: string,
): (T | undefined)[] {
  const wrong = (): Error =>
    new Error(`${what} must have one entry for each of the outputs ${outputNames.join(', ')}`);
  if (Array.isArray(given)) {
    if (given.length !== outputNames.length) throw wrong();
    return given;
  }
  if (!isPlainObject(given)) return outputNames.map(() => (given as T) ?? undefined);
  if (Object.keys(given).some((name) => !outputNames.includes(name))) throw wrong();
  return outputNames.map((name) => given[name] as T | undefined);
}

function knownKey(name: unknown, table: object, what: string): string {
  const key = typeof name === 'string' ? keyFor(name, table) : undefined;
  if (key) return key;
  throw new Error(
    `Unknown ${what} ${String(name)}. The names are ${Object.keys(table).join(', ')}`,
  );
}

/** The loss of this name, which refuses labels that would only broadcast against the outputs. */
const checked =
  (key: string): LossFunction =>
  (y, p) => {
    if (key === 'categoricalCrossentropy' && p.shape.at(-1) === 1) {
      throw new Error(`${key} needs two classes or more. Use binaryCrossentropy`);
    }
    const isSparse = key.startsWith('sparse');
    const wanted = isSparse ? p.shape.slice(0, -1) : p.shape;
    if (
      util.arraysEqual(y.shape, wanted) ||
      (isSparse && util.arraysEqual(y.shape, [...wanted, 1]))
    ) {
      return LOSSES[key](float(y), p);
    }
    throw new Error(
      `The loss ${key} needs labels of the shape [${wanted.join()}] for outputs of the shape [${p.shape.join()}], but got [${y.shape.join()}]`,
    );
  };

function lossFor(given: Identifier | undefined, outputName: string, weight = 1): OutputLoss {
  if (!Number.isFinite(weight)) throw new Error(`The loss weight of ${outputName} is no number`);
  if (given === undefined || given === null) {
    // A file does not hold a user's own loss, and must open all the same.
    const compute = (): never => {
      throw new Error(`The output ${outputName} has no loss. Compile the model with one`);
    };
    return {key: undefined, compute, weight, isStock: true};
  }
  const name = knownFunctions.get(given) ?? given;
  if (typeof given === 'function' && !(typeof name === 'string' && name in LOSSES)) {
    const unreduced = unreducedCoreLoss(given);
    return {key: undefined, compute: unreduced ?? given, weight, isStock: Boolean(unreduced)};
  }
  const key = knownKey(name, LOSSES, 'loss');
  return {key, compute: checked(key), weight, isStock: true};
}

/** tfjs logs these two under short names, and takes both as binary if the loss is. */
const BY_LOSS: Record<string, [label: string, binary: string]> = {
  accuracy: ['acc', 'binaryAccuracy'],
  crossentropy: ['ce', 'binaryCrossentropy'],
};

function metricFor(given: Identifier, output: number, loss: OutputLoss): OutputMetric {
  const identifier = typeof given === 'function' ? nameOfMetric(given) : given;
  if (identifier === undefined && typeof given === 'function') {
    const unreduced = unreducedCoreLoss(given);
    const metric = meanOf(unreduced ?? given);
    return {identifier, label: given.name, output, metric, isStock: Boolean(unreduced)};
  }
  const key = knownKey(identifier, METRICS, 'metric');
  // A function that is known only by its answers may be the user's, who looks for its name.
  const name = typeof given === 'function' && !knownFunctions.has(given) ? given.name : identifier;
  const [label, binary] = BY_LOSS[key] ?? [name, key];
  const metric = METRICS[loss.key === 'binaryCrossentropy' ? binary : key];
  return {identifier, label, output, metric, isStock: true};
}

export function makeObjective(model: Model, args: CompileArguments): Objective {
  const weights = perOutput(args.lossWeights, model, 'lossWeights');
  const losses = perOutput(args.loss, model, 'loss').map((given, i) =>
    lossFor(given, model.outputNames[i], weights[i]),
  );
  const lists = isPlainObject(args.metrics)
    ? perOutput(args.metrics, model, 'metrics')
    : losses.map(() => args.metrics as OneOrMore<Identifier>);
  const metrics = lists.flatMap((list, i) =>
    listOf(list ?? []).map((given) => metricFor(given, i, losses[i])),
  );
  const layers = [model, ...layersIn(model)];
  return {losses, metrics, wasTrainable: new Map(layers.map((layer) => [layer, layer.trainable]))};
}

/** The names of a step's results: the whole loss, each output's if there are several, the metrics. */
export function labelsOf({outputNames}: Model, {metrics}: Objective): string[] {
  if (outputNames.length === 1) return ['loss', ...metrics.map(({label}) => label)];
  return [
    'loss',
    ...outputNames.map((name) => `${name}_loss`),
    ...metrics.map(({label, output}) => `${outputNames[output]}_${label}`),
  ];
}

/** Labels [B] and outputs [B, 1], or the other way round, would broadcast to [B, B]. */
export function withEqualRanks(y: Tensor, p: Tensor): [Tensor, Tensor] {
  if (y.rank === p.rank - 1 && p.shape.at(-1) === 1) return [expandDims(y, -1), p];
  if (p.rank === 1 && y.size === p.size)
    return [y.rank === 1 ? expandDims(y, -1) : y, expandDims(p, -1)];
  return [y, p];
}
