// The metrics that `compile` takes.
import assert from 'node:assert/strict';
import {describe, it} from 'node:test';

import {tf} from '../support/node-entry.mjs';
import {
  assertNear,
  chain,
  column,
  compiled,
  datasetOf,
  holds,
  mendsOnBoth,
  QUIET,
  times,
} from '../support/training.mjs';

const P = [0.9, 0.8, 0.7, 0.2, 0.6, 0.1, 0.3];
const Y = [1, 0, 0, 1, 1, 0, 1];
const data = () => [column(...P), column(...Y)];
const modelWith = (metrics, options) =>
  compiled(chain(times(1)), {optimizer: tf.train.sgd(0), metrics, ...options});

const squaredErrors = P.reduce((sum, p, i) => sum + (p - Y[i]) ** 2, 0);
// Of the 12 pairs of a positive and a negative, 6 are in the right order.
const SCORES = {
  precision: 2 / 4,
  recall: 2 / 4,
  auc: 6 / 12,
  r2Score: 1 - squaredErrors / (12 / 7),
};
const UNEVEN = {batchSize: 3};

for (const [name, score] of Object.entries(SCORES)) {
  mendsOnBoth(
    'training',
    `${name} is that of all the samples, in each epoch and evaluation`,
    async () => {
      const model = modelWith([name]);
      const [x, y] = data();
      const options = {...QUIET, ...UNEVEN, epochs: 2, validationData: [x, y]};
      const batches = datasetOf(
        {xs: x.slice(0, 3), ys: y.slice(0, 3)},
        {xs: x.slice(3), ys: y.slice(3)},
      );
      const runs = [await model.fit(x, y, options), await model.fitDataset(batches, options)];
      return [
        runs.map(({history}) => [history[name], history[`val_${name}`]]),
        model.evaluate(x, y, UNEVEN)[1],
        (await model.evaluateDataset(batches))[1],
      ];
    },
    Array(10).fill(score),
  );
}

holds(
  'precision, recall and auc differ where they should',
  () => {
    const [x, y] = [column(0.9, 0.4, 0.3, 0.35), column(1, 1, 1, 0)];
    return modelWith(['precision', 'recall', 'auc']).evaluate(x, y).slice(1);
  },
  [1, 1 / 3, 2 / 3],
);

holds(
  'R² keeps its digits for labels far from 0',
  () => {
    const [x, y] = [column(1e4, 1e4 + 1, 1e4 + 3), column(1e4, 1e4 + 1, 1e4 + 2)];
    return modelWith(['r2Score']).evaluate(x, y, {batchSize: 2})[1];
  },
  [0.5],
);

holds(
  "'accuracy' is binary if the loss is, and else counts classes",
  () =>
    ['binaryCrossentropy', 'categoricalCrossentropy'].map((loss) => {
      const model = chain(tf.layers.activation({inputShape: [3], activation: 'linear'}));
      compiled(model, {loss, metrics: ['accuracy']});
      return model.evaluate(tf.tensor([[0.4, 0.3, 0.3]]), tf.tensor([[1, 0, 0]]))[1];
    }),
  [2 / 3, 1],
);

it('class numbers are refused where each output needs a label', () => {
  for (const name of Object.keys(SCORES)) {
    const options = {loss: 'sparseCategoricalCrossentropy', metrics: [name]};
    const model = compiled(chain(times(1, {units: 3})), options);
    assert.throws(() => model.evaluate(...data()), /a label for each output/);
  }
});

describe('a function', () => {
  holds(
    'of tf.metrics stands for the mended metric',
    () => {
      const {precision, recall, binaryAccuracy} = tf.metrics;
      return modelWith([precision, recall, binaryAccuracy])
        .evaluate(...data(), UNEVEN)
        .slice(1);
    },
    [SCORES.precision, SCORES.recall, 3 / 7],
  );

  it("of the user's keeps its name, also if it only calls one of tf.metrics", async () => {
    function mine(y, p) {
      return tf.metrics.precision(y, p);
    }
    const {history} = await modelWith([mine]).fit(...data(), QUIET);
    assert.deepEqual(Object.keys(history), ['loss', 'mine']);
  });

  it("of the user's keeps its own threshold", () => {
    const precisionAbove = (limit) => (y, p) => tf.metrics.precision(y, p.greater(limit).toFloat());
    function strict(y, p) {
      return precisionAbove(0.85)(y, p);
    }
    assertNear(modelWith([strict]).evaluate(...data())[1], [1]);
  });
});

describe("an epoch's logs", () => {
  const fit = (options) =>
    modelWith(['precision']).fit(...data(), {...QUIET, ...UNEVEN, ...options});

  it('are whole in the progress lines', async (t) => {
    const log = t.mock.method(console, 'log', () => {});
    await fit({verbose: 2});
    assert.match(log.mock.calls[0].arguments[0], /precision=0\.5000/);
  });

  it('are whole in a callback of either kind', async () => {
    const seen = [];
    class Reader extends tf.Callback {
      // tfjs gives such a callback tensors.
      async onEpochEnd(_, logs) {
        seen.push(...(await logs.precision.data()));
      }
    }
    await fit({callbacks: new Reader()});
    await fit({callbacks: {onEpochEnd: (_, logs) => void seen.push(logs.precision)}});
    assertNear(seen, [0.5, 0.5]);
  });
});

for (const name of ['r2Score', 'r2_score']) {
  it(`early stopping waits while ${name} rises`, async () => {
    const model = compiled(chain(times(0)), {metrics: [name]});
    const callbacks = tf.callbacks.earlyStopping({monitor: name});
    const {epoch} = await model.fit(column(-1, 1), column(-1, 1), {...QUIET, epochs: 5, callbacks});
    assert.equal(epoch.length, 5);
  });
}
