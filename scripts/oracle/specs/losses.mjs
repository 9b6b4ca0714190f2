// Every loss and every metric that `compile` takes.
import {chain, layer} from '../spec.mjs';

/** @typedef {import('../spec.mjs').Data} Data */
/** @typedef {[units: number, activation: string, target: Data]} Head */

/** @type {Record<string, Head>} */
const HEADS = {
  linear: [2, 'linear', {}],
  positive: [2, 'softplus', {kind: 'positive'}],
  signs: [2, 'linear', {kind: 'sign'}],
  binary: [1, 'sigmoid', {kind: 'binary'}],
  labels: [3, 'sigmoid', {kind: 'binary'}],
  classes: [3, 'softmax', {kind: 'onehot'}],
  ids: [3, 'softmax', {kind: 'ids', shape: [8], classes: 3}],
};

/**
 * Eight samples in batches of three, so that a mean of the batches' means is wrong.
 * @type {(head: Head, more: Partial<import('../spec.mjs').Spec>) => import('../spec.mjs').Spec}
 */
const model = ([units, activation, target], more) =>
  chain([8, 3], layer('dense', {units, activation}), {targets: [target], batchSize: 3, ...more});

/** @type {(js: string, keras: string) => import('../spec.mjs').Named} */
const both = (js, keras) => ({js, keras: /^[A-Z]/.test(keras) ? [keras] : keras});

/** @type {[head: string, js: string, keras: string][]} */
const LOSSES = [
  ['linear', 'meanSquaredError', 'mse'],
  ['linear', 'mse', 'mse'],
  ['linear', 'meanAbsoluteError', 'mae'],
  ['linear', 'huber', 'huber'],
  ['linear', 'logcosh', 'log_cosh'],
  ['linear', 'cosineProximity', 'cosine_similarity'],
  ['linear', 'tf.losses.meanSquaredError', 'mse'],
  ['linear', 'tf.losses.absoluteDifference', 'mae'],
  ['linear', 'tf.losses.huberLoss', 'huber'],
  ['positive', 'meanSquaredLogarithmicError', 'msle'],
  ['positive', 'poisson', 'poisson'],
  ['signs', 'hinge', 'hinge'],
  ['signs', 'squaredHinge', 'squared_hinge'],
  ['labels', 'hinge', 'hinge'],
  ['labels', 'squaredHinge', 'squared_hinge'],
  ['binary', 'binaryCrossentropy', 'binary_crossentropy'],
  ['labels', 'binaryCrossentropy', 'binary_crossentropy'],
  ['classes', 'categoricalCrossentropy', 'categorical_crossentropy'],
  ['classes', 'categoricalHinge', 'categorical_hinge'],
  ['classes', 'kullbackLeiblerDivergence', 'kl_divergence'],
  ['ids', 'sparseCategoricalCrossentropy', 'sparse_categorical_crossentropy'],
];

/** @type {[head: string, js: string, keras: string][]} */
const METRICS = [
  ['linear', 'mse', 'mse'],
  ['linear', 'mae', 'mae'],
  ['linear', 'tf.metrics.meanSquaredError', 'mse'],
  ['linear', 'tf.metrics.meanAbsoluteError', 'mae'],
  ['linear', 'tf.metrics.r2Score', 'R2Score'],
  ['positive', 'mape', 'mape'],
  ['binary', 'accuracy', 'accuracy'],
  ['binary', 'precision', 'Precision'],
  ['binary', 'recall', 'Recall'],
  ['binary', 'auc', 'AUC'],
  ['binary', 'tf.metrics.precision', 'Precision'],
  ['binary', 'tf.metrics.recall', 'Recall'],
  ['binary', 'tf.metrics.binaryCrossentropy', 'binary_crossentropy'],
  ['labels', 'binaryAccuracy', 'binary_accuracy'],
  ['labels', 'tf.metrics.binaryAccuracy', 'binary_accuracy'],
  ['labels', 'precision', 'Precision'],
  ['labels', 'auc', 'AUC'],
  ['classes', 'accuracy', 'accuracy'],
  ['classes', 'crossentropy', 'crossentropy'],
  ['classes', 'tf.metrics.categoricalAccuracy', 'categorical_accuracy'],
  ['classes', 'tf.metrics.categoricalCrossentropy', 'categorical_crossentropy'],
  ['ids', 'accuracy', 'accuracy'],
  ['ids', 'tf.metrics.sparseCategoricalAccuracy', 'sparse_categorical_accuracy'],
];

/** @type {Record<string, string>} */
const LOSS_OF_HEAD = {
  binary: 'binaryCrossentropy',
  labels: 'binaryCrossentropy',
  classes: 'categoricalCrossentropy',
  ids: 'sparseCategoricalCrossentropy',
};

/** @type {import('../spec.mjs').Specs} */
export const specs = {
  meanAbsolutePercentageError: model(HEADS.positive, {
    loss: 'meanAbsolutePercentageError',
    optimizer: {js: ['sgd', 0.001], keras: ['SGD', {learning_rate: 0.001}]},
  }),
  'cross-entropy of outputs that no softmax made': model([3, 'softplus', {kind: 'onehot'}], {
    loss: 'categoricalCrossentropy',
  }),
  'cross-entropy after a softmax layer': chain(
    {shape: [4, 3], kind: 'large'},
    [layer('dense', {units: 3}), layer('softmax')],
    {loss: 'categoricalCrossentropy', targets: [{kind: 'onehot'}], scale: 8},
  ),
  'sparse cross-entropy of a sequence': chain(
    [3, 4, 2],
    layer('dense', {units: 3, activation: 'softmax'}),
    {
      loss: 'sparseCategoricalCrossentropy',
      targets: [{kind: 'ids', shape: [3, 4], classes: 3}],
      metrics: ['accuracy'],
    },
  ),
};

for (const [head, js, keras] of LOSSES) {
  specs[`${js} on ${head}`] = model(HEADS[head], {loss: both(js, keras)});
}
for (const [head, js, keras] of METRICS) {
  specs[`the metric ${js} on ${head}`] = model(HEADS[head], {
    loss: LOSS_OF_HEAD[head],
    metrics: [both(js, keras)],
  });
}
for (const [head, loss] of Object.entries(LOSS_OF_HEAD)) {
  specs[`${loss} on ${head}, saturated`] = model(HEADS[head], {loss, scale: 40});
}
