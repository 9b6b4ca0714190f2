// tfjs's own layers and losses reach the fused kernels. oracle.test.mjs checks what they compute.
import assert from 'node:assert/strict';
import {describe, it} from 'node:test';

import {array, permute} from '../support/arrays.mjs';
import {itNeeds} from '../support/mended.mjs';
import {tf} from '../support/node-entry.mjs';
import {norm, normGradients} from '../support/norms.mjs';
import {Random} from '../support/random.mjs';
import {assertAllClose} from '../support/replay.mjs';
import {toArray, toTensor} from '../support/tensors.mjs';

const {layers} = tf;
const random = new Random('fused layers');
const noise = (shape, ...bounds) => toTensor(random.floats(shape, ...bounds));

const kernelsOf = async (action) => (await tf.profile(action)).kernelNames;
const gradientOf = (layer, x) => tf.grad((at) => layer.apply(at, {training: true}))(x);

async function assertRuns(action, wanted, unwanted) {
  const kernels = await kernelsOf(action);
  for (const name of wanted) assert.ok(kernels.includes(name), `no ${name} in ${kernels}`);
  for (const name of unwanted) assert.ok(!kernels.includes(name), `${name} in ${kernels}`);
}

for (const [patch, kernel, make] of [
  ['batch-normalization', 'BatchNormTraining', () => layers.batchNormalization()],
  ['batch-normalization', 'BatchNormTraining', () => layers.batchNormalization({axis: 1})],
  ['layer-normalization', 'LayerNorm', () => layers.layerNormalization()],
  ['layer-normalization', 'LayerNorm', () => layers.layerNormalization({axis: [1, 2]})],
  ['fused-gelu', 'Gelu', () => layers.dense({units: 2, activation: 'gelu'})],
  ['fused-gelu', 'GeluTanh', () => layers.activation({activation: 'gelu_new'})],
  ['relu-options', 'Relu6', () => layers.reLU({maxValue: 6})],
]) {
  itNeeds(patch, `${String(make).slice(6)} runs ${kernel} and its gradient kernel`, () =>
    assertRuns(() => gradientOf(make(), noise([2, 3, 4, 5])), [kernel, `${kernel}Grad`], ['Mean']),
  );
}

for (const [loss, kernel, labels] of [
  ['categoricalCrossentropy', 'CrossEntropy', () => noise([4, 3], 0, 1)],
  ['sparseCategoricalCrossentropy', 'SparseCrossEntropy', () => tf.tensor([0, 2, 1, 1])],
  [tf.losses.softmaxCrossEntropy, 'CrossEntropy', () => noise([4, 3], 0, 1)],
]) {
  it(`${loss.name ?? loss} runs ${kernel} and its gradient kernel`, () => {
    const model = tf.sequential({
      layers: [layers.dense({inputShape: [2], units: 3, activation: 'softmax'})],
    });
    model.compile({optimizer: 'sgd', loss});
    const step = () => model.trainOnBatch(noise([4, 2]), labels());
    return assertRuns(step, [kernel, `${kernel}Grad`], ['LogSoftmax', 'OneHot']);
  });
}

for (const backend of ['wasmgrad', 'cpu']) {
  it(`the norm layers are right on ${backend}, along any axes and at a large mean`, async (t) => {
    await tf.setBackend(backend);
    t.after(() => tf.setBackend('wasmgrad'));
    const shape = [4, 6, 30, 10];
    const [x, dy] = [random.floats(shape, 5000, 5002), random.floats(shape)];
    for (const [kernel, layer, order, length] of [
      ['BatchNormTraining', layers.batchNormalization(), [0, 1, 2, 3], 10],
      ['BatchNormTraining', layers.batchNormalization({axis: 1}), [0, 2, 3, 1], 6],
      ['LayerNorm', layers.layerNormalization({axis: [3, 1]}), [0, 2, 1, 3], 60],
    ]) {
      layer.apply(toTensor(x));
      const [scale, offset] = [random.floats([length]), random.floats([length])];
      [scale, offset].forEach((values, i) => {
        layer.weights[i].write(toTensor(values.reshape(layer.weights[i].shape)));
      });
      const rowsOf = (y) => array([x.size / length, length], permute(y, order).data);
      const [inputs, attrs] = [{x: rowsOf(x), dy: rowsOf(dy), scale, offset}, {epsilon: 1e-3}];
      const f = (at) => layer.apply(at, {training: true});
      const {value, grad} = tf.valueAndGrad(f)(toTensor(x), toTensor(dy));
      assertAllClose(
        [value, grad].map(toArray).map(rowsOf),
        [norm(kernel, inputs, attrs)[0], normGradients(kernel, inputs, attrs)[0]],
        kernel,
        1e-5,
      );
    }
  });
}

