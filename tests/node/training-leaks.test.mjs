// Training leaves no tensor behind.
import assert from 'node:assert/strict';
import {describe, it} from 'node:test';

import {growthOf, mends} from '../support/mended.mjs';
import {tf} from '../support/node-entry.mjs';
import {OPTIMIZERS} from '../support/optimizers.mjs';
import {
  chain,
  column,
  compiled,
  datasetOf,
  fileOf,
  onCpu,
  ownLayer,
  QUIET,
  reloaded,
  times,
} from '../support/training.mjs';

const [x, y, weights] = [column(1, 2, 3, 4), tf.tensor([0, 1, 1, 0]), tf.tensor([1, 2, 3, 4])];
const batches = datasetOf({xs: x, ys: y, sampleWeight: weights}, {xs: x, ys: y});
const classWeight = {0: 1, 1: 2};

function classifier(...more) {
  const penalty = tf.regularizers.l2();
  const options = {kernelRegularizer: penalty, activityRegularizer: penalty};
  const head = times(1, {activation: 'sigmoid', kernelConstraint: 'nonNeg'});
  return compiled(chain(times(1, options), head, ...more), {
    optimizer: 'adam',
    loss: 'binaryCrossentropy',
    metrics: ['acc', 'auc', tf.metrics.precision],
  });
}

const USES = {
  fit: (model, epochs = 1) =>
    model.fit(x, y, {verbose: 0, epochs, batchSize: 2, classWeight, validationSplit: 0.25}),
  'fit with weights': (model, epochs = 1) =>
    model.fit(x, y, {
      ...{verbose: 0, epochs, classWeight, sampleWeight: weights, validationData: [x, y, weights]},
      callbacks: tf.callbacks.earlyStopping({restoreBestWeights: true, patience: 50}),
    }),
  fitDataset: (model, epochs = 1) =>
    model.fitDataset(batches, {verbose: 0, epochs, classWeight, validationData: batches}),
  trainOnBatch: (model) => model.trainOnBatch(x, y),
  evaluate: (model) => tf.dispose(model.evaluate(x, y, {batchSize: 3, sampleWeight: weights})),
  evaluateDataset: async (model) => tf.dispose(await model.evaluateDataset(batches)),
  predict: (model) => model.predict(x, {batchSize: 3}).dispose(),
};

for (const [name, use] of Object.entries(USES)) {
  it(`${name} leaves nothing, also when it is replayed, and on cpu`, async () => {
    const round = async () => {
      const model = classifier();
      await use(model, 40);
      model.dispose();
    };
    assert.deepEqual([await growthOf(round), await onCpu(() => growthOf(round))], [0, 0]);
  });
}

describe('after an error in a layer', () => {
  for (const [name, use] of Object.entries(USES)) {
    it(`${name} leaves nothing, and works again`, async () => {
      let fails = true;
      const model = classifier(
        ownLayer((input) => (fails ? assert.fail('broken') : input.clone())),
      );
      assert.equal(await growthOf(() => assert.rejects(async () => use(model), /broken/)), 0);
      fails = false;
      await use(model);
    });
  }
});

it('refused arguments leave nothing', async () => {
  const model = classifier();
  const round = async () => {
    await assert.rejects(model.fit(x, y, {sampleWeight: x.shape, classWeight}), /sampleWeight/);
    await assert.rejects(model.fit(x, y, {classWeight: {0: 1}}), /classWeight/);
    await assert.rejects(model.fit(wide, y), /shape/);
    await assert.rejects(model.fit(x, y, {validationData: [x, short]}), /samples/);
    await assert.rejects(model.evaluateDataset(datasetOf({xs: x, ys: wide})), /shape/);
  };
  const [wide, short] = [tf.ones([4, 2]), tf.ones([3])];
  assert.equal(await growthOf(round), 0);
});

describe('a layer that a model calls twice', () => {
  function twice(layer) {
    const input = tf.input({shape: [1]});
    return tf.model({inputs: input, outputs: layer.apply(layer.apply(input))});
  }
  const patch = 'dispose-shared-layers';

  mends(patch, 'is freed with the model', () => growthOf(() => twice(times(2)).dispose()), 0);

  for (const [title, make] of Object.entries({
    'a model': () => twice(chain(times(2))),
    'in a model that is nested in a Sequential': () => chain(times(1), twice(times(2))),
  })) {
    mends(
      'loaded-model',
      `is freed with a loaded model, also if it is ${title}`,
      () => {
        const model = make();
        return growthOf(async () => (await reloaded(model)).dispose());
      },
      0,
    );
  }

  it('lives on if another model has it, or if it is a model that the program built', () => {
    const [layer, tower] = [times(2), chain(times(3))];
    const other = twice(layer);
    twice(layer).dispose();
    twice(tower).dispose();
    const results = [other, tower].map((model) => model.predict(column(1)).dataSync()[0]);
    assert.deepEqual(results, [4, 3]);
  });
});

describe('compiling again', () => {
  mends(
    'training',
    'frees the optimizer that the model had made',
    () => {
      const model = chain(times(1));
      return growthOf(() => compiled(model, {optimizer: 'adam'}).fit(x, y, QUIET));
    },
    0,
  );

  it('frees it also after a Sequential has grown', async () => {
    const model = chain(times(1));
    const round = () => {
      model.add(tf.layers.activation({activation: 'linear'}));
      return compiled(model, {optimizer: 'adam'}).fit(x, y, QUIET);
    };
    assert.equal(await growthOf(round), 0);
  });

  it('keeps an optimizer that is given again, or that another model has', async () => {
    const [first, second] = [chain(times(1)), chain(times(1))];
    const {optimizer} = compiled(first, {optimizer: 'adam'});
    await compiled(first, {optimizer}).fit(x, y, QUIET);
    await compiled(second, {optimizer}).fit(x, y, QUIET);
    compiled(first);
    await second.fit(x, y, QUIET);
    assert.equal(optimizer.iterations, 3);
  });
});

for (const [name, {make}] of Object.entries(OPTIMIZERS)) {
  mends(
    'optimizer-updates',
    `saving, restoring and freeing ${name} leave nothing`,
    () =>
      growthOf(async () => {
        const model = compiled(chain(times(1)), {optimizer: make()});
        await model.fit(x, y, QUIET);
        await fileOf(model);
        await model.optimizer.setWeights(await model.optimizer.getWeights());
        (await reloaded(model)).dispose();
        model.optimizer.dispose();
        model.dispose();
      }),
    0,
  );
}
