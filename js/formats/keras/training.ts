// Compiles a model as it was compiled in Keras, and restores its optimizer's state. What cannot be
// honoured never keeps a model from predicting: it gives a warning.
import {tidy} from '@tensorflow/tfjs-core';

import type {Model} from '../../patches/training/types.js';
import {messageOf} from '../../runtime/errors.js';
import {isReference, referencesIn, withReferences} from './calls.js';
import type {Shared} from './host.js';
import {isAbsent, isEntry, isObject, leavesOf, plain} from './json.js';
import type {Json} from './json.js';
import {identifierOf} from './objectives.js';
import {optimizerConfigOf} from './optimizer-config.js';
import {OPTIMIZER_CLASS} from './optimizer.js';
import type {KerasOptimizer} from './optimizer.js';
import {nameOf} from './part.js';
import type {Part, Symbolic} from './part.js';
import type {StoredArray, StoredModel} from './stored.js';
import {trainableWeightsOf} from './weights.js';

interface Compilable extends Model {
  readonly outputs: Symbolic[];
  readonly built: boolean;
  build(): void;
  loadTrainingConfig(config: Json): void;
}

type Warn = (message: string) => void;

/** The names that a dict may use for each output: its key among the outputs, and its layer's name. */
function namesOfOutputs({entry, inner}: Part): string[][] {
  if (!entry.config.output_layers) return [[nameOf(inner!.at(-1)!.entry)]];
  const tree = withReferences(entry.config.output_layers);
  const isDict = isObject(tree) && !isReference(tree);
  return (isDict ? Object.keys(tree).sort() : [undefined]).flatMap((key) =>
    referencesIn(key === undefined ? tree : (tree as Json)[key]).map(({layer}) =>
      key === undefined ? [layer] : [key, layer],
    ),
  );
}

/** An argument of `compile` may be one for all outputs, a list in their order, or a dict. */
function perOutput(given: unknown, names: string[][], what: string): unknown[] {
  if (Array.isArray(given) && given.length === names.length) return given;
  if (isObject(given) && !isEntry(given)) {
    const known = new Set(names.flat());
    if (Object.keys(given).every((key) => known.has(key))) {
      return names.map((own) => given[own.find((name) => Object.hasOwn(given, name)) ?? '']);
    }
  } else if (!Array.isArray(given)) {
    return names.map(() => given);
  }
  throw new Error(`its ${what} cannot be matched to its outputs`);
}

const listed = (tree: unknown): unknown[] =>
  leavesOf(tree, isEntry).filter((leaf) => !isAbsent(leaf));

/** One flat list is for every output, unless Keras 3 has an entry in it for each. */
function metricLists(given: unknown, names: string[][], isKeras3: boolean): unknown[][] {
  const isFlat = Array.isArray(given) && !given.some(Array.isArray);
  const isForAll = isFlat && !(isKeras3 && names.length > 1 && given.length === names.length);
  return (isForAll ? names.map((): unknown => given) : perOutput(given, names, 'metrics')).map(
    listed,
  );
}

function metricsOf(
  part: Part,
  stored: StoredModel,
  losses: string[],
  {training}: Shared,
  warn: Warn,
): unknown {
  const model = part.layer as unknown as Compilable;
  const {metrics, weighted_metrics: weighted} = plain(stored.training) as Json;
  const orNone = <T>(find: () => T[]): T[] => {
    try {
      return find();
    } catch (error) {
      warn(`a metric is left out: ${messageOf(error)}`);
      return [];
    }
  };
  if (listed(weighted).length > 0) warn('its weighted_metrics are left out');
  const lists = orNone(() => metricLists(metrics, namesOfOutputs(part), stored.isKeras3)).map(
    (list, i) =>
      list.flatMap((metric) => {
        const [name] = orNone(() => [identifierOf(metric, 'metric', training)]);
        // Keras picks the accuracy by the output's shape alone, and tfjs by the loss too.
        const differs = losses[i].startsWith('binary') && model.outputs[i].shape.at(-1) !== 1;
        return name === 'accuracy' && differs ? 'categoricalAccuracy' : (name ?? []);
      }),
  );
  if (new Set(lists.map(String)).size <= 1) return lists[0];
  if (new Set(model.outputNames).size === lists.length) {
    return Object.fromEntries(model.outputNames.map((name, i) => [name, lists[i]]));
  }
  warn('its metrics are left out, since they differ between the outputs of one layer');
  return [];
}

const numberIn = (array: StoredArray): number => tidy(() => array.read().dataSync()[0]);

function restoreOptimizer(part: Part, {optimizerState, isKeras3}: StoredModel): boolean {
  const optimizer = (part.layer as unknown as Model).optimizer as KerasOptimizer;
  const arrays = [...optimizerState];
  // The count of steps comes first, if the optimizer has one. In Keras 3 a constant rate follows.
  const steps = arrays[0]?.shape.length === 0 ? numberIn(arrays.shift()!) : 0;
  if (isKeras3 && optimizer.learningRate !== undefined && arrays[0]?.shape.length === 0) {
    optimizer.learningRate = numberIn(arrays.shift()!);
  }
  if (arrays.length === 0 && steps === 0) return true;
  const [trained, kept] = [trainableWeightsOf(part), new Set(part.layer.trainableWeights)].map(
    (weights) => Array.from(weights, (weight) => weight.read()),
  );
  return optimizer.restore(steps, arrays, trained, kept);
}

export function compileAsStored(
  part: Part,
  stored: StoredModel,
  obstacles: string[],
  shared: Shared,
  warn: Warn,
): void {
  const given = plain(stored.training ?? {}) as Json;
  const optimizer = given.optimizer_config ?? given.optimizer;
  const model = part.layer as unknown as Compilable;
  let config: Json;
  let loss: string[];
  try {
    if (obstacles.length > 0) throw new Error(obstacles.join(', and '));
    if (!optimizer) return;
    if (given.sample_weight_mode) throw new Error('sample_weight_mode is not supported');
    const names = namesOfOutputs(part);
    loss = perOutput(given.loss, names, 'losses').map((each, i) => {
      if (isAbsent(each)) throw new Error(`the output ${names[i][0]} has no loss`);
      return identifierOf(each, 'loss', shared.training);
    });
    config = {
      optimizer_config: {class_name: OPTIMIZER_CLASS, config: optimizerConfigOf(optimizer)},
      loss: loss.length === 1 ? loss[0] : loss,
      loss_weights: perOutput(given.loss_weights, names, 'loss_weights').map((each) => each ?? 1),
    };
  } catch (error) {
    warn(`compile it before you train it, since it cannot train as in Keras: ${messageOf(error)}`);
    return;
  }
  // A Sequential names its outputs when it is built.
  if (!model.built) model.build();
  model.loadTrainingConfig({...config, metrics: metricsOf(part, stored, loss, shared, warn)});
  if (!restoreOptimizer(part, stored)) {
    warn(
      "its optimizer starts afresh, since the stored state does not fit the model's trainable weights",
    );
  }
}
