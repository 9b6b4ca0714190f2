// Small models of each kind learn, and leak nothing.
import assert from 'node:assert/strict';
import {createRequire} from 'node:module';
import {describe, it} from 'node:test';

import {build, range} from '../support/arrays.mjs';
import '../support/backend.mjs';
import {Random} from '../support/random.mjs';
import {toTensor} from '../support/tensors.mjs';

const tf = createRequire(import.meta.url)('@tensorflow/tfjs');
const {layers} = tf;
const EXAMPLES = 32;
const SIDE = 8;
const TOKENS = 4;
const LENGTH = 6;

/** Seeded makers of layers and data. */
class Maker {
  constructor(seed) {
    this.random = new Random(seed);
  }

  layer(kind, config) {
    const weights = ['kernel', 'recurrent', 'depthwise', 'embeddings'].map((name) => [
      `${name}Initializer`,
      tf.initializers.glorotUniform({seed: this.random.int(1, 1e6)}),
    ]);
    return layers[kind]({...Object.fromEntries(weights), ...config});
  }

  /** Noisy images of one bar. The class says whether it lies or stands. */
  bars() {
    const positions = range(EXAMPLES).map(() => this.random.int(0, SIDE - 1));
    const pixel = (n, row, column) =>
      Number((n % 2 ? row : column) === positions[n]) + this.random.real(-0.05, 0.05);
    const classes = range(EXAMPLES).map((n) => n % 2);
    return {x: toTensor(build([EXAMPLES, SIDE, SIDE, 1], pixel)), y: oneHot(classes, 2)};
  }

  /** Random tokens. The class is the first one, so a model must carry it to the end. */
  sequences() {
    const tokens = this.random.ints([EXAMPLES, LENGTH], 0, TOKENS - 1);
    const classes = range(EXAMPLES).map((n) => tokens.get(n, 0));
    return {x: toTensor(tokens), y: oneHot(classes, TOKENS)};
  }
}

const oneHot = (classes, count) => tf.oneHot(classes, count, 1, 0, 'float32');
const classifier = (make, units) => make.layer('dense', {units, activation: 'softmax'});
const IMAGE = {inputShape: [SIDE, SIDE, 1]};

const recurrent = (kind) => (make) => ({
  ...make.sequences(),
  model: tf.sequential({
    layers: [
      make.layer('embedding', {inputDim: TOKENS, outputDim: 6, inputLength: LENGTH}),
      make.layer(kind, {units: 12}),
      classifier(make, TOKENS),
    ],
  }),
});

const MODELS = {
  'a CNN with batch normalisation': (make) => ({
    ...make.bars(),
    model: tf.sequential({
      layers: [
        make.layer('conv2d', {...IMAGE, filters: 6, kernelSize: 3, padding: 'same'}),
        layers.batchNormalization(),
        layers.reLU(),
        layers.maxPooling2d({poolSize: 2}),
        make.layer('depthwiseConv2d', {kernelSize: 2, activation: 'relu'}),
        layers.globalAveragePooling2d({}),
        classifier(make, 2),
      ],
    }),
  }),

  'a CNN with dilated convolutions': (make) => ({
    ...make.bars(),
    model: tf.sequential({
      layers: [
        make.layer('conv2d', {
          ...IMAGE,
          filters: 4,
          kernelSize: 2,
          dilationRate: 2,
          padding: 'same',
        }),
        make.layer('conv2d', {
          filters: 4,
          kernelSize: 2,
          dilationRate: [2, 3],
          activation: 'relu',
          padding: 'same',
        }),
        layers.globalMaxPooling2d({}),
        classifier(make, 2),
      ],
    }),
  }),

  'an autoencoder with a transposed convolution'(make) {
    const {x} = make.bars();
    const halving = {kernelSize: 3, strides: 2, padding: 'same'};
    const model = tf.sequential({
      layers: [
        make.layer('conv2d', {...IMAGE, ...halving, filters: 4, activation: 'tanh'}),
        make.layer('conv2dTranspose', {...halving, filters: 1}),
      ],
    });
    return {model, x, y: x, loss: 'meanSquaredError'};
  },

  'an embedding with an LSTM': recurrent('lstm'),
  'an embedding with a GRU': recurrent('gru'),

  'attention with layer normalisation'(make) {
    const width = 8;
    const tokens = tf.input({shape: [LENGTH]});
    const embedded = make.layer('embedding', {inputDim: TOKENS, outputDim: width}).apply(tokens);
    const [query, key, value] = range(3).map(() =>
      make.layer('dense', {units: width}).apply(embedded),
    );
    const weights = layers
      .softmax({axis: -1})
      .apply(layers.dot({axes: [2, 2]}).apply([query, key]));
    const mixed = layers.dot({axes: [2, 1]}).apply([weights, value]);
    const normalised = layers.layerNormalization().apply(layers.add().apply([embedded, mixed]));
    const outputs = classifier(make, TOKENS).apply(layers.flatten().apply(normalised));
    return {...make.sequences(), model: tf.model({inputs: tokens, outputs})};
  },
};

