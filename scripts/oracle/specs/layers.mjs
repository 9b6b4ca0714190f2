// Dense layers, activations, normalisation, merges, reshaping and preprocessing.
import {chain, layer} from '../spec.mjs';

/** @typedef {import('../spec.mjs').Spec} Spec */

const [ROWS, SEQUENCE, IMAGE, VOLUME] = [
  [4, 3],
  [2, 3, 4],
  [2, 5, 6, 2],
  [2, 2, 3, 2, 3],
];
const LARGE = /** @type {const} */ ({shape: SEQUENCE, kind: 'large'});
const KERAS_3 = /** @type {const} */ ({keras: 3});
const DENSE = layer('dense', {units: 2});

/** @type {(type: string, options: Record<string, unknown>, ...shapes: number[][]) => Spec} */
const merge = (type, options, ...shapes) => ({
  inputs: shapes.map((shape) => ({shape})),
  nodes: [layer(type, options, {from: shapes.map((_, i) => `x${i}`)})],
});

/** @type {(shape: number[], options?: object, more?: object) => Spec} */
const batchNorm = (shape, options, more) =>
  chain(shape, [layer('batchNormalization', {momentum: 0.5, ...options}), DENSE], more);

/** @type {(shape: number[], options?: Record<string, unknown>) => Spec} */
const layerNorm = (shape, options) => chain(shape, layer('layerNormalization', options));

/** @type {(shape: number[], outputMode: string) => Spec} */
const encoding = (shape, outputMode) =>
  chain({shape, kind: 'ids'}, [layer('categoryEncoding', {numTokens: 5, outputMode}), DENSE]);

