// AdamW and its schedules. The expected weights are PyTorch's, in double precision.
import assert from 'node:assert/strict';
import {describe, it} from 'node:test';

import {range} from '../support/arrays.mjs';
import {outcomeOfSource} from '../support/child.mjs';
import {tf} from '../support/node-entry.mjs';
import {pure, sample, seedWeights, WARM_UP, withoutJit} from '../support/replay.mjs';
import {withoutLeaks} from '../support/tensors.mjs';

const {adamw, jit, schedules} = tf;
const {cosine, warmup} = schedules;
const valuesOf = (...tensors) => tensors.flatMap((x) => [...x.dataSync()]);

function assertNear(actual, expected, tolerance = 2e-6) {
  assert.equal(actual.length, expected.length);
  actual.forEach((x, i) =>
    assert.ok(Math.abs(x - expected[i]) <= tolerance, `${actual}\n${expected}`),
  );
}

/** Twelve steps, of which two have a gradient norm above 1. */
function train(optionsFor, compile) {
  const [w, b] = [[1, -2, 3, 0.5, -0.25], [0.5]].map((values) => tf.variable(tf.tensor(values)));
  const optimizer = adamw(optionsFor(w));
  let runs = 0;
  const step = compile((x) => {
    runs++;
    optimizer.minimize(() => w.mul(x).add(b).sub(1).square().sum().mul(0.1), false, [w, b]);
  });
  for (const i of range(12)) step(tf.scalar((i % 4) / 2));
  assert.equal(optimizer.iterations, 12);
  return {runs, values: valuesOf(w, b)};
}

const DEFAULT = [0.99282051, -1.99167347, 2.99191957, 0.498618, -0.24143918, 0.50770703];
const TUNED = [0.40900838, -1.07232749, 1.82219643, 0.22542787, 0.19150056, 0.77772733];
const tuned = (w) => ({
  learningRate: warmup(cosine(0.1, 9), 3),
  weightDecay: 0.5,
  decays: (variable) => variable === w,
  clipNorm: 1,
  beta1: 0.8,
  beta2: 0.9,
  epsilon: 1e-3,
});

for (const [way, backend, compile, runs] of [
  ['on cpu', 'cpu', pure, 12],
  ['eagerly', 'wasmgrad', (f) => f, 12],
  ['deferred', 'wasmgrad', jit, 12],
  ['replayed', 'wasmgrad', pure, WARM_UP],
]) {
  it(`gives PyTorch's weights ${way}`, async () => {
    await tf.setBackend(backend);
    for (const [options, expected] of [
      [() => undefined, DEFAULT],
      [tuned, TUNED],
    ]) {
      const outcome = train(options, compile);
      assertNear(outcome.values, expected);
      assert.equal(outcome.runs, runs);
    }
  });
}

/** With a gradient of zero, a step only decays. */
const decayOnly = (optimizer, ...variables) =>
  optimizer.applyGradients(variables.map((x) => ({name: x.name, tensor: tf.zerosLike(x)})));

describe('a step', () => {
  it('decays the variables that a pattern or a list names', () => {
    const variables = ['a.weight', 'b.weight', 'b.bias'].map((name) =>
      tf.variable(tf.scalar(1), true, name),
    );
    for (const decays of [/weight$/g, ['b.weight'], []]) {
      decayOnly(adamw({learningRate: 1, weightDecay: 0.5, decays}), ...variables);
    }
    assert.deepEqual(valuesOf(...variables), [0.5, 0.25, 1]);
  });

  it('follows settings that change between replays', () => {
    const w = tf.variable(tf.scalar(1));
    const optimizer = adamw({learningRate: 0});
    const step = pure(() => decayOnly(optimizer, w));
    range(5).forEach(() => step());
    Object.assign(optimizer, {learningRate: (n) => n / 10, weightDecay: 0.5});
    step();
    assert.deepEqual(valuesOf(w), [0.75]);
    assert.throws(() => (optimizer.clipNorm = 1), TypeError);
  });

  it('is not taken if the schedule gives no rate', () => {
    for (const compile of [(f) => f, pure]) {
      const w = tf.variable(tf.scalar(1));
      const optimizer = adamw({learningRate: (n) => [1, 1, 1, 1][n], weightDecay: 0.5});
      const step = compile(() => decayOnly(optimizer, w));
      range(4).forEach(() => step());
      assert.throws(step, /learning rate at step 4 .* undefined/);
      assert.deepEqual([optimizer.iterations, ...valuesOf(w)], [4, 1 / 16]);
    }
  });

  it('updates in place, and leaks nothing', () =>
    withoutLeaks(() => {
      const w = tf.variable(tf.ones([2 ** 18]));
      const [optimizer, gradient] = [adamw({decays: /none/}), tf.ones(w.shape)];
      optimizer.applyGradients({[w.name]: gradient});
      tf.tidy(() => void w.assign(w.add(1)));
      tf.setMemoryLimit(tf.memory().heapBytesInUse + 2 ** 19);
      try {
        optimizer.applyGradients({[w.name]: gradient});
      } finally {
        tf.setMemoryLimit(Infinity);
      }
      assertNear(valuesOf(w.max()), [1.998], 1e-5);
      optimizer.dispose();
      w.dispose();
    }));
});

