// Saving and loading layers models, as docs/saved-models.md describes it.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import {it} from 'node:test';

import stock from '@tensorflow/tfjs';

import {floats, range} from '../support/arrays.mjs';
import {growthOf, mends} from '../support/mended.mjs';
import {tf} from '../support/node-entry.mjs';
import {fileOf, modelOf, predictionOf} from '../support/random-models.mjs';
import {assertClose} from '../support/tensors.mjs';

const {layers} = tf;
const net = (...list) => tf.sequential({layers: list});
const dense = (options) => layers.dense({units: 1, inputShape: [1], useBias: false, ...options});
const times = (factor, options) => dense({weights: [tf.tensor([[factor]])], ...options});
const reload = async (model) => modelOf(tf, await fileOf(tf, model));
const load = (modelTopology, library = tf) =>
  library.loadLayersModel(tf.io.fromMemory({modelTopology}));
const topologyOf = (model) => JSON.parse(model.toJSON());
const isGuarded = (model) => /^Needs /.test(topologyOf(model).config.layers[0].class_name);

const STORED = new URL('../stored/', import.meta.url);
for (const name of fs.readdirSync(STORED).filter((file) => file.endsWith('.json'))) {
  it(`${name} predicts what it did when it was saved`, async () => {
    const {file, prediction} = JSON.parse(fs.readFileSync(new URL(name, STORED), 'utf8'));
    // The two entries tell the origin of a file in different ways.
    for (const library of [tf, stock]) {
      const model = await modelOf(library, file);
      for (const each of [model, await reload(model)]) {
        assertClose(floats(predictionOf(tf, each)), floats(prediction), 1e-5, name);
      }
    }
  });
}

for (const patch of ['saved-config', 'loaded-model']) {
  mends(
    patch,
    'a frozen model loads frozen, and can be unfrozen',
    async () => {
      const base = net(dense());
      base.trainable = false;
      const [loaded] = (await reload(net(base, dense()))).layers;
      const frozen = [loaded.trainable, loaded.trainableWeights.length];
      loaded.trainable = true;
      return [...frozen, loaded.trainableWeights.length];
    },
    [false, 0, 1],
  );
}

it('a frozen wrapper or cell loads frozen, and can be unfrozen', async () => {
  const inputShape = [2, 1];
  const parts = [
    [layers.lstm({inputShape, units: 1}), (layer) => layer.cell],
    [layers.rnn({inputShape, cell: [layers.gruCell({units: 1})]}), (layer) => layer.cell],
    [layers.bidirectional({inputShape, layer: layers.gru({units: 1})}), (layer) => layer],
    [layers.timeDistributed({inputShape, layer: net(dense())}), (layer) => layer.layer],
  ];
  for (const [layer, partOf] of parts) {
    const model = net(layer);
    partOf(layer).trainable = false;
    const loaded = await reload(model);
    assert.equal(loaded.trainableWeights.length, 0, layer.name);
    partOf(loaded.layers[0]).trainable = true;
    assert.equal((await reload(loaded)).trainableWeights.length, model.weights.length, layer.name);
  }
});

class Holder extends layers.Layer {
  static className = 'My_Holder';

  constructor(config) {
    super(config);
    this.setting = config.setting;
  }

  getConfig() {
    return {...super.getConfig(), setting: this.setting};
  }
}
class PlainHolder extends Holder {
  static className = 'PlainHolder';
}
[Holder, PlainHolder].forEach((type) => tf.serialization.registerClass(type));

const SETTINGS = [
  ['New York', 'USA', '_pad', 'snake_case', 'Éa'],
  {max_len: 1, URL: {name: ['A']}, x1Y: 2},
  JSON.parse('{"__proto__": 1}'),
];
for (const setting of SETTINGS) {
  mends(
    'saved-file',
    `a config keeps ${JSON.stringify(setting)}`,
    async () => {
      const layer = new PlainHolder({setting});
      const model = await reload(net(layers.timeDistributed({layer, inputShape: [1, 1]})));
      return model.layers[0].layer.setting;
    },
    setting,
  );
}

