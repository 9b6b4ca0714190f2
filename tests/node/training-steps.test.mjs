// What a train step and a test step compute.
import assert from 'node:assert/strict';
import {describe, it} from 'node:test';

import {tf} from '../support/node-entry.mjs';
import {
  chain,
  column,
  compiled,
  datasetOf,
  holds,
  mendsOnBoth,
  QUIET,
  times,
  twoHeads,
} from '../support/training.mjs';

const l2 = (factor) => tf.regularizers.l2({l2: factor});

describe('labels', () => {
  mendsOnBoth(
    'training',
    'a dataset may give plain numbers',
    async () => {
      const model = compiled(chain(times(0)));
      const data = datasetOf({xs: column(-1, 1), ys: tf.tensor([-2, 2])});
      const {history} = await model.fitDataset(data, {epochs: 1, verbose: 0});
      return [history.loss, model.getWeights(), await model.evaluateDataset(data)];
    },
    [4, 0.4, 1.6 ** 2],
  );

  mendsOnBoth(
    'training',
    'sequences of sparse labels need no last axis',
    () => {
      const model = chain(tf.layers.activation({inputShape: [2, 2], activation: 'linear'}));
      compiled(model, {loss: 'sparseCategoricalCrossentropy', metrics: ['accuracy']});
      return model.evaluate(tf.tensor([0.2, 0.8, 0.4, 0.6], [1, 2, 2]), tf.tensor([[1, 0]]));
    },
    [-Math.log(0.8 * 0.4) / 2, 0.5],
  );

  it('are refused, with the weights unharmed, if they are past the classes or misshapen', async () => {
    const model = chain(times(1, {units: 3, activation: 'softmax'}));
    compiled(model, {loss: 'sparseCategoricalCrossentropy'});
    for (const label of [3, -1]) {
      await assert.rejects(model.fit(column(1), column(label), QUIET), /index|range/i);
    }
    await assert.rejects(model.fit(column(1), tf.ones([1, 3]), QUIET), /labels of the shape \[1\]/);
    compiled(model, {loss: 'categoricalCrossentropy'});
    await assert.rejects(model.fit(column(1), column(1), QUIET), /labels of the shape \[1,3\]/);
    assert.deepEqual(model.getWeights()[0].arraySync(), [[1, 1, 1]]);
  });
});

describe('penalties', () => {
  mendsOnBoth(
    'training',
    'count in evaluate and in val_loss',
    async () => {
      const model = compiled(chain(times(2, {kernelRegularizer: l2(0.5)})));
      const [x, y] = [column(1), column(2)];
      const before = model.evaluate(x, y);
      const {history} = await model.fit(x, y, {...QUIET, validationData: [x, y]});
      return [before, history.loss, history.val_loss];
    },
    [2, 2, 0.2 ** 2 + 0.5 * 1.8 ** 2],
  );

  mendsOnBoth(
    'penalties',
    'count once for a layer that two nested models share',
    () => {
      const shared = times(2, {kernelRegularizer: l2(0.5)});
      const inner = () => {
        const x = tf.input({shape: [1]});
        return tf.model({inputs: x, outputs: shared.apply(x)});
      };
      return compiled(chain(inner(), inner())).trainOnBatch(column(1), column(4));
    },
    [2],
  );

  mendsOnBoth(
    'activity-regularizer',
    "of a layer's outputs are those of the average sample",
    async () => {
      const model = compiled(chain(times(2, {activityRegularizer: l2(0.5)})));
      const [x, y] = [column(1, 3), column(2, 6)];
      return [model.evaluate(x, y), await model.trainOnBatch(x, y), model.getWeights()];
    },
    // The penalty is 2.5 w², and its slope at 2 is 10.
    [10, 10, 1],
  );
});

mendsOnBoth(
  'training',
  'a constraint holds after each step',
  async () => {
    const model = compiled(chain(times(0.1, {kernelConstraint: 'nonNeg'})));
    await model.trainOnBatch(column(1), column(-5));
    return model.getWeights();
  },
  [0],
);

describe('several outputs', () => {
  const data = () => [column(1), [column(0), column(0)]];

  mendsOnBoth(
    'training',
    'are logged under their own names',
    async () => {
      const model = compiled(twoHeads(), {optimizer: tf.train.sgd(0), metrics: {b: 'mae'}});
      const {history} = await model.fit(...data(), {...QUIET, validationData: data()});
      const names = ['loss', 'a_loss', 'b_loss', 'b_mae'];
      const logs = names.map((name) => [history[name], history[`val_${name}`]]);
      return [logs, model.evaluate(...data())];
    },
    [5, 5, 1, 1, 4, 4, 2, 2, 5, 1, 4, 2],
  );

  for (const lossWeights of [[3, 0.5], {a: 3, b: 0.5}]) {
    mendsOnBoth(
      'training',
      `count by the lossWeights ${JSON.stringify(lossWeights)}`,
      async () => {
        const model = compiled(twoHeads(), {lossWeights});
        return [await model.trainOnBatch(...data()), model.getWeights()];
      },
      [5, 1, 4, 0.4, 1.8],
    );
  }
});

