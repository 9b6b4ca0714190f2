// The train and test steps: optimizers, batches, several outputs, weights of samples, and freezing.
import {chain, inner, layer} from '../spec.mjs';

/** @typedef {import('../spec.mjs').Spec} Spec */

const [ROWS, MANY_ROWS, SEQUENCE] = [
  [4, 3],
  [8, 3],
  [3, 4, 2],
];
const dense = (units = 2, activation = 'linear') => layer('dense', {units, activation});
const BATCH_NORM = layer('batchNormalization', {momentum: 0.5});
const BASE = {nodes: [dense(3), BATCH_NORM]};

/** @type {Record<string, Required<Spec>['optimizer']>} */
const OPTIMIZERS = {
  momentum: {js: ['momentum', 0.1, 0.5], keras: ['SGD', {learning_rate: 0.1, momentum: 0.5}]},
  nesterov: {
    js: ['momentum', 0.1, 0.5, true],
    keras: ['SGD', {learning_rate: 0.1, momentum: 0.5, nesterov: true}],
  },
  adagrad: {js: ['adagrad', 0.1], keras: ['Adagrad', {learning_rate: 0.1}]},
  'adagrad, another start': {
    js: ['adagrad', 0.1, 2],
    keras: ['Adagrad', {learning_rate: 0.1, initial_accumulator_value: 2}],
  },
  adadelta: {
    js: ['adadelta', 1, 0.8, 1e-3],
    keras: ['Adadelta', {learning_rate: 1, rho: 0.8, epsilon: 1e-3}],
  },
  // Adam's epsilon has another place in tfjs, by convention, so here it is too small to count.
  adam: {
    js: ['adam', 0.05, 0.8, 0.9, 1e-10],
    keras: ['Adam', {learning_rate: 0.05, beta_1: 0.8, beta_2: 0.9, epsilon: 1e-10}],
  },
  adamax: {js: ['adamax', 0.05], keras: ['Adamax', {learning_rate: 0.05}]},
  rmsprop: {js: ['rmsprop', 0.01], keras: ['RMSprop', {learning_rate: 0.01}]},
  'rmsprop, centred with momentum': {
    js: ['rmsprop', 0.01, 0.8, 0.5, 1e-3, true],
    keras: [
      'RMSprop',
      {learning_rate: 0.01, rho: 0.8, momentum: 0.5, epsilon: 1e-3, centered: true},
    ],
  },
};

/** @type {(more: Partial<Spec>) => Spec} */
const twoHeads = (more) =>
  chain(MANY_ROWS, [dense(3, 'tanh'), dense(2), {...dense(1, 'sigmoid'), from: ['n0']}], {
    outputs: ['n1', 'n2'],
    targets: [{}, {kind: 'binary'}],
    batchSize: 3,
    ...more,
  });

/** @type {Partial<Spec>} */
const CLASSES = {loss: 'categoricalCrossentropy', targets: [{kind: 'onehot'}], batchSize: 3};
const SAMPLE_WEIGHT = [1, 0, 2, 0.5, 3, 1, 0.25, 1];

/** @type {(rate: number, stop: Record<string, unknown>) => Spec} */
const diverging = (rate, stop) =>
  chain(ROWS, dense(1), {
    optimizer: {js: ['sgd', rate], keras: ['SGD', {learning_rate: rate}]},
    validate: true,
    epochs: 8,
    stop,
  });

/** @type {import('../spec.mjs').Specs} */
export const specs = {
  'a last batch that is short': chain(MANY_ROWS, dense(), {
    batchSize: 3,
    validate: true,
    metrics: ['mae'],
  }),
  'a dataset': chain(MANY_ROWS, dense(), {
    dataset: true,
    batchSize: 3,
    validate: true,
    metrics: ['mae'],
  }),
  'flat labels': chain(MANY_ROWS, dense(1), {targets: [{shape: [8]}], batchSize: 4}),
  'flat labels in a dataset': chain(MANY_ROWS, dense(1, 'sigmoid'), {
    dataset: true,
    targets: [{shape: [8], kind: 'binary'}],
    loss: 'binaryCrossentropy',
    metrics: ['accuracy'],
    batchSize: 4,
  }),

  'two outputs': twoHeads({metrics: ['mae'], validate: true}),
  'two outputs, with a loss each': twoHeads({loss: ['meanAbsoluteError', 'binaryCrossentropy']}),
  'two outputs, weighted': twoHeads({lossWeights: [0.25, 2], validate: true}),
  'two outputs, from a dataset': twoHeads({dataset: true, metrics: ['mae'], validate: true}),
  'outputs of different ranks': chain(SEQUENCE, [dense(), layer('flatten'), dense(1)], {
    outputs: ['n0', 'n2'],
  }),
  'a shared layer': {
    inputs: [{shape: ROWS}, {shape: ROWS}],
    nodes: [BASE, {same: 0, from: ['x1']}, layer('multiply', {}, {from: ['n0', 'n1']})],
  },

  'weights of samples': chain(MANY_ROWS, dense(), {
    sampleWeight: SAMPLE_WEIGHT,
    batchSize: 3,
    metrics: ['mae'],
    validate: true,
  }),
  'weights of samples, with two outputs': twoHeads({sampleWeight: SAMPLE_WEIGHT}),
  'weights of time steps': chain([2, 3, 2], dense(), {
    sampleWeight: [
      [1, 0, 2],
      [0.5, 3, 0],
    ],
  }),
  'weights of classes': chain(MANY_ROWS, dense(3, 'softmax'), {
    ...CLASSES,
    classWeight: {0: 1, 1: 3, 2: 0.5},
    validate: true,
  }),
  'weights of two classes, from a dataset': chain(MANY_ROWS, dense(1, 'sigmoid'), {
    dataset: true,
    batchSize: 3,
    loss: 'binaryCrossentropy',
    targets: [{kind: 'binary'}],
    classWeight: {0: 1, 1: 3},
  }),

  'a nested model': chain(ROWS, [BASE, dense()]),
  'a frozen base': chain(ROWS, [{...BASE, frozen: true}, dense()]),
  'a frozen base, first in a sequential model': chain(ROWS, [{...BASE, frozen: true}, dense()], {
    sequential: true,
  }),
  'a frozen sequential base': chain(ROWS, [{...BASE, sequential: true, frozen: true}, dense()]),
  'a frozen layer in the middle': chain(ROWS, [dense(3), {...dense(3), frozen: true}, dense()]),
  'a frozen wrapper': chain(SEQUENCE, [
    layer('timeDistributed', {layer: inner('batchNormalization', {momentum: 0.5})}, {frozen: true}),
    dense(),
  ]),
  'a base that is called for inference': chain(ROWS, [{...BASE, call: {training: false}}, dense()]),

  'early stopping': diverging(3, {patience: 2}),
  'early stopping, with the best weights': diverging(3, {patience: 2, restoreBestWeights: true}),
  'early stopping, by a least gain': diverging(0.1, {monitor: 'loss', minDelta: 0.05, patience: 1}),
};

for (const [name, optimizer] of Object.entries(OPTIMIZERS)) {
  specs[name] = chain(MANY_ROWS, [dense(3, 'tanh'), dense()], {optimizer, batchSize: 4});
}
specs['rmsprop, centred at a gradient of zero'] = chain(
  {shape: [2, 2], data: [1, 0, 2, 0]},
  dense(1),
  {
    optimizer: {
      js: ['rmsprop', 0.01, 0.9, 0, null, true],
      keras: ['RMSprop', {learning_rate: 0.01, centered: true}],
    },
  },
);