/** @type {import('../spec.mjs').Specs} */
export const specs = {
  dense: chain(ROWS, DENSE),
  'dense, on a sequence': chain(SEQUENCE, layer('dense', {units: 2, activation: 'softmax'})),
  'dense, without a bias': chain(ROWS, layer('dense', {units: 2, useBias: false})),
  embedding: chain({shape: ROWS, kind: 'ids'}, layer('embedding', {inputDim: 5, outputDim: 2})),

  reLU: chain(LARGE, layer('reLU')),
  'reLU, a maximum': chain(LARGE, layer('reLU', {maxValue: 2})),
  'reLU, a negative slope': chain(LARGE, layer('reLU', {negativeSlope: 0.25})),
  'reLU, a threshold': chain(LARGE, layer('reLU', {threshold: 1.5})),
  'reLU, all options from a file': chain(
    LARGE,
    layer('reLU', {maxValue: 3, negativeSlope: 0.25, threshold: 1.5}),
    {file: true},
  ),
  leakyReLU: chain(LARGE, layer('leakyReLU')),
  'leakyReLU, alpha': chain(LARGE, layer('leakyReLU', {alpha: 0.1})),
  'leakyReLU, negativeSlope': chain(LARGE, layer('leakyReLU', {negativeSlope: 0.1}), KERAS_3),
  prelu: chain(SEQUENCE, layer('prelu')),
  'prelu, shared axes': chain(IMAGE, layer('prelu', {sharedAxes: [1, 2]})),
  elu: chain(LARGE, layer('elu')),
  'elu, alpha': chain(LARGE, layer('elu', {alpha: 0.5})),
  thresholdedReLU: chain(LARGE, layer('thresholdedReLU', {theta: 0.5})),
  softmax: chain(ROWS, layer('softmax')),
  'softmax, on a sequence': chain(LARGE, layer('softmax')),
  'softmax, axis 1': chain(LARGE, layer('softmax', {axis: 1})),
  'softmax, axis -3': chain(IMAGE, layer('softmax', {axis: -3})),
  'softmax, two axes': chain(IMAGE, layer('softmax', {axis: [1, 2]})),

  batchNormalization: batchNorm(ROWS),
  'batchNormalization, on a sequence': batchNorm(SEQUENCE, {epsilon: 0.1}),
  'batchNormalization, axis 1': batchNorm(SEQUENCE, {axis: 1}),
  // At ranks 4 and 5, Keras 2 alone puts the unbiased variance into the moving average.
  'batchNormalization, on an image': batchNorm(IMAGE, {}, KERAS_3),
  'batchNormalization, channels first': batchNorm(IMAGE, {axis: 1}, KERAS_3),
  'batchNormalization, rank 5': batchNorm(VOLUME, {}, KERAS_3),
  'batchNormalization, rank 5 and axis 2': batchNorm(VOLUME, {axis: 2}),
  'batchNormalization, no scale': batchNorm(ROWS, {scale: false}),
  'batchNormalization, no centre': batchNorm(SEQUENCE, {center: false, axis: -2}),
  'batchNormalization, neither': batchNorm(ROWS, {center: false, scale: false}),
  'batchNormalization, from a file': batchNorm(SEQUENCE, {scale: false}, {file: true}),
  'batchNormalization, not trainable': batchNorm(ROWS, {trainable: false}),
  'batchNormalization, frozen': chain(ROWS, [
    DENSE,
    layer('batchNormalization', {momentum: 0.5}, {frozen: true}),
  ]),
  'batchNormalization, masked': chain({shape: [3, 4, 2], kind: 'padded'}, [
    layer('masking'),
    layer('batchNormalization', {momentum: 0.5}),
    layer('simpleRNN', {units: 2}),
  ]),
  layerNormalization: layerNorm(SEQUENCE),
  'layerNormalization, axis 1': layerNorm(SEQUENCE, {axis: 1, epsilon: 0.1}),
  'layerNormalization, two axes': layerNorm(IMAGE, {axis: [1, -1], center: false}),
  'layerNormalization, no scale': layerNorm(ROWS, {scale: false}),
  'layerNormalization, rank 5': layerNorm(VOLUME),
  'layerNormalization, rank 5 and two axes': layerNorm(VOLUME, {axis: [2, 3], scale: false}),

  concatenate: merge('concatenate', {}, [2, 3, 2], [2, 3, 1], [2, 3, 3]),
  'concatenate, axis 1': merge('concatenate', {axis: 1}, [2, 3, 2], [2, 1, 2]),
  'concatenate, axis -2': merge('concatenate', {axis: -2}, [2, 3, 3], [2, 3, 3]),
  'concatenate, axis -3': merge('concatenate', {axis: -3}, [2, 1, 2, 2], [2, 3, 2, 2]),
  dot: merge('dot', {axes: 1}, ROWS, ROWS),
  'dot, normalized': merge('dot', {axes: -1, normalize: true}, SEQUENCE, SEQUENCE),
  'dot, axes 1 and 2': merge('dot', {axes: [1, 2]}, [2, 3, 4], [2, 5, 3]),
  'dot, axes -1 and 1': merge('dot', {axes: [-1, 1]}, [2, 3, 4], [2, 4, 5]),
  'dot, ranks 2 and 3': merge('dot', {axes: [1, 2]}, [2, 3], [2, 4, 3]),
  'dot, ranks 3 and 2': merge('dot', {axes: 1}, [2, 3, 4], [2, 3]),

  flatten: chain(IMAGE, layer('flatten')),
  'flatten, channels first': chain(IMAGE, layer('flatten', {dataFormat: 'channelsFirst'})),
  'flatten, rank 2': chain(ROWS, layer('flatten')),
  reshape: chain(SEQUENCE, layer('reshape', {targetShape: [6, 2]})),
  'reshape, an unknown size': chain(SEQUENCE, [layer('reshape', {targetShape: [2, -1]}), DENSE]),
  permute: chain(IMAGE, layer('permute', {dims: [3, 1, 2]})),
  repeatVector: chain(ROWS, layer('repeatVector', {n: 2})),

  rescaling: chain(IMAGE, layer('rescaling', {scale: 0.5, offset: -1})),
  resizing: chain(IMAGE, [layer('resizing', {height: 4, width: 9}), DENSE]),
  'resizing, nearest': chain(
    IMAGE,
    layer('resizing', {height: 7, width: 4, interpolation: 'nearest'}),
  ),
  'resizing, cropped rows': chain(
    IMAGE,
    layer('resizing', {height: 3, width: 8, cropToAspectRatio: true}),
  ),
  'resizing, cropped columns': chain(
    IMAGE,
    layer('resizing', {height: 7, width: 4, cropToAspectRatio: true}),
  ),
  centerCrop: chain(IMAGE, [layer('centerCrop', {height: 3, width: 4}), DENSE], {sequential: true}),
  'centerCrop, by one pixel': chain(IMAGE, layer('centerCrop', {height: 4, width: 5})),
  'centerCrop, past the image': chain(IMAGE, layer('centerCrop', {height: 8, width: 4})),
  'categoryEncoding, multiHot': encoding(ROWS, 'multiHot'),
  'categoryEncoding, count': encoding([2, 7], 'count'),
  'categoryEncoding, oneHot': encoding([4, 1], 'oneHot'),

  // None of these has a weight, so only inference is compared, where they do nothing.
  dropout: chain(SEQUENCE, layer('dropout', {rate: 0.5})),
  spatialDropout1d: chain(SEQUENCE, layer('spatialDropout1d', {rate: 0.5})),
  gaussianNoise: chain(SEQUENCE, layer('gaussianNoise', {stddev: 1})),
  gaussianDropout: chain(SEQUENCE, layer('gaussianDropout', {rate: 0.5})),
  alphaDropout: chain(SEQUENCE, layer('alphaDropout', {rate: 0.5})),
};

const KERAS_2_ACTIVATIONS = `elu exponential gelu gelu_new hardSigmoid leakyRelu linear logSoftmax
  mish relu relu6 selu sigmoid silu softmax softplus softsign swish tanh`.split(/\s+/);
for (const activation of KERAS_2_ACTIVATIONS) {
  specs[`activation ${activation}`] = chain(LARGE, layer('activation', {activation}));
}
for (const activation of ['hardSilu', 'hardSwish', 'logSigmoid']) {
  specs[`activation ${activation}`] = chain(LARGE, layer('activation', {activation}), KERAS_3);
}
for (const type of ['add', 'average', 'maximum', 'minimum', 'multiply']) {
  specs[type] = merge(type, {}, SEQUENCE, SEQUENCE, SEQUENCE);
  specs[`${type}, broadcast`] = merge(type, {}, SEQUENCE, [2, 4], [2, 3, 1]);
}
