// An error in the middle of a run reaches the caller, ends the run, and leaves no tensor behind.
import assert from 'node:assert/strict';
import {describe, it} from 'node:test';

import {growthOf, itNeeds} from '../support/mended.mjs';
import {tf} from '../support/node-entry.mjs';
import {
  assertNear,
  chain,
  column,
  compiled,
  datasetOf,
  onCpu,
  ownLayer,
  QUIET,
  times,
  twoHeads,
} from '../support/training.mjs';

const [x, y] = [column(1, 2, 3, 4), column(0, 1, 1, 0)];
const batch = {xs: x, ys: y};
const EPOCHS = {...QUIET, epochs: 3};
const HOOKS = ['Train', 'Epoch', 'Batch'].flatMap((span) => [`on${span}Begin`, `on${span}End`]);

/** Each has two batches in an epoch. */
const RUNS = {
  fit: (model, args) => model.fit(x, y, {...EPOCHS, batchSize: 2, validationData: [x, y], ...args}),
  'fitDataset with tensors to validate on': (model, args) =>
    model.fitDataset(datasetOf(batch, batch), {...EPOCHS, validationData: [x, y], ...args}),
  'fitDataset with batchesPerEpoch': (model, args) =>
    model.fitDataset(datasetOf(batch).repeat(), {
      ...{...EPOCHS, batchesPerEpoch: 2, validationData: datasetOf(batch)},
      ...args,
    }),
};

/** The two forms of a callback, with `hear(name)` as each hook. */
const hooksThat = (hear) => Object.fromEntries(HOOKS.map((name) => [name, () => hear(name)]));
const FORMS = {
  hooks: hooksThat,
  instances: (hear) => [
    Object.assign(new tf.Callback(), hooksThat(hear)),
    tf.callbacks.earlyStopping({restoreBestWeights: true, patience: 50}),
  ],
};

/** Runs once for each event of a run, which are its hooks and the calls of a layer, and fails there. */
async function failAtEachEvent(run, form, names = [...HOOKS, 'call']) {
  const error = new Error('broken');
  let events;
  let last = Infinity;
  const hear = (name) => {
    if (events.push(name) === last) throw error;
  };
  const layer = ownLayer((input) => (hear('call'), input.clone()));
  const model = compiled(chain(times(0.1), layer), {metrics: [tf.metrics.precision]});
  const start = () => ((events = []), run(model, {callbacks: form(hear)}));
  await start();
  const whole = events;
  assert.equal(whole.filter((name) => name === 'call').length >= 9, true);
  const before = tf.memory().numTensors;
  for (last = 1; last <= whole.length; last++) {
    if (!names.includes(whole[last - 1])) continue;
    await assert.rejects(start, (thrown) => thrown === error);
    assert.deepEqual(events, whole.slice(0, last));
    assert.equal(tf.memory().numTensors, before, `after event ${last}, ${whole[last - 1]}`);
  }
  assert.equal((await start()).history.val_loss.length, 3);
}

for (const [title, run] of Object.entries(RUNS)) {
  describe(title, () => {
    for (const [name, form] of Object.entries(FORMS)) {
      itNeeds('training', `may fail at any event, with ${name}`, () => failAtEachEvent(run, form));
      // There the backward pass is tfjs's own, which keeps its tape if a layer fails.
      it(`may fail in any hook on cpu, with ${name}`, () =>
        onCpu(() => failAtEachEvent(run, form, HOOKS)));
    }

    it('may fail with the progress logger, which prints only whole epochs', async (t) => {
      const log = t.mock.method(console, 'log', () => {});
      await failAtEachEvent((model, args) => run(model, {...args, verbose: 2}), hooksThat);
      assert.notEqual(log.mock.callCount(), 0);
      for (const call of log.mock.calls) assert.match(call.arguments[0], /val_loss=\d/);
    });
  });
}

it('takes no step after the error', async () => {
  const model = compiled(chain(times(0)));
  const onBatchEnd = () => Promise.reject(new Error('broken'));
  await assert.rejects(
    model.fit(x, x, {...EPOCHS, batchSize: 1, callbacks: {onBatchEnd}}),
    /broken/,
  );
  // The slope of (w - 1)² at 0 is -2, and the rate is 0.1.
  assertNear(model.getWeights(), [0.2]);
});

it('leaves nothing after an error in onYield', async () => {
  const model = compiled(chain(times(0)));
  let now = 0;
  const callbacks = {nowFunc: () => (now += 1000), onYield: () => assert.fail('broken')};
  assert.equal(await growthOf(() => assert.rejects(RUNS.fit(model, {callbacks}), /broken/)), 0);
});

describe('a dataset leaves nothing if its second batch', () => {
  const third = column(2, 2, 2, 2);
  const throwing = datasetOf(batch).concatenate(tf.data.generator(() => ({next: assert.fail})));
  for (const [title, [data, message]] of Object.entries({
    'cannot be read': [throwing, /Failed/],
    'has no labels': [datasetOf(batch, {xs: x}), /xs and ys/],
    'has too few labels': [datasetOf(batch, {xs: x, ys: column(1)}), /equal numbers of rows/],
    'has a class with no weight': [datasetOf(batch, {xs: x, ys: third}), /lacks the class 2/],
  })) {
    it(title, async () => {
      const model = compiled(chain(times(0.1)));
      const args = {...EPOCHS, classWeight: {0: 1, 1: 2}};
      assert.equal(await growthOf(() => assert.rejects(model.fitDataset(data, args), message)), 0);
    });
  }
});

describe('classWeight with two outputs', () => {
  const fit = (classWeight) => (model) => model.fit(x, [y, y], {...QUIET, classWeight});

  itNeeds('training', 'leaves nothing if the second lacks a class', async () => {
    const model = compiled(twoHeads());
    const round = () => assert.rejects(fit([{0: 1, 1: 2}, {0: 1}])(model), /classWeight/);
    assert.equal(await growthOf(round), 0);
  });

  itNeeds('training', 'refuses the name of an unknown output', () =>
    assert.rejects(fit({c: {0: 1, 1: 2}})(compiled(twoHeads())), /classWeight .* a, b/),
  );
});

describe('a callback', () => {
  it('keeps its private fields, and is given the model itself', async () => {
    class Counter extends tf.Callback {
      #batches = 0;
      onBatchEnd() {
        this.seen = ++this.#batches;
      }
    }
    const [model, counter] = [compiled(chain(times(0))), new Counter()];
    await RUNS.fit(model, {callbacks: counter});
    assert.deepEqual([counter.seen, counter.params.epochs], [6, 3]);
    // A Sequential trains through the functional model that it holds.
    assert.equal(counter.model, model.model);
  });

  it("may be a frozen object, whose hooks see the run's parameters", async () => {
    let epochs;
    const callbacks = Object.freeze({
      onTrainEnd() {
        epochs = this.params.epochs;
      },
    });
    await RUNS.fit(compiled(chain(times(0))), {callbacks});
    assert.equal(epochs, 3);
  });
});
