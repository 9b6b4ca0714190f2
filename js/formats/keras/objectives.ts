// Keras's losses and metrics. Those that `compile` knows get their names. The others get a name with
// their options in it, such as `huber(delta=2)`, which is added to the tables of `compile`. So they
// are replayed and saved as any named loss is.
import * as tf from '@tensorflow/tfjs-core';

import type {LossFunction} from '../../patches/training/losses.js';
import type {Metric} from '../../patches/training/metrics.js';
import type {Shared} from './host.js';
import {camelCase, isAbsent, isEntry, isObject, shortName} from './json.js';
import type {Json} from './json.js';

type Training = Shared['training'];
type Options = Partial<Record<'labelSmoothing' | 'delta' | 'k' | 'threshold', number>> & {
  fromLogits?: boolean;
};
type Variants<T> = Record<string, [options: string[], make: (options: Options) => T]>;

/** With these values an option is as `compile` has it. null always is. */
const DEFAULTS: Json = {
  axis: -1,
  classAggregation: 'uniform_average',
  curve: 'ROC',
  delta: 1,
  fromLogits: false,
  labelSmoothing: 0,
  multiLabel: false,
  numRegressors: 0,
  numThresholds: 200,
  summationMethod: 'interpolation',
  threshold: 0.5,
  thresholds: 0.5,
};
const MEAN = /^(auto|mean|sum_over_batch_size)$/;

const classesOf = (p: tf.Tensor): number => p.shape[p.rank - 1];

function lossVariants({LOSSES, ForwardPass}: Training): Variants<LossFunction> {
  // As on TensorFlow, `from_logits` after a softmax or a sigmoid goes back to the real logits.
  const logitsOf = (p: tf.Tensor, activation: 'softmax' | 'sigmoid'): tf.Tensor =>
    ForwardPass.current?.logitsOf(p, activation) ?? p;
  const smooth = (y: tf.Tensor, share = 0, classes = 2): tf.Tensor =>
    share ? tf.add(tf.mul(y, 1 - share), share / classes) : y;
  // The plain losses find the logits again behind the probabilities, and never clip those.
  const onLogits =
    (activation: 'softmax' | 'sigmoid', loss: LossFunction): LossFunction =>
    (y, p) => {
      const logits = logitsOf(p, activation);
      const probabilities = tf[activation](logits);
      return ForwardPass.run((pass) => {
        pass.onActivation(activation, logits, probabilities);
        pass.onLayerOutput(probabilities);
        return loss(y, probabilities);
      });
    };
  const crossentropy = (name: string, activation: 'softmax' | 'sigmoid') => {
    return ({fromLogits, labelSmoothing}: Options): LossFunction => {
      const loss = fromLogits ? onLogits(activation, LOSSES[name]) : LOSSES[name];
      return (y, p) =>
        loss(smooth(y, labelSmoothing, activation === 'sigmoid' ? 2 : classesOf(p)), p);
    };
  };
  const both = ['fromLogits', 'labelSmoothing'];
  return {
    binaryCrossentropy: [both, crossentropy('binaryCrossentropy', 'sigmoid')],
    categoricalCrossentropy: [both, crossentropy('categoricalCrossentropy', 'softmax')],
    sparseCategoricalCrossentropy: [
      ['fromLogits'],
      crossentropy('sparseCategoricalCrossentropy', 'softmax'),
    ],
    huber: [
      ['delta'],
      ({delta = 1}) =>
        (y, p) =>
          tf.mul(LOSSES.huber(tf.div(y, delta), tf.div(p, delta)), delta ** 2),
    ],
  };
}

