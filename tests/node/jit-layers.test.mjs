// Every layer of tf.layers is replayed in fit and in predict, with no call of jit and no warning, and
// gives the results of its JavaScript.
import assert from 'node:assert/strict';
import {createRequire} from 'node:module';
import {it} from 'node:test';

import {range} from '../support/arrays.mjs';
import {wasmgrad} from '../support/backend.mjs';
import {
  assertAllClose,
  pure,
  sample,
  seedWeights,
  WARM_UP,
  watchWarnings,
  withoutJit,
} from '../support/replay.mjs';
import {toArray} from '../support/tensors.mjs';

const tf = createRequire(import.meta.url)('@tensorflow/tfjs');
const {layers} = tf;
const {jit, random} = wasmgrad;
const [FLAT, SEQUENCE, IMAGE, VOLUME] = [[4], [4, 2], [4, 4, 2], [3, 4, 4, 2]];
const WINDOW = {filters: 2, kernelSize: 2, poolSize: 2};
const CELL = {units: 3, dropout: 0.2, recurrentDropout: 0.2};

/** Each row has names, the shape of an input, a config or a function that makes one, and traits. */
const ROWS = [
  ['dense', FLAT, {units: 3, activation: 'gelu'}],
  ['activation', FLAT, {activation: 'swish'}],
  ['elu reLU leakyReLU prelu softmax thresholdedReLU layerNormalization', FLAT, {}],
  ['dropout alphaDropout gaussianDropout gaussianNoise', FLAT, {rate: 0.3, stddev: 0.5}],
  ['repeatVector', FLAT, {n: 2}],
  ['reshape', FLAT, {targetShape: [2, 2]}],
  ['rescaling', FLAT, {scale: 2, offset: 1}],
  ['add average concatenate maximum minimum multiply dot', FLAT, {axes: 1}, {inputs: 2}],
  ['embedding', FLAT, {inputDim: 3, outputDim: 2}, {isInteger: true}],
  ['categoryEncoding', FLAT, {numTokens: 3, outputMode: 'count'}, {isInteger: true}],
  ['flatten masking', SEQUENCE, {}],
  ['permute', SEQUENCE, {dims: [2, 1]}],
  ['spatialDropout1d', SEQUENCE, {rate: 0.3}],
  ['conv1d averagePooling1d avgPool1d avgPooling1d maxPooling1d maxPool1d', SEQUENCE, WINDOW],
  ['globalAveragePooling1d globalMaxPooling1d globalMaxPool1d', SEQUENCE, {}],
  ['simpleRNN gru lstm', SEQUENCE, CELL],
  ['simpleRNNCell gruCell lstmCell', SEQUENCE, CELL, {inside: 'rnn'}],
  [
    'stackedRNNCells',
    SEQUENCE,
    () => ({cells: [layers.gruCell(CELL), layers.lstmCell(CELL)]}),
    {inside: 'rnn'},
  ],
  ['rnn', SEQUENCE, () => ({cell: layers.gruCell({units: 2}), returnSequences: true})],
  ['bidirectional', SEQUENCE, () => ({layer: layers.lstm(CELL)})],
  ['timeDistributed', SEQUENCE, () => ({layer: layers.dense({units: 2})})],
  ['conv2d conv2dTranspose separableConv2d', IMAGE, WINDOW],
  ['depthwiseConv2d', IMAGE, {kernelSize: 2}],
  ['averagePooling2d avgPool2d avgPooling2d maxPooling2d maxPool2d', IMAGE, WINDOW],
  ['globalAveragePooling2d globalMaxPooling2d globalMaxPool2d', IMAGE, {}],
  ['batchNormalization upSampling2d zeroPadding2d', IMAGE, {}],
  ['cropping2D', IMAGE, {cropping: 1}],
  ['centerCrop resizing', IMAGE, {height: 2, width: 3}],
  ['conv3d conv3dTranspose', VOLUME, WINDOW],
  ['averagePooling3d avgPool3d avgPooling3d maxPooling3d', VOLUME, WINDOW],
  ['convLstm2d', VOLUME, {...WINDOW, dropout: 0.2, recurrentDropout: 0.2}],
  ['convLstm2dCell', VOLUME, WINDOW, {inside: 'convLstm2d'}],
];