describe('padding', () => {
  for (const [title, loss] of [
    ['a name', () => 'meanSquaredError'],
    ['a function of tf.losses', () => tf.losses.meanSquaredError],
    ["the user's function", () => (y, p) => y.sub(p).square().mean(-1)],
  ]) {
    mendsOnBoth(
      'training',
      `counts neither in the metrics nor in a loss that is ${title}`,
      async () => {
        const model = chain(
          tf.layers.masking({inputShape: [3, 1]}),
          times(1, {inputShape: [3, 1]}),
        );
        compiled(model, {loss: loss(), metrics: ['mae']});
        const [x, y] = [tf.tensor([1, 2, 0], [1, 3, 1]), tf.tensor([0, 0, 9], [1, 3, 1])];
        return [model.evaluate(x, y), await model.trainOnBatch(x, y), model.getWeights()];
      },
      [2.5, 1.5, 2.5, 1.5, 0.5],
    );
  }
});

describe('sample weights', () => {
  const data = () => ({x: column(1, 2), y: column(0, 1), weights: tf.tensor([3, 0.5])});
  // Both errors are 1, so the slope is (3 · 2 + 0.5 · 4) / 2.
  const [LOSS, WEIGHT] = [1.75, 0.6];

  mendsOnBoth(
    'training',
    'count in fit, in its validation and in evaluate',
    async () => {
      const [model, {x, y, weights}] = [compiled(chain(times(1))), data()];
      const before = model.evaluate(x, y, {sampleWeight: weights, batchSize: 1});
      const options = {...QUIET, sampleWeight: weights, validationData: [x, y, weights]};
      const {history} = await model.fit(x, y, options);
      return [before, history.loss, model.getWeights(), history.val_loss];
    },
    [LOSS, LOSS, WEIGHT, (3 * 0.36 + 0.5 * 0.04) / 2],
  );

  holds(
    'count in datasets',
    async () => {
      const [model, {x, y, weights}] = [compiled(chain(times(1))), data()];
      const batches = datasetOf({xs: x, ys: y, sampleWeight: weights});
      const before = await model.evaluateDataset(batches);
      const options = {epochs: 1, verbose: 0, validationData: [x, y, weights]};
      const {history} = await model.fitDataset(batches, options);
      return [before, model.getWeights(), history.val_loss];
    },
    [LOSS, WEIGHT, (3 * 0.36 + 0.5 * 0.04) / 2],
  );

  holds(
    'stay with their samples through a shuffle and a split, where class weights do not validate',
    async () => {
      const model = compiled(chain(times(1)), {optimizer: tf.train.sgd(0)});
      const {history} = await model.fit(column(1, 2, 3, 4), column(0, 1, 0, 1), {
        verbose: 0,
        epochs: 3,
        batchSize: 2,
        validationSplit: 0.25,
        sampleWeight: tf.tensor([1, 2, 3, 4]),
        classWeight: {0: 1, 1: 10},
      });
      return [history.loss, history.val_loss];
    },
    [16, 16, 16, 36, 36, 36],
  );

  holds(
    'may be given for one output of several',
    () => {
      const sampleWeight = {b: tf.tensor([3])};
      return compiled(twoHeads()).evaluate(column(1), [column(0), column(0)], {sampleWeight});
    },
    [13, 1, 12],
  );

  it('are refused if they do not fit', async () => {
    const {x, y, weights} = data();
    const fit = (sampleWeight, options) =>
      compiled(chain(times(1)), options).fit(x, y, {...QUIET, sampleWeight});
    await assert.rejects(fit(tf.ones([3])), /a row for each of the 2 samples/);
    await assert.rejects(fit(tf.ones([2, 2])), /do not fit/);
    await assert.rejects(fit(weights, {loss: (a, b) => a.sub(b).sum()}), /for each sample/);
  });
});

holds(
  'evaluate stops after `steps` batches',
  () => {
    const model = compiled(chain(times(1)));
    const evaluate = (steps) =>
      model.evaluate(column(1, 3, 5), column(0, 0, 0), {batchSize: 2, steps});
    return [evaluate(1), evaluate(9)];
  },
  [5, 35 / 3],
);