function metricVariants(training: Training): Variants<Metric> {
  const {LOSSES, METRICS, meanOf} = training;
  const float = (x: tf.Tensor): tf.Tensor => tf.cast(x, 'float32');
  const inTop = (idsOf: (y: tf.Tensor) => tf.Tensor) => {
    return ({k = 5}: Options): Metric =>
      meanOf((y, p) => {
        const right = tf.reshape(tf.oneHot(tf.reshape(idsOf(y), [-1]), classesOf(p)), p.shape);
        const score = tf.sum(tf.mul(p, right), -1, true);
        return tf.less(tf.sum(float(tf.greater(p, score)), -1), k);
      });
  };
  const squares = METRICS.meanSquaredError;
  const rootOfSquares: Metric = {
    ...squares,
    // Without a mask the statistic would be a scalar, which counts as the batch's result.
    statistics: (y, p, mask) => squares.statistics(y, p, mask ?? tf.ones([p.shape[0]], 'bool')),
    result: (total) => tf.sqrt(squares.result(total)),
  };
  const ofLosses = Object.entries(lossVariants(training)).map(([name, [options, make]]) => [
    name,
    [options, (given: Options) => meanOf((y, p) => make(given)(float(y), p))],
  ]);
  return {
    ...(Object.fromEntries(ofLosses) as Variants<Metric>),
    auc: [
      ['fromLogits'],
      () => ({
        ...METRICS.auc,
        statistics: (y, p, mask) => METRICS.auc.statistics(y, tf.sigmoid(p), mask),
      }),
    ],
    binaryAccuracy: [
      ['threshold'],
      ({threshold = 0.5}) =>
        meanOf((y, p) => tf.mean(float(tf.equal(y, float(tf.greater(p, threshold)))), -1)),
    ],
    cosineSimilarity: [[], () => meanOf((y, p) => tf.neg(LOSSES.cosineProximity(float(y), p)))],
    rootMeanSquaredError: [[], () => rootOfSquares],
    topKCategoricalAccuracy: [['k'], inTop((y) => tf.argMax(y, -1))],
    sparseTopKCategoricalAccuracy: [['k'], inTop((y) => tf.cast(y, 'int32'))],
  };
}

/** Gives the name by which `compile` knows a function with these options, and adds it if need be. */
function define(kind: 'loss' | 'metric', name: string, options: Json, training: Training): string {
  const [table, variants] =
    kind === 'loss'
      ? [training.LOSSES, lossVariants(training)]
      : [training.METRICS, metricVariants(training)];
  const known = training.keyFor(name, table);
  const key = training.keyFor(name, variants);
  if (!known && !key) throw new Error(`the ${kind} ${name} is not supported`);
  const entries = Object.entries(options);
  if (known && entries.length === 0) return known;
  for (const [option, value] of entries) {
    const isValid = /^(number|boolean)$/.test(typeof value);
    if (key && isValid && variants[key][0].includes(camelCase(option))) continue;
    throw new Error(`the option ${option}=${JSON.stringify(value)} of ${name} is not supported`);
  }
  const given = entries.map(([option, value]) => [camelCase(option), value] as const);
  const list = given.map(([option, value]) => `${option}=${String(value)}`).join();
  const identifier = list ? `${key}(${list})` : key!;
  table[identifier] ??= variants[key!][1](Object.fromEntries(given));
  return identifier;
}

/** Keras's names that mean another of ours. A wrapper has the name of its function. */
function nameIn(given: unknown, kind: 'loss' | 'metric'): string {
  if (!isEntry(given)) {
    const isCosine = kind === 'loss' && /^cosine_?similarity$/i.test(String(given));
    return isCosine ? 'cosineProximity' : String(given).replace(/^(LogCosh)Error$/, '$1');
  }
  if (given.class_name === 'function') return nameIn(given.config, kind);
  if (given.class_name.endsWith('Wrapper')) return nameIn(given.config.fn, kind);
  // The class compares for equality, and the string picks a kind of accuracy.
  if (given.class_name === 'Accuracy') throw new Error('the metric Accuracy is not supported');
  return nameIn(shortName(given), kind);
}

/** Throws if the loss or the metric, or one of its options, is not supported. */
export function identifierOf(given: unknown, kind: 'loss' | 'metric', training: Training): string {
  const config = isEntry(given) && isObject(given.config) ? given.config : {};
  const options = Object.entries(config).filter(([option, value]) => {
    if (isAbsent(value) || /^(name|dtype|fn)$/.test(option)) return false;
    return option === 'reduction'
      ? !MEAN.test(value as string)
      : value !== DEFAULTS[camelCase(option)];
  });
  return define(kind, nameIn(given, kind), Object.fromEntries(options), training);
}

/** Adds the losses and metrics that a model was saved with, in tfjs's format. */
export function defineSaved(names: unknown[], kind: 'loss' | 'metric', training: Training): void {
  for (const saved of names) {
    const [name, ...pairs] = String(saved).split(/[(,)]/).filter(Boolean);
    if (pairs.length === 0 && !training.keyFor(name, metricVariants(training))) continue;
    const options = pairs
      .map((pair) => pair.split('='))
      .map(([k, v]) => [k, JSON.parse(v)] as const);
    define(kind, name, Object.fromEntries(options), training);
  }
}
