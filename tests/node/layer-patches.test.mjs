// The patches of the layers that draw no random numbers. Each check passes with its patch, and fails
// without it.
import assert from 'node:assert/strict';
import {it} from 'node:test';

import {wave} from '../../scripts/oracle/spec.mjs';
import {build, sizeOf} from '../support/arrays.mjs';
import {tf} from '../support/node-entry.mjs';
import {assertAgreesWithKeras} from '../support/oracle-check.mjs';
import {reload} from '../support/oracle.mjs';
import {itNeeds, without} from '../support/mended.mjs';
import {assertClose, toArray} from '../support/tensors.mjs';

const {layers} = tf;
const some = (...shape) => tf.tensor(wave(sizeOf(shape), 1), shape);
const net = (...stack) => tf.sequential({layers: stack});

/** For each patch, specs of the oracle that show its faults. */
const SPECS = {
  'activity-regularizer-option': ['penalties: activity of a layer without weights'],
  'batch-normalization': [
    'layers: batchNormalization, frozen',
    'layers: batchNormalization, masked',
    'layers: batchNormalization, no scale',
    'layers: batchNormalization, rank 5',
  ],
  'center-crop': ['layers: centerCrop', 'layers: centerCrop, by one pixel'],
  'category-encoding': ['layers: categoryEncoding, multiHot'],
  'concatenate-axis': ['layers: concatenate, axis -2'],
  convolution: [
    'convolution: conv1d, causal',
    'convolution: conv1d, channels first',
    'convolution: conv2d, groups',
  ],
  'depthwise-convolution': [
    'convolution: depthwiseConv2d, dilated and same',
    'penalties: depthwiseConv2d, constraints',
    'penalties: depthwiseConv2d, regularisers',
  ],
  'dot-axes': ['layers: dot, axes -1 and 1'],
  'elu-alpha': ['layers: elu, alpha'],
  'flatten-rank-2': ['layers: flatten, rank 2'],
  'keras-names': ['layers: activation silu', 'penalties: by name'],
  'layer-normalization': [
    'layers: layerNormalization, rank 5',
    'penalties: layerNormalization, constraints',
  ],
  'leaky-relu-slope': ['layers: leakyReLU, negativeSlope'],
  'loaded-options': ['layers: reLU, all options from a file'],
  'pooling-channels-first': ['convolution: maxPooling1d, channels first'],
  'pooling-keepdims': ['convolution: globalAveragePooling2d, keepdims'],
  'relu-options': ['layers: reLU, a negative slope', 'layers: reLU, a threshold'],
  'reshape-unknown-size': ['layers: reshape, an unknown size'],
  resizing: ['layers: resizing', 'layers: resizing, cropped rows'],
  'separable-convolution': [
    'convolution: separableConv2d, channels first',
    'convolution: separableConv2d, from a file',
  ],
  'softmax-axis': ['layers: softmax, axis 1'],
  'softmax-default-axis': ['layers: softmax, on a sequence'],
  'transposed-convolution': [
    'convolution: conv2dTranspose, dilated and same',
    'convolution: conv2dTranspose, output padding',
  ],
  'upsampling-half-pixel': ['convolution: upSampling2d, bilinear'],
};

for (const [patch, titles] of Object.entries(SPECS)) {
  for (const title of titles) itNeeds(patch, title, () => assertAgreesWithKeras(title));
}

// Keras cannot run this on a CPU.
itNeeds('transposed-convolution', 'conv3dTranspose spreads one input over its dilated taps', () => {
  const kernel = some(2, 3, 2, 1, 1);
  const options = {filters: 1, kernelSize: [2, 3, 2], dilationRate: [3, 1, 2], useBias: false};
  const y = layers.conv3dTranspose({...options, weights: [kernel]}).apply(tf.ones([1, 1, 1, 1, 1]));
  const taps = toArray(kernel);
  const expected = build([1, 4, 3, 3, 1], (_, i, j, k) =>
    i % 3 === 0 && k % 2 === 0 ? taps.get(i / 3, j, k / 2, 0, 0) : 0,
  );
  assertClose(toArray(y), expected, 1e-6, 'the output');
});

itNeeds('convolution', 'conv1d with a group for each channel treats each alone', () => {
  const kernel = tf.tensor([1, 10, 2, 20], [2, 1, 2]);
  const options = {filters: 2, groups: 2, kernelSize: 2, dilationRate: 2, padding: 'causal'};
  const layer = layers.conv1d({...options, useBias: false, weights: [kernel]});
  const y = layer.apply(tf.tensor([1, 4, 2, 5, 3, 6], [1, 3, 2]));
  assert.deepEqual([...y.dataSync()], [2, 80, 4, 100, 1 + 6, 40 + 120]);
});