it('refuses bad options', () => {
  assert.throws(() => adamw(0.001), /object of options/);
  assert.throws(() => adamw({lr: 0.1}), /no option lr/);
  const bad = {
    learningRate: -1,
    weightDecay: NaN,
    decays: 'kernel',
    clipNorm: 0,
    beta2: 1,
    epsilon: '1',
  };
  for (const [name, value] of Object.entries(bad)) {
    assert.throws(() => adamw({[name]: value}), new RegExp(`adamw: ${name} must be`));
  }
  assert.throws(() => cosine(0.1), /schedules.cosine/);
  assert.throws(() => warmup(10, cosine(0.1, 5)), /schedules.warmup/);
});

it('the schedules follow their formulas', () => {
  assertNear(range(5).map(cosine(5, 3, 1)), [5, 4, 2, 1, 1]);
  assertNear(range(4).map(warmup(4, 2)), [0, 2, 4, 4]);
  assertNear(range(6).map(warmup(cosine(4, 2), 2)), [0, 2, 4, 2, 0, 0]);
  assertNear(range(2).map(warmup((n) => n + 1, 0)), [1, 2]);
});

describe('in a model', () => {
  const [x, y] = [sample([40, 3], 1), sample([40, 2], 2)];
  const fit = (model) => model.fit(x, y, {batchSize: 2, epochs: 2, shuffle: false, verbose: 0});
  const options = {learningRate: warmup(cosine(0.05, 80), 5), weightDecay: 0.5, clipNorm: 0.5};

  function modelWith(optionsFor) {
    const layer = tf.layers.dense({inputShape: [3], units: 2, name: 'my_Layer'});
    const model = seedWeights(tf.sequential({layers: [layer]}));
    model.compile({optimizer: adamw({...options, ...optionsFor(model)}), loss: 'meanSquaredError'});
    return model;
  }

  async function saved(model) {
    let artifacts;
    await model.save(
      tf.io.withSaveHandler((given) => (artifacts = given)),
      {includeOptimizer: true},
    );
    return {...artifacts, trainingConfig: JSON.parse(JSON.stringify(artifacts.trainingConfig))};
  }

  const byRank = () => ({decays: ({rank}) => rank > 1});

  it('is replayed by default', async () => {
    const [replayed, eager] = [modelWith(byRank), modelWith(byRank)];
    await fit(replayed);
    await withoutJit(() => fit(eager));
    assert.match(jit.explain(replayed), /AdamWUpdate/);
    assertNear(valuesOf(...replayed.getWeights()), valuesOf(...eager.getWeights()));
  });

  // The layer's name is in use by now, so tfjs adds a number to the names of its variables.
  for (const [form, optionsFor] of Object.entries({
    'a pattern': () => ({decays: /^MY_layer\/kernel$/i}),
    'a list': (model) => ({decays: [model.weights[0].name]}),
  })) {
    it(`trains on after a save and a load, with ${form}`, async () => {
      const [stopped, unbroken] = [modelWith(optionsFor), modelWith(byRank)];
      for (const model of [stopped, unbroken, unbroken]) await fit(model);
      const loaded = await tf.loadLayersModel(tf.io.fromMemory(await saved(stopped)));
      await fit(loaded);
      assert.equal(loaded.optimizer.iterations, 80);
      assertNear(valuesOf(...loaded.getWeights()), valuesOf(...unbroken.getWeights()));
    });
  }

  it("cannot be saved with a user's own function", async () => {
    for (const own of [{learningRate: () => 1}, {learningRate: warmup(() => 1, 3)}, byRank()]) {
      const message = new RegExp(
        `its ${Object.keys(own)} .*function of your own.*includeOptimizer`,
      );
      await assert.rejects(saved(modelWith(() => own)), message);
    }
  });

  it('is refused by tfjs alone, and the main entry says what to do', async () => {
    const {modelTopology, trainingConfig} = await saved(modelWith(() => ({})));
    const outcomes = await outcomeOfSource(`
      import * as tf from '@tensorflow/tfjs';
      const file = tf.io.fromMemory(${JSON.stringify({modelTopology, trainingConfig})});
      const load = () => tf.loadLayersModel(file).then((m) => m.optimizer.clipNorm, (e) => e.message);
      const alone = await load();
      const {adamw} = await import('tfjs-backend-wasmgrad');
      await tf.setBackend('cpu');
      const unregistered = await load();
      adamw();
      console.log('outcome ' + JSON.stringify([alone, unregistered, await load()]));`);
    assert.match(outcomes[0], /Unknown layer: AdamW from tfjs-backend-wasmgrad\/tfjs/);
    assert.match(outcomes[1], /Call adamw\(\) once before loading/);
    assert.equal(outcomes[2], 0.5);
  });
});