// The allocator may give a new buffer up to this much more than it gave the one that it replaces.
const ALLOCATOR_SLACK = 16;

/** Runs training steps, which replace every weight but must add nothing. */
async function withoutGrowth(steps) {
  const counts = () => [tf.memory().numTensors, tf.memory().numBytes, tf.backend().numDataIds()];
  const [before, bytes] = [counts(), tf.memory().heapBytesInUse];
  const result = await steps();
  assert.deepEqual(counts(), before, 'tensors leaked');
  const growth = tf.memory().heapBytesInUse - bytes;
  assert.ok(growth <= ALLOCATOR_SLACK * tf.backend().numDataIds(), `${growth} bytes leaked`);
  return result;
}

/** Runs `action` in a scope that, unlike tf.tidy, may be asynchronous. */
async function scoped(action) {
  tf.engine().startScope();
  try {
    await action();
  } finally {
    tf.engine().endScope();
    tf.disposeVariables();
  }
}

/** The loss at each step. The first 20 make the optimizer's state and the program, and no other adds. */
async function train({model, x, y, loss = 'categoricalCrossentropy'}) {
  model.compile({optimizer: tf.train.adam(0.03), loss});
  const fit = async (epochs) =>
    (await model.fit(x, y, {epochs, batchSize: EXAMPLES, shuffle: false, verbose: 0})).history.loss;
  return [...(await fit(20)), ...(await withoutGrowth(() => fit(41)))];
}

for (const [name, makeTask] of Object.entries(MODELS)) {
  describe(name, () => {
    it('learns, and predicts the same on the cpu backend after saving', () =>
      scoped(async () => {
        const task = makeTask(new Maker(name));
        const losses = await train(task);
        assert.ok(
          losses.at(-1) < losses[0] / 10,
          `the loss went from ${losses[0]} to ${losses.at(-1)}`,
        );

        const here = await task.model.predict(task.x).data();
        let artifacts;
        await task.model.save(tf.io.withSaveHandler(async (saved) => void (artifacts = saved)));
        await tf.setBackend('cpu');
        try {
          const loaded = await tf.loadLayersModel(tf.io.fromMemory(artifacts));
          tf.test_util.expectArraysClose(await loaded.predict(task.x).data(), here, 1e-4);
        } finally {
          await tf.setBackend('wasmgrad');
        }
      }));
  });
}

it('a critic with a gradient penalty learns the distance between two distributions', () =>
  scoped(async () => {
    // The fakes are the real images moved by a vector of this length. A critic f whose slope is g
    // everywhere scores mean(f(real) - f(fake)) = g * distance at best, so the loss
    // -g * distance + weight * (g - 1)² is least at g = 1 + distance / (2 * weight).
    const [distance, weight] = [2, 10];
    const bestSlope = 1 + distance / (2 * weight);
    const make = new Maker('critic');
    const real = make.bars().x;
    const fake = real.sub(distance / SIDE);
    const share = toTensor(make.random.floats([EXAMPLES, 1, 1, 1], 0, 1));
    const between = fake.add(real.sub(fake).mul(share));
    const critic = tf.sequential({
      layers: [
        make.layer('conv2d', {
          ...IMAGE,
          filters: 4,
          kernelSize: 3,
          padding: 'same',
          activation: 'softplus',
        }),
        layers.averagePooling2d({poolSize: 2}),
        layers.flatten(),
        make.layer('dense', {units: 1}),
      ],
    });
    const gap = () => critic.apply(real).sub(critic.apply(fake)).mean();
    const slopes = () =>
      tf
        .grad((x) => critic.apply(x))(between)
        .square()
        .sum([1, 2, 3])
        .sqrt();
    const loss = () => slopes().sub(1).square().mean().mul(weight).sub(gap());

    const optimizer = tf.train.adam(0.02);
    optimizer.minimize(loss);
    await withoutGrowth(() => range(200).forEach(() => optimizer.minimize(loss)));
    tf.test_util.expectArraysClose(slopes().mean().dataSync(), [bestSlope], 0.03);
    tf.test_util.expectArraysClose(gap().dataSync(), [bestSlope * distance], 0.1);
  }));