mends(
  'saved-file',
  'the name of a class keeps its underscore',
  async () => (await reload(net(new Holder({inputShape: [1]})))).layers[0] instanceof Holder,
  true,
);

it('a subclass of a model is saved and loaded like its base', async () => {
  class Mine extends tf.Sequential {
    static className = 'Mine';
  }
  tf.serialization.registerClass(Mine);
  const loaded = await reload(
    new Mine({layers: [new PlainHolder({inputShape: [1], setting: 'A'})]}),
  );
  assert.deepEqual([loaded instanceof Mine, loaded.layers[0].setting], [true, 'A']);
});

const NON_NEGATIVE = {kernelConstraint: 'nonNeg'};
const violating = () => {
  const model = net(dense(NON_NEGATIVE));
  model.weights[0].read().assign(tf.tensor([[-3]]));
  return model;
};
mends(
  'loaded-weights',
  'no constraint',
  async () => (await reload(violating())).getWeights()[0],
  [-3],
);
mends('set-weights', 'no constraint', () => net(times(-3, NON_NEGATIVE)).getWeights()[0], [-3]);

const NAMED_ALIKE = {
  'layers of one name': () => [times(2, {name: 'alike'}), times(3, {name: 'alike'})],
  'one layer': () => Array(2).fill(times(Math.sqrt(6))),
};
for (const [title, make] of Object.entries(NAMED_ALIKE)) {
  mends(
    'saved-weights',
    `two nested models have ${title}`,
    async () => {
      const [x, ...inner] = range(3).map(() => tf.input({shape: [1]}));
      const [a, b] = make().map((layer, i) =>
        tf.model({inputs: inner[i], outputs: layer.apply(inner[i])}),
      );
      const model = tf.model({inputs: x, outputs: b.apply(a.apply(x))});
      return (await reload(model)).predict(tf.ones([1, 1]));
    },
    [6],
  );
}

mends(
  'saved-file',
  'a layer was built before it was wrapped',
  async () => {
    const layer = times(2);
    layer.apply(tf.ones([1, 1]));
    const model = await reload(net(layers.timeDistributed({layer, inputShape: [1, 1]})));
    return model.predict(tf.ones([1, 1, 1]));
  },
  [2],
);

it('a deep model with a mask in every branch is saved at once', () => {
  const inputs = tf.input({shape: [2, 1]});
  let x = layers.masking().apply(inputs);
  for (const i of range(100)) x = layers[i % 2 ? 'add' : 'concatenate']().apply([x, x]);
  assert.equal(topologyOf(tf.model({inputs, outputs: x})).config.wasmgrad_format, 1);
});

it('a save and a load leak nothing', async () => {
  const model = violating();
  assert.equal(await growthOf(async () => (await reload(model)).dispose()), 0);
});

mends(
  'saved-axis',
  'is positive',
  () => {
    const [x, layer] = [tf.input({shape: [2, 2]}), layers.concatenate({axis: -2})];
    layer.apply([x, x]);
    return layer.getConfig().axis;
  },
  1,
);

