// Fine-tuning graph models.
import assert from 'node:assert/strict';
import {describe, it} from 'node:test';

import {temporaryFolder} from '../support/folder.mjs';
import {graphTopology} from '../support/graphs.mjs';
import {mends} from '../support/mended.mjs';
import {tf} from '../support/node-entry.mjs';

const {trainable} = tf;

/** The model is disposed after the test, which frees its variables' names. */
async function graph(t, constants, nodes) {
  const {data, specs} = await tf.io.encodeWeights(constants);
  const modelTopology = graphTopology(Object.keys(constants), nodes);
  const model = tf.loadGraphModelSync({modelTopology, weightSpecs: specs, weightData: data});
  t.after(() => model.dispose());
  return model;
}

const line = (t) =>
  graph(t, {w: tf.tensor([[1]]), b: tf.tensor([0])}, [
    ['p', 'MatMul', ['x', 'w']],
    ['y', 'BiasAdd', ['p', 'b']],
  ]);
const atTen = (model) => tf.tidy(() => model.predict(tf.tensor([[10]])).dataSync()[0]);
const missAtOne = (model) =>
  model
    .predict(tf.ones([1, 1]))
    .sub(5)
    .square()
    .sum();
const namesOf = (variables) => variables.map(({name}) => name);

describe('trainable', () => {
  it('trains, and saves the trained values for any backend', async (t) => {
    const model = await line(t);
    assert.equal(atTen(model), 10);
    // The gradient of (w + b - 5)² is -8 for both, so a step gives w = 3 and b = 2.
    tf.train.sgd(0.25).minimize(() => missAtOne(model), false, trainable(model));
    assert.equal(atTen(model), 32);

    const folder = temporaryFolder();
    await model.save(`file://${folder}`);
    await tf.setBackend('cpu');
    t.after(() => tf.setBackend('wasmgrad'));
    assert.equal(atTen(await tf.loadGraphModel(`file://${folder}/model.json`)), 32);
  });

  mends(
    'graph-trained-weights',
    'saves the weights as they are now',
    async () => {
      const model = await line({after() {}});
      for (const variable of trainable(model)) variable.assign(variable.add(1));
      const saved = await model.save(tf.io.withSaveHandler(async (artifacts) => artifacts));
      model.dispose();
      return atTen(tf.loadGraphModelSync(saved));
    },
    21,
  );

  it('saves a quantised weight in full precision', async () => {
    const model = tf.loadGraphModelSync({
      modelTopology: graphTopology(['q'], [['y', 'Mul', ['x', 'q']]]),
      weightSpecs: [
        {name: 'q', shape: [1], dtype: 'float32', quantization: {dtype: 'uint8', min: 0, scale: 1}},
      ],
      weightData: Uint8Array.of(3).buffer,
    });
    trainable(model)[0].assign(tf.tensor([-0.125]));
    const saved = await model.save(tf.io.withSaveHandler(async (artifacts) => artifacts));
    assert.equal(atTen(tf.loadGraphModelSync(saved)), -1.25);
  });

  const mixed = (t) => {
    const vectors = ['gain', 'shift', 'm', 'v', 'bn/moving_mean'].map((name) => [
      name,
      tf.ones([1]),
    ]);
    const constants = {
      ...Object.fromEntries(vectors),
      half: tf.scalar(0.5),
      axes: tf.zeros([1], 'int32'),
    };
    return graph(t, constants, [
      ['read', 'Identity', ['v']],
      ['y', 'FusedBatchNormV3', ['x', 'gain', 'shift', 'm', 'read']],
    ]);
  };

  it("leaves out scalars, integers and batch norm's statistics", async (t) => {
    assert.deepEqual(namesOf(trainable(await mixed(t))), ['gain', 'shift']);
  });

  it('lets a filter choose among the float constants', async (t) => {
    const model = await mixed(t);
    assert.deepEqual(
      namesOf(trainable(model, (name, _, byDefault) => byDefault && name !== 'gain')),
      ['shift'],
    );
    assert.deepEqual(
      namesOf(trainable(model, (name, weight) => weight.rank === 0 || name === 'axes')),
      ['half'],
    );
  });

  it('gives the same variables again, and others for a second copy', async (t) => {
    const [model, copy] = [await line(t), await line(t)];
    const [w] = tf.tidy(() => trainable(model));
    assert.equal(trainable(model)[0], w);
    assert.deepEqual(namesOf(trainable(copy)), ['w_1', 'b_1']);
    w.assign(tf.tensor([[2]]));
    assert.deepEqual([atTen(model), atTen(copy)], [20, 10]);
  });

  const heldSquare = (t) =>
    graph(t, {w: tf.tensor([2, -3])}, [
      ['held', 'StopGradient', ['w']],
      ['p', 'Mul', ['w', 'held']],
      ['y', 'Mul', ['p', 'x']],
    ]);

  it('honours StopGradient', async (t) => {
    const model = await heldSquare(t);
    const [w] = trainable(model);
    const {value, grads} = tf.variableGrads(() => model.predict(tf.ones([2])).sum(), [w]);
    assert.deepEqual([value.arraySync(), grads.w.arraySync()], [13, [2, -3]]);
    assert.deepEqual((await model.executeAsync(tf.ones([2]))).arraySync(), [4, 9]);
  });

  it('leaks nothing, and the model disposes the variables', async (t) => {
    const model = await heldSquare(t);
    const x = tf.ones([2]);
    const optimizer = tf.train.sgd(0.1);
    const {numTensors} = tf.memory();
    const variables = trainable(model);
    optimizer.minimize(() => model.predict(x).sum(), false, variables);
    model.predict(x).dispose();
    assert.equal(tf.memory().numTensors, numTensors);
    model.dispose();
    assert.ok(variables[0].isDisposed);
    assert.throws(() => trainable(model), /disposed/);
  });

  it('trains in a jitted step, which is replayed and honours StopGradient', async (t) => {
    const model = await heldSquare(t);
    const variables = trainable(model);
    const optimizer = tf.train.sgd(0.5);
    let runs = 0;
    const step = tf.jit(
      (x) => {
        runs++;
        optimizer.minimize(() => model.predict(x).sum(), false, variables);
      },
      {pure: true},
    );
    // The gradient is w, so each step halves it.
    for (let i = 0; i < 8; i++) step(tf.ones([2]));
    assert.deepEqual(variables[0].arraySync(), [2 / 256, -3 / 256]);
    assert.ok(runs <= 4, tf.jit.explain(step));
  });

  it('is seen by a jitted model that has already run, and by its saves', async (t) => {
    const model = tf.jit(await line(t));
    for (let i = 0; i < 5; i++) assert.equal(atTen(model), 10);
    const variables = trainable(model);
    tf.train.sgd(0.25).minimize(() => missAtOne(model), false, variables);
    for (let i = 0; i < 5; i++) assert.equal(atTen(model), 32);

    variables[0].assign(tf.tensor([[4]]));
    const runs = t.mock.method(model.executor, 'execute');
    assert.equal(atTen(model), 42);
    assert.equal(runs.mock.callCount(), 0, tf.jit.explain(model));
    const saved = await model.save(tf.io.withSaveHandler(async (artifacts) => artifacts));
    assert.equal(atTen(tf.loadGraphModelSync(saved)), 42);
  });

  it('refuses other arguments, and then has changed nothing', async (t) => {
    assert.throws(() => trainable(tf.sequential()), /loadGraphModel/);
    assert.throws(() => trainable(), /loadGraphModel/);
    const model = await line(t);
    assert.throws(() => trainable(model, /w/), /must be a function/);
    assert.throws(() => trainable(model, (name) => name === 'w' || assert.fail('no')), /no/);
    assert.equal(atTen(model), 10);
  });
});