itNeeds('separable-convolution', 'each kernel of separableConv2d has its own initializer', () => {
  const kernelsWith = (options) =>
    net(layers.separableConv2d({inputShape: [3, 3, 1], filters: 2, kernelSize: 1, ...options}))
      .getWeights()
      .map((weight) => [...weight.dataSync()]);
  assert.deepEqual(kernelsWith({pointwiseInitializer: 'ones'})[1], [1, 1]);
  assert.notDeepEqual(kernelsWith({depthwiseInitializer: 'ones'})[1], [1, 1]);
});

itNeeds('separable-convolution', 'the config has the depthMultiplier', () => {
  const layer = layers.separableConv2d({filters: 2, kernelSize: 1, depthMultiplier: 3});
  assert.equal(layer.getConfig().depthMultiplier, 3);
});

itNeeds('keras-names', 'the name that tfjs makes of a saved gelu_new is known', () => {
  assert.equal(layers.activation({activation: 'geluNew'}).getConfig().activation, 'gelu_new');
});

itNeeds('cropping-unknown-size', 'cropping2D leaves an unknown size unknown', () => {
  const y = layers.cropping2D({cropping: 1}).apply(tf.input({shape: [null, 5, 3]}));
  assert.deepEqual(y.shape, [null, null, 3, 3]);
});

it('options that cannot be met are refused', () => {
  const image = tf.input({shape: [4, 4, 6]});
  for (const [filters, groups] of [
    [4, 4],
    [4, 3],
    [6, 1.5],
    [6, -2],
  ]) {
    const layer = layers.conv2d({filters, groups, kernelSize: 1});
    assert.throws(() => layer.apply(image), /groups is .* must divide 6 channels/);
  }
  const padded = layers.conv2dTranspose({filters: 1, kernelSize: 2, strides: 2, outputPadding: 2});
  assert.throws(() => padded.apply(image), /outputPadding must be less than the stride/);
  const encoding = layers.categoryEncoding({numTokens: 3});
  for (const token of [3, -1]) {
    assert.throws(() => encoding.apply(tf.tensor([[0, token]])), new RegExp(`${token}`));
  }
});

it('one image needs no batch axis', () => {
  const image = tf.range(0, 16).reshape([4, 4, 1]);
  const cropped = layers.centerCrop({height: 2, width: 1}).apply(image);
  assert.deepEqual(cropped.arraySync(), [[[5]], [[9]]]);
  const halved = layers.resizing({height: 2, width: 2}).apply(image);
  assert.deepEqual([...halved.dataSync()], [2.5, 4.5, 10.5, 12.5]);
});

for (const [patch, make] of Object.entries({
  resizing: (more) => layers.resizing({height: 3, width: 4, ...more}),
  'center-crop': (more) => layers.centerCrop({height: 4, width: 5, ...more}),
  'separable-convolution': (more) =>
    layers.separableConv2d({
      filters: 5,
      kernelSize: 2,
      dataFormat: 'channelsFirst',
      weights: [some(2, 2, 5, 1), some(1, 1, 5, 5), some(5)],
      ...more,
    }),
})) {
  it(`${patch}: a legacy layer computes what tfjs does, also after a save`, async () => {
    const x = some(2, 5, 6, 3);
    const stock = await without(patch, () => make().apply(x).arraySync());
    assert.notDeepEqual(make().apply(x).arraySync(), stock);
    const loaded = await reload(net(make({legacy: true, inputShape: [5, 6, 3]})));
    assert.deepEqual(loaded.layers[0].apply(x).arraySync(), stock);
  });
}

it('a class of the program keeps its name', async () => {
  const {classNameMap} = tf.serialization.SerializationMap.getMap();
  class L1 {
    static className = 'L1';
  }
  await without('keras-names', () => tf.serialization.registerClass(L1));
  assert.equal(classNameMap.L1[0], L1);
});

it('a call frees all but its result', () => {
  const x = some(2, 4, 4, 4, 4);
  const image = some(2, 4, 4, 4);
  for (const [layer, input] of [
    [layers.batchNormalization({axis: 1}), x],
    [layers.layerNormalization(), x],
    [layers.conv3d({filters: 2, groups: 2, kernelSize: 2}), x],
    [layers.conv2dTranspose({filters: 2, kernelSize: 2, dilationRate: 2}), image],
    [layers.softmax({axis: 1}), x],
    [layers.activation({activation: 'hardSilu'}), x],
    [layers.resizing({height: 2, width: 3, cropToAspectRatio: true}), image],
    [layers.randomWidth({factor: 0.5}), image],
    [layers.alphaDropout({rate: 0.5}), x],
  ]) {
    layer.apply(input, {training: true}).dispose();
    const before = tf.memory().numTensors;
    layer.apply(input, {training: true}).dispose();
    assert.equal(tf.memory().numTensors, before, layer.name);
  }
});