it('tfjs is made to refuse only the files that it would misread', () => {
  const embedding = () => layers.embedding({inputDim: 2, outputDim: 2, maskZero: true});
  const lstm = (options) => layers.lstm({units: 1, ...options});
  const called = (kwargs) => {
    const x = tf.input({shape: [1]});
    return tf.model({inputs: x, outputs: layers.dropout({rate: 0.5}).apply(x, kwargs)});
  };
  const image = (type, options) => net(layers[type]({inputShape: [5, 5, 1], ...options}));
  const sequence = (type, options) => net(layers[type]({inputShape: [4, 4], ...options}));
  const misread = [
    net(embedding(), layers.globalAveragePooling1d()),
    net(embedding(), layers.conv1d({filters: 1, kernelSize: 1}), lstm()),
    net(embedding(), lstm({zeroOutputForMask: true})),
    net(new PlainHolder({inputShape: [1], setting: 'A'})),
    called({training: true}),
    violating(),
    image('depthwiseConv2d', {kernelSize: 2, dilationRate: 2}),
    image('conv2dTranspose', {filters: 1, kernelSize: 2, dilationRate: 2}),
    image('conv2dTranspose', {filters: 1, kernelSize: 2, strides: 2, outputPadding: 1}),
    image('globalMaxPooling2d', {keepdims: true}),
    image('reLU', {threshold: 1}),
    image('resizing', {height: 2, width: 2}),
    image('centerCrop', {height: 2, width: 2}),
    image('upSampling2d', {interpolation: 'bilinear', halfPixelCenters: true}),
    sequence('conv1d', {filters: 1, kernelSize: 1, dataFormat: 'channelsFirst'}),
    sequence('maxPooling1d', {dataFormat: 'channelsFirst'}),
  ];
  const understood = [
    net(
      embedding(),
      lstm({returnSequences: true}),
      layers.dropout({rate: 0.5}),
      lstm(),
      dense({inputShape: undefined}),
    ),
    net(embedding(), layers.bidirectional({layer: lstm()})),
    net(embedding(), layers.conv1d({filters: 1, kernelSize: 1}), layers.globalAveragePooling1d()),
    net(new PlainHolder({inputShape: [1], setting: 'camelCase'})),
    called({training: false}),
    net(times(3, NON_NEGATIVE)),
    image('depthwiseConv2d', {kernelSize: 2}),
    image('upSampling2d', {interpolation: 'bilinear'}),
  ];
  misread.forEach((model, i) => assert.ok(isGuarded(model), `misread[${i}]`));
  understood.forEach((model, i) => assert.ok(!isGuarded(model), `understood[${i}]`));
});

it('a part of a migrated model computes what it did in the whole', async () => {
  const {file} = JSON.parse(fs.readFileSync(new URL('masked-average.json', STORED), 'utf8'));
  const model = await modelOf(tf, file);
  const [embedding, pooling] = model.layers;
  const part = tf.model({inputs: model.inputs, outputs: pooling.output});
  const tokens = tf.tensor([[1, 0, 0]]);
  const expected = embedding.apply(tokens).mean(1).arraySync();
  for (const each of [part, await reload(part)]) {
    assert.deepEqual(each.predict(tokens).arraySync(), expected);
  }
});

it('a migrated model trains on the outputs that it predicts', async () => {
  const {file} = JSON.parse(fs.readFileSync(new URL('stale-mask.json', STORED), 'utf8'));
  const model = await modelOf(tf, file);
  model.compile({optimizer: tf.train.sgd(0.1), loss: 'meanSquaredError'});
  const [x, y] = [tf.tensor([[1, 0, 0]]), tf.ones([1, 2])];
  const errorNow = () => model.predict(x).sub(y).square().mean().dataSync()[0];
  const errors = [];
  while (errors.length < 3) {
    errors.push(errorNow());
    assert.ok(Math.abs((await model.trainOnBatch(x, y)) - errors.at(-1)) < 1e-6);
  }
  assert.ok(errors[2] < errors[0]);
});

it('a later version of the format is refused', async () => {
  const topology = topologyOf(net(dense()));
  assert.equal(topology.config.wasmgrad_format, 1);
  topology.config.wasmgrad_format = 2;
  await assert.rejects(load(topology), /version 2 of .* format.*Upgrade/);
});

/** A Sequential of an input and some layers, each as [class, config]. */
const kerasFile = (keras_version, input, ...list) => ({
  keras_version,
  model_config: {
    class_name: 'Sequential',
    config: {
      name: 'net',
      layers: [['InputLayer', {name: 'x', dtype: 'float32', ...input}], ...list].map(
        ([class_name, config]) => ({class_name, config}),
      ),
    },
  },
});
const SHAPE = [null, 1, 2, 1];
const UPSAMPLING = {name: 'up', size: [1, 2], interpolation: 'bilinear'};
const upsampled = async (file, library) =>
  (await load(file, library)).predict(tf.tensor([0, 4], [1, 1, 2, 1]));
const HALF_PIXEL = [0, 1, 3, 4];

mends(
  'loaded-model',
  'a file of Keras 3 has a batch_shape',
  () => upsampled(kerasFile('3.1.0', {batch_shape: SHAPE}, ['UpSampling2D', UPSAMPLING]), stock),
  HALF_PIXEL,
);

