// The losses that `compile` takes, and those of `tf.losses`.
import assert from 'node:assert/strict';
import {describe, it} from 'node:test';

import {tf} from '../support/node-entry.mjs';
import {chain, column, compiled, holds, mendsOnBoth, times} from '../support/training.mjs';

const {abs, cosh, hypot, log, max} = Math;
const identity = () => chain(tf.layers.activation({inputShape: [3], activation: 'linear'}));

const [Y, P] = [
  [0, 1, 0],
  [0.1, 0.6, 0.3],
];
const mean = (term) => (outputs) => Y.reduce((sum, y, i) => sum + term(y, outputs[i]), 0) / 3;
const margin = (y, p) => max(1 - (2 * y - 1) * p, 0);

for (const [names, formula] of [
  [['meanSquaredError', 'mse', 'mean_squared_error'], mean((y, p) => (y - p) ** 2)],
  [['meanAbsoluteError', 'mae'], mean((y, p) => abs(y - p))],
  [['meanAbsolutePercentageError', 'mape'], mean((y, p) => (100 * abs(y - p)) / max(y, 1e-7))],
  [['meanSquaredLogarithmicError', 'msle'], mean((y, p) => log((1 + y) / (1 + p)) ** 2)],
  [['huber'], mean((y, p) => (y - p) ** 2 / 2)],
  [['logcosh', 'log_cosh'], mean((y, p) => log(cosh(y - p)))],
  [['hinge'], mean(margin)],
  [['squaredHinge'], mean((y, p) => margin(y, p) ** 2)],
  [['categoricalHinge'], ([, right, best]) => 1 + best - right],
  [['categoricalCrossentropy'], ([a, b, c]) => -log(b / (a + b + c))],
  [['binaryCrossentropy'], mean((y, p) => -log(y ? p : 1 - p))],
  [['kullbackLeiblerDivergence', 'kld'], ([, p]) => -log(p)],
  [['poisson'], mean((y, p) => p - y * log(p))],
  [['cosineProximity', 'cosine'], (outputs) => -outputs[1] / hypot(...outputs)],
]) {
  const results = (name, dtype) =>
    compiled(identity(), {loss: name, metrics: [name]}).evaluate(
      tf.tensor([P]),
      tf.tensor([Y], [1, 3], dtype),
    );
  const dtypes = ['float32', 'int32', 'bool'];
  holds(
    `${names.join(', ')} as a loss and as a metric, with labels of any dtype`,
    () => names.map((name) => dtypes.map((dtype) => results(name, dtype))),
    Array(names.length * 6).fill(formula(P)),
  );

  const nudged = (at, by) => formula(P.map((p, i) => (i === at ? p + by : p)));
  holds(
    `${names[0]} trains along its slope`,
    async () => {
      const model = chain(times(0, {units: 3, weights: [tf.tensor([P])]}));
      await compiled(model, {loss: names[0]}).trainOnBatch(column(1), tf.tensor([Y]));
      return model.getWeights();
    },
    P.map((p, i) => p - (0.1 * (nudged(i, 1e-5) - nudged(i, -1e-5))) / 2e-5),
  );
}

async function oneStep(layer, loss, label) {
  const model = compiled(chain(layer), {loss});
  return [await model.trainOnBatch(column(1), label), model.getWeights()];
}

describe('a sample that is confidently wrong', () => {
  mendsOnBoth(
    'sigmoid-logits',
    'has a gradient',
    () => oneStep(times(40, {activation: 'sigmoid'}), 'binaryCrossentropy', column(0)),
    [40, 39.9],
  );

  const layer = () => times(0, {units: 2, activation: 'softmax', weights: [tf.tensor([[40, 0]])]});
  mendsOnBoth(
    'softmax-logits',
    'has a gradient',
    async () => [
      await oneStep(layer(), 'categoricalCrossentropy', tf.tensor([[0, 1]])),
      await oneStep(layer(), 'sparseCategoricalCrossentropy', column(1)),
    ],
    [40, 39.9, 0.1, 40, 39.9, 0.1],
  );
});

holds(
  'logits are not used once a later layer has changed the probabilities',
  () => {
    const model = chain(times(0, {activation: 'sigmoid'}), times(0.5));
    return compiled(model, {loss: 'binaryCrossentropy'}).evaluate(column(1), column(1));
  },
  [log(4)],
);

mendsOnBoth(
  'training',
  'hinge gives class 0 a gradient',
  () => oneStep(times(0.5), 'hinge', column(0)),
  [1.5, 0.4],
);

mendsOnBoth(
  'training',
  'huber is linear far from the label',
  () => oneStep(times(5), 'huber', column(0)),
  [4.5, 4.9],
);

describe('tf.losses', () => {
  const {MEAN, SUM} = tf.Reduction;
  const NAMES = 'absoluteDifference hingeLoss huberLoss logLoss meanSquaredError'
    .split(' ')
    .concat('sigmoidCrossEntropy', 'softmaxCrossEntropy');

  mendsOnBoth(
    'losses-without-weight',
    'give 0 if all the weights are 0, and so does their gradient',
    () => [
      NAMES.map((name) => tf.losses[name]([Y], [P], tf.zeros([1]))),
      tf.losses.cosineDistance([Y], [P], 1, 0),
      tf.grad((p) => tf.losses.computeWeightedLoss(p, [0, 0, 0], MEAN))(P),
    ],
    Array(NAMES.length + 4).fill(0),
  );

  holds(
    'have a gradient by their weights',
    () => tf.grad((weights) => tf.losses.computeWeightedLoss([1, 3], weights, MEAN))([1, 1]),
    [-0.5, 0.5],
  );

  holds(
    'keep their reductions',
    () =>
      [undefined, MEAN, SUM].map((reduction) =>
        tf.losses.absoluteDifference(tf.zeros([2, 2]), tf.ones([2, 2]), [[3], [0]], reduction),
      ),
    [3, 1, 6],
  );
});

it('an unknown loss is refused, and the model stays as it was compiled', async () => {
  const model = compiled(chain(times(1)));
  assert.throws(() => compiled(model, {loss: 'nonsense'}), /Unknown loss nonsense/);
  assert.throws(() => compiled(model, {optimizer: 'nonsense'}), /nonsense/);
  assert.equal(await model.trainOnBatch(column(2), column(0)), 4);
});

describe('at zero, the slope of a magnitude is 0 as in Keras', () => {
  async function weightAfterStep(layer, loss, label) {
    await compiled(chain(layer), {loss}).trainOnBatch(column(1), column(label));
    return layer.getWeights();
  }
  for (const loss of ['mae', 'mape']) {
    holds(`so ${loss} leaves an exact fit alone`, () => weightAfterStep(times(2), loss, 2), [2]);
  }

  const penalised = (weight) =>
    times(weight, {kernelRegularizer: tf.regularizers.l1l2({l1: 1, l2: 2})});
  mendsOnBoth(
    'l1-at-zero',
    'so a penalty moves only the weights that are not zero',
    () => Promise.all([0, -1].map((weight) => weightAfterStep(penalised(weight), 'mse', weight))),
    // The second gradient is -1 from L1, and 2 × 2 × -1 from L2.
    [0, -0.5],
  );
});