function modelOf(name, shape, config, {inputs: count = 1, isInteger, inside}) {
  const inputs = range(count).map(() => tf.input({shape}));
  // A weight before the layer makes its gradient run.
  const fed = inputs.map((x) => (isInteger ? x : layers.dense({units: shape.at(-1)}).apply(x)));
  const made = layers[name](typeof config === 'function' ? config() : {...config});
  const layer = inside ? layers[inside]({...config, cell: made}) : made;
  const y = layer.apply(count > 1 ? fed : fed[0]);
  const flat = y.shape.length > 2 ? layers.flatten().apply(y) : y;
  const model = tf.model({inputs, outputs: layers.dense({units: 1}).apply(flat)});
  model.compile({optimizer: tf.train.sgd(1e-3), loss: 'meanSquaredError'});
  return seedWeights(model);
}

async function outcomeOf(model, shape, {inputs = 1, isInteger}) {
  // With this many batches to come, a model is recorded at once.
  const count = 2 * 32;
  const drawn = range(inputs).map((i) => sample([count, ...shape], i));
  const x = isInteger ? drawn[0].add(1).mul(1.5).floor() : drawn;
  random.seed(1);
  await model.fit(x, sample([count, 1], 'y'), {batchSize: 2, shuffle: false, verbose: 0});
  return [model.predict(x, {batchSize: 2}), ...model.getWeights()].map(toArray);
}

for (const [names, shape, config, traits = {}] of ROWS) {
  for (const name of names.split(' ')) {
    it(name, async (t) => {
      const warnings = watchWarnings(t);
      const [eager, model] = range(2).map(() => modelOf(name, shape, config, traits));
      // With the flag off, the noise layers still draw from our generator.
      const expected = await withoutJit(() => outcomeOf(eager, shape, traits));
      assertAllClose(await outcomeOf(model, shape, traits), expected, name);
      assert.deepEqual(warnings(), []);
      assert.equal(jit.explain(model).match(/^return/gm)?.length, 2, jit.explain(model));
    });
  }
}

it('every activation that has a name is replayed', () => {
  const {classNameMap} = tf.serialization.SerializationMap.getMap();
  const Activation = Object.getPrototypeOf(classNameMap.linear[0].prototype).constructor;
  const names = Object.getOwnPropertyNames(classNameMap).filter(
    (name) => classNameMap[name][0].prototype instanceof Activation,
  );
  assert.ok(names.includes('hardSigmoidOfKeras3'));
  for (const activation of names) {
    const model = modelOf('activation', FLAT, {activation}, {});
    model.predict(tf.ones([32, 4]), {batchSize: 1});
    assert.match(jit.explain(model), /^return/m, activation);
  }
});

it('randomWidth is never frozen', (t) => {
  watchWarnings(t);
  const [layer, x] = [layers.randomWidth({factor: 0.9}), tf.ones([1, 1, 1000, 1])];
  const f = pure(() => layer.apply(x, {training: true}));
  const widths = range(WARM_UP + 12).map(() => f().shape[2]);
  assert.ok(new Set(widths.slice(WARM_UP)).size > 1);
});

it('the table has every layer', () => {
  const tested = [
    'input',
    'inputLayer',
    'Layer',
    'RNN',
    'RNNCell',
    'randomWidth',
    ...ROWS.flatMap(([names]) => names.split(' ')),
  ];
  assert.deepEqual(
    Object.keys(layers).filter((name) => !tested.includes(name)),
    [],
  );
});

it('categoryEncoding still refuses a token out of range', () => {
  const model = modelOf('categoryEncoding', FLAT, {numTokens: 3}, {isInteger: true});
  range(20).forEach(() => model.predict(tf.ones([2, 4])));
  assert.throws(() => model.predict(tf.fill([2, 4], 7)), /\b7\b.*\b[23]\b/);
});