mends(
  'loaded-model',
  'a file of Keras 3 has another hard sigmoid',
  async () => {
    const layer = ['Activation', {name: 'gate', activation: 'hard_sigmoid'}];
    const model = await load(kerasFile('3.1.0', {batch_shape: [null, 3]}, layer), stock);
    return (await reload(model)).predict(tf.tensor([[-4, 1.5, 4]]));
  },
  [0, 0.75, 1],
);

mends(
  'loaded-model',
  'the main entry knows a file of Keras 2 by its dtypes',
  () => {
    const layer = ['UpSampling2D', {...UPSAMPLING, dtype: 'float32'}];
    return upsampled(kerasFile('2.3.0', {batch_input_shape: SHAPE}, layer), stock);
  },
  HALF_PIXEL,
);

it('the entry /tfjs knows any file by its keras_version', async () => {
  const expected = {'2.2.4': HALF_PIXEL, 'tfjs-layers 4.22.0': [0, 2, 4, 4]};
  for (const [version, values] of Object.entries(expected)) {
    const file = kerasFile(version, {batch_input_shape: SHAPE}, ['UpSampling2D', UPSAMPLING]);
    assert.deepEqual(Array.from((await upsampled(file)).dataSync()), values);
  }
});

it('a file of Keras with an option that we would misread is refused', async () => {
  const cell = {class_name: 'StackedRNNCells', config: {cells: []}};
  const refused = [
    [['LSTM', {units: 1, time_major: true}], /time_major/],
    [['RNN', {cell, return_state: true}], /states of stacked cells/],
  ];
  for (const [layer, message] of refused) {
    await assert.rejects(load(kerasFile('2.15.0', {batch_input_shape: [1, 1, 1]}, layer)), message);
  }
});

it("tfjs's own loader refuses Keras 3's form of a graph by name", async () => {
  const file = kerasFile('3.1.0', {batch_shape: SHAPE}, ['UpSampling2D', UPSAMPLING]);
  file.model_config.config.layers[1].inbound_nodes = [{args: [], kwargs: {}}];
  await assert.rejects(load(file, stock), /Keras 3's form of a graph.*kerasFile/);
});

/** The first call of its shared layer reads a deeper tensor than the second. */
function sharing() {
  const [a, b] = [tf.input({shape: [1]}), tf.input({shape: [1]})];
  const shared = times(2);
  const first = shared.apply(times(3).apply(a));
  const second = times(5).apply(shared.apply(b));
  return tf.model({inputs: [a, b], outputs: layers.concatenate().apply([second, first])});
}

it("a shared layer's calls keep their places", async () => {
  const loaded = await reload(sharing());
  assert.deepEqual(loaded.predict([tf.ones([1, 1]), tf.ones([1, 1])]).arraySync(), [[10, 6]]);
});

it('a damaged graph is refused, with its fault', async () => {
  const last = (config) => config.layers.at(-1);
  const damages = [
    [(config) => (last(config).inbound_nodes[0][0][0] = 'nobody'), /inputs of the layer concat/],
    [(config) => (last(config).inbound_nodes[0][0][1] = 7), /inputs of the layer concat/],
    [(config) => (last(config).inbound_nodes[0][0] = [last(config).name, 0, 0]), /inputs of/],
    [(config) => (last(config).inbound_nodes = [[]]), /inputs of the layer concat/],
    [(config) => config.layers.shift(), /inputs of the layer/],
    [(config) => (last(config).name = config.layers[0].name), /two layers have one name/],
    [(config) => (config.output_layers[0][0] = 'nobody'), /an output of the model/],
    [(config) => delete config.layers, /damaged/],
    [(config) => delete config.input_layers, /damaged/],
    [(config) => delete last(config).config, /damaged/],
    [(config) => (config.layers[0] = null), /damaged/],
    [(config) => (last(config).verbatim = {name: '{'}), /damaged/],
  ];
  for (const [damage, message] of damages) {
    const topology = topologyOf(sharing());
    damage(topology.config);
    await assert.rejects(load(topology), message);
  }
});