describe('a batch norm in training, before a rectifier', () => {
  const x = noise([16, 5, 3]);
  const RECTIFIER_KERNELS = ['Relu', 'Relu6', 'ReluGrad', 'Relu6Grad'];
  const batchNorm = (options) =>
    layers.batchNormalization({
      gammaInitializer: tf.initializers.constant({value: 5}),
      ...options,
    });

  /** The graph must give the value and the gradient of its layers, called one by one. */
  async function isAbsorbed(first, second, join = (_, y) => y) {
    const inputs = tf.input({shape: [5, 3]});
    const run = (at, kwargs) => {
      const normalized = first.apply(at, kwargs);
      return join(normalized, second.apply(normalized));
    };
    const model = tf.model({inputs, outputs: run(inputs)});
    const outcome = (f) => {
      const squares = (at) => tf.square(tf.concat([f(at, {training: true})].flat()));
      return Object.values(tf.valueAndGrad(squares)(x)).map(toArray);
    };
    let actual;
    const kernels = await kernelsOf(() => (actual = outcome((...args) => model.apply(...args))));
    assertAllClose(actual, outcome(run), 'the graph', 1e-5);
    return !kernels.some((name) => RECTIFIER_KERNELS.includes(name));
  }

  for (const make of [
    () => layers.reLU(),
    () => layers.reLU({maxValue: 6}),
    () => layers.activation({activation: 'relu'}),
    () => layers.activation({activation: 'relu6'}),
  ]) {
    itNeeds('batch-normalization', `absorbs ${String(make).slice(6)}`, async () =>
      assert.ok(await isAbsorbed(batchNorm(), make())),
    );
  }

  it('still rectifies when it is frozen', () =>
    isAbsorbed(batchNorm({trainable: false}), layers.reLU({maxValue: 6})));

  it('leaves other activations to their layers', async () => {
    for (const options of [{maxValue: 2}, {negativeSlope: 0.5}, {threshold: 1}]) {
      await isAbsorbed(batchNorm(), layers.reLU(options));
    }
    await isAbsorbed(batchNorm(), layers.activation({activation: 'tanh'}));
  });

  it('keeps its own output if anything else reads that', async () => {
    for (const join of [(h, y) => layers.add().apply([h, y]), (h, y) => [h, y]]) {
      assert.ok(!(await isAbsorbed(batchNorm(), layers.reLU(), join)));
    }
  });

  it("runs both layers if either has a hook, a method or a penalty of the user's", async () => {
    const changes = [
      (layer) => layer.setCallHook(() => {}),
      (layer) => (layer.activityRegularizer = tf.regularizers.l2()),
      (layer) => (layer.call = layer.call.bind(layer)),
    ];
    for (const change of changes) {
      for (const changed of [0, 1]) {
        const pair = [batchNorm(), layers.activation({activation: 'relu'})];
        change(pair[changed]);
        assert.ok(!(await isAbsorbed(...pair)), `${change}`);
      }
    }
  });

  it('leaves a ReLU to a gradient that the user has registered', async (t) => {
    const stock = tf.getGradient('Relu');
    t.mock.method(console, 'warn', () => {});
    t.after(() => tf.registerGradient(stock));
    let calls = 0;
    tf.registerGradient({kernelName: 'Relu', gradFunc: (dy) => (calls++, {x: () => dy.clone()})});
    assert.ok(!(await isAbsorbed(batchNorm(), layers.reLU({maxValue: 6}))));
    assert.equal(calls, 2);
  });
});
