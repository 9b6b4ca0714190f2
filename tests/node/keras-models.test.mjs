// Models from Keras's own files predict and train on as they do in Keras.
import assert from 'node:assert/strict';
import {describe, it} from 'node:test';

import {wayOf} from '../support/activity.mjs';
import {
  assertNear,
  assertPredicts,
  predictionsOf,
  savedAndLoaded,
  tensorsOf,
  train,
} from '../support/keras-check.mjs';
import {bytesOf, VALUES} from '../support/keras-files.mjs';
import {tf} from '../support/node-entry.mjs';
import {watchWarnings, withoutJit} from '../support/replay.mjs';

/** These need a class or an option: see keras-refusals.test.mjs. */
const REFUSED = /^(custom|mixed)-/;
/** A file of tfjs has a copy of a layer for each model that holds it, and the copies train apart. */
const SPLIT_BY_SAVING = /^shared_between_models/;

const load = (file) => tf.loadLayersModel(bytesOf(file));

async function assertTrainsOn(model, values, from = 0) {
  const losses = await train(model, values, values.losses.length - from);
  assertNear(losses, values.losses.slice(from), 'the losses', 1e-4);
  assertNear(predictionsOf(model, values), values.outputsAfter, 'the outputs after training', 1e-4);
}

for (const values of Object.values(VALUES).filter(({file}) => !REFUSED.test(file))) {
  const {file, logs} = values;
  describe(file, () => {
    it('predicts as Keras does, also after it is saved in the format of tfjs', async (t) => {
      const warnings = watchWarnings(t);
      const model = await load(file);
      assertPredicts(await savedAndLoaded(model), file);
      assertPredicts(model, file);
      assert.deepEqual(warnings(), []);
    });
    if (!logs) return;

    it('has the loss and the metrics, trains on as Keras does, and leaks nothing', async () => {
      const {numTensors} = tf.memory();
      const model = await load(file);
      const found = tf.tidy(() => {
        const results = model.evaluate(tensorsOf(values.inputs), tensorsOf(values.labels));
        return [results].flat().map((x) => x.dataSync()[0]);
      });
      assertNear(found[0], logs.loss, 'the loss');
      // The two name and order their logs in other ways.
      const ascending = (list) => list.sort((a, b) => a - b);
      assertNear(ascending(found), ascending(Object.values(logs)), 'the logs');
      await assertTrainsOn(model, values);
      model.dispose();
      assert.equal(tf.memory().numTensors, numTensors);
    });
    if (SPLIT_BY_SAVING.test(file)) return;

    it('trains on after it is saved with its optimizer', async () => {
      const first = await load(file);
      await train(first, values, 1);
      const model = await savedAndLoaded(first, {includeOptimizer: true});
      assert.equal(model.metricsNames.length, first.metricsNames.length);
      await assertTrainsOn(model, values, 1);
      first.dispose();
      model.dispose();
    });
  });
}

for (const file of [
  'classifier-3.keras',
  'cosine-3.h5',
  'nadam-3.keras',
  'masked_merges-3.keras',
]) {
  it(`${file} is replayed by default, and then trains as it does eagerly`, async () => {
    const [values, model, eager] = [VALUES[file], await load(file), await load(file)];
    const losses = await withoutJit(() => train(eager, values, 22));
    assertNear(await train(model, values, 22), losses, 'the losses', 1e-4);
    assert.equal(await wayOf(() => train(model, values, 1)), 'replayed');
    model.dispose();
    eager.dispose();
  });
}

it('takes a learning rate in the place of a schedule', async () => {
  const [values, model] = [VALUES['piecewise-3.keras'], await load('piecewise-3.keras')];
  model.optimizer.learningRate = 0;
  const [first, second] = await train(model, values, 2);
  assert.equal(second, first);
  model.dispose();
});
