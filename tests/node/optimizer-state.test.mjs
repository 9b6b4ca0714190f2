// An optimizer's state belongs to its variable, also in a file.
import assert from 'node:assert/strict';
import {before, describe, it} from 'node:test';

import {tf} from '../support/node-entry.mjs';
import {descend, OPTIMIZERS, referenceRun} from '../support/optimizers.mjs';
import {inNewProcess} from '../support/process.mjs';
import {
  assertNear,
  column,
  compiled,
  fileOf,
  holds,
  mendsOnBoth,
  QUIET,
  reloaded,
  twoHeads,
} from '../support/training.mjs';

const variableOf = (value, name) => tf.variable(tf.scalar(value), true, name);
const momentum = OPTIMIZERS.momentum.make;

/** Each of the two weights of `twoHeads` goes down its own square. */
async function train(model, epochs) {
  await model.fit(column(1), [column(0), column(0)], {...QUIET, epochs});
  return model;
}
const headsOf = (model) => ['a', 'b'].map((name) => model.getLayer(name).getWeights());
const expected = (name, first, second = first) => [
  referenceRun(name, 1, first),
  referenceRun(name, 2, second),
];

mendsOnBoth(
  'optimizer-updates',
  'one optimizer serves different variables in turn',
  () => {
    const [optimizer, a, b] = [momentum(), variableOf(1), variableOf(2)];
    for (const variables of [[a], [b], [b, a], [a]]) descend(optimizer, 1, ...variables);
    return [a, b];
  },
  expected('momentum', 3, 2),
);

for (const throughFile of [false, true]) {
  mendsOnBoth(
    'optimizer-updates',
    `a thawed layer gets state of its own${throughFile ? ', with a save before and after' : ''}`,
    async () => {
      const pass = throughFile ? reloaded : (model) => model;
      let model = twoHeads();
      model.getLayer('a').trainable = false;
      model = await pass(await train(compiled(model, {optimizer: momentum()}), 2));
      model.getLayer('a').trainable = true;
      model = await pass(await train(compiled(model, {optimizer: model.optimizer}), 1));
      return headsOf(await train(model, 1));
    },
    expected('momentum', 2, 4),
  );
}

for (const [name, {make}] of Object.entries(OPTIMIZERS)) {
  holds(
    `${name} resumes from a file as if it had not stopped`,
    async () => {
      const saved = await train(compiled(twoHeads(), {optimizer: make()}), 2);
      return headsOf(await train(await reloaded(await reloaded(saved)), 3));
    },
    expected(name, 5),
  );
}

describe('setWeights', () => {
  it('finds variables whose names differ only in a number', async () => {
    const [first, second] = [momentum(), momentum()];
    const [a, b] = descend(first, 2, variableOf(1, 'w_1'), variableOf(2, 'w_2'));
    await second.setWeights(await first.getWeights());
    descend(second, 1, b);
    descend(second, 1, a);
    assertNear([a, b], expected('momentum', 3));
  });

  it('goes by the order if the variables have other names', async () => {
    const [first, second] = [momentum(), momentum()];
    const old = descend(first, 2, variableOf(1, 'p'), variableOf(2, 'q'));
    await second.setWeights(await first.getWeights());
    const renamed = old.map((x) => tf.variable(x, true, `new ${x.name}`));
    assertNear(descend(second, 1, ...renamed), expected('momentum', 3));
  });

  it('says so if it cannot use the state, and starts afresh', async (t) => {
    const warn = t.mock.method(console, 'warn', () => {});
    const [first, second] = [momentum(), OPTIMIZERS.rmsprop.make()];
    descend(first, 2, variableOf(5));
    await second.setWeights(await first.getWeights());
    assert.match(warn.mock.calls[0].arguments[0], /2 tensors for each variable/);
    assertNear(descend(second, 1, variableOf(1)), [referenceRun('rmsprop', 1, 1)]);
    await assert.rejects(second.setWeights([]), /count of steps/);
  });
});

describe('stock tfjs', () => {
  // It cannot save Adamax, and its Adadelta and centred RMSProp are wrong.
  const NAMES = ['sgd', 'momentum', 'nesterov', 'adagrad', 'adam', 'rmsprop'];
  let files;

  /** Trains each model for two more steps, and saves it. */
  async function resume(require, given) {
    const stock = require('@tensorflow/tfjs');
    const saved = [];
    for (const file of given) {
      const weightData = Uint8Array.from(file.weightData).buffer;
      const model = await stock.loadLayersModel({load: () => ({...file, weightData})});
      const zero = stock.zeros([1, 1]);
      await model.fit(stock.ones([1, 1]), [zero, zero], {epochs: 2, verbose: 0});
      const save = (own) => saved.push({...own, weightData: [...new Uint8Array(own.weightData)]});
      await model.save({save}, {includeOptimizer: true});
    }
    return saved;
  }

  before(async () => {
    const ours = [];
    for (const name of NAMES) {
      const options = {optimizer: OPTIMIZERS[name].make(), loss: 'mse', metrics: ['mae']};
      const file = await fileOf(await train(compiled(twoHeads(), options), 2));
      ours.push({...file, weightData: [...new Uint8Array(file.weightData)]});
    }
    files = inNewProcess(resume, {args: [ours]});
  });

  for (const [i, name] of NAMES.entries()) {
    it(`resumes our ${name}, and we resume its`, async () => {
      const weightData = Uint8Array.from(files[i].weightData).buffer;
      const model = await tf.loadLayersModel(tf.io.fromMemory({...files[i], weightData}));
      assertNear(headsOf(model), expected(name, 4));
      assertNear(headsOf(await train(model, 2)), expected(name, 6));
    });
  }
});
