// The layers and activations of js/layers, apart from attention and the ops.
import {chain, layer, limit, penalty} from '../spec.mjs';

/** @typedef {import('../spec.mjs').Spec} Spec */
/** @typedef {Record<string, unknown>} Options */

const [ROWS, SEQUENCE, IMAGE, VOLUME] = [
  [4, 3],
  [2, 7, 4],
  [2, 5, 6, 4],
  [2, 4, 3, 5, 2],
];
/** @type {import('../spec.mjs').Data} */
const PADDED = {shape: [3, 5, 4], kind: 'padded'};
const LARGE = /** @type {const} */ ({shape: SEQUENCE, kind: 'large'});
const KERAS_3 = /** @type {const} */ ({keras: 3});
const FIRST = {dataFormat: 'channelsFirst'};
const DENSE = layer('dense', {units: 2});

/** @type {(type: string, shape: number[], options?: Options) => Spec} */
const alone = (type, shape, options) => chain(shape, layer(type, options), KERAS_3);

/** @type {(equation: string, shape: number[], outputShape: unknown, more?: Options) => Spec} */
const einsum = (equation, shape, outputShape, more) =>
  alone('einsumDense', shape, {equation, outputShape, ...more});

/** @type {(type: string, options?: Options) => Spec} */
const afterMask = (type, options) =>
  chain(PADDED, [layer('masking'), layer(type, options), layer('lstm', {units: 2})], KERAS_3);

/** @type {(shape: number[], outputMode: string) => Spec} */
const bins = (shape, outputMode) =>
  chain(shape, [layer('discretization', {binBoundaries: [-0.5, 0, 0.25], outputMode}), DENSE], {
    ...KERAS_3,
    gradients: false,
  });

/** @type {(...shapes: number[][]) => Spec} */
const difference = (...shapes) => ({
  inputs: shapes.map((shape) => ({shape})),
  nodes: [layer('subtract', {}, {from: ['x0', 'x1']})],
});

/** @type {(type: string, variants: Record<string, Options>, common: Options) => object} */
const convolutions = (type, variants, common) =>
  Object.fromEntries(
    Object.entries(variants).map(([name, options]) => [
      `${type}, ${name}`,
      alone(type, SEQUENCE, {kernelSize: 3, ...common, ...options}),
    ]),
  );

/** @type {(options: Options) => Spec} */
const reversed = (options) =>
  chain(
    {shape: [3, 5], kind: 'tokens'},
    [
      layer('reversibleEmbedding', {inputDim: 5, outputDim: 2, ...options}),
      layer('lstm', {units: 2}),
      {same: 0, call: {reverse: true}},
    ],
    KERAS_3,
  );

const WINDOWS = {
  valid: {activation: 'tanh'},
  same: {padding: 'same', kernelSize: 2},
  strided: {strides: 2, useBias: false},
  'strided and same': {strides: 3, padding: 'same'},
  dilated: {dilationRate: 2},
  'dilated and same': {dilationRate: 2, padding: 'same'},
  'channels first': FIRST,
};

const ACTIVATIONS =
  `celu hardShrink hardTanh softShrink sparsePlus sparseSigmoid sparsemax squareplus
  tanhShrink`.split(/\s+/);

/** @type {import('../spec.mjs').Specs} */
export const specs = {
  einsumDense: einsum('ab,bc->ac', ROWS, 2, {biasAxes: 'c', activation: 'tanh'}),
  'einsumDense, to heads': einsum('abc,cde->abde', SEQUENCE, [null, 2, 3], {biasAxes: 'de'}),
  'einsumDense, from heads': einsum('abcd,cde->abe', IMAGE, [5, 3]),
  'einsumDense, for each step': einsum('abc,bcd->abd', SEQUENCE, [7, 3], {biasAxes: 'b'}),
  'einsumDense, leading ellipsis': einsum('...x,xy->...y', IMAGE, 3, {biasAxes: 'y'}),
  'einsumDense, trailing ellipsis': einsum('ab...,bc->ac...', IMAGE, 3, {biasAxes: 'c'}),
  'einsumDense, penalties': einsum('ab,bc->ac', ROWS, 2, {
    kernelRegularizer: penalty(0, 0.02),
    kernelConstraint: limit('nonNeg'),
  }),

  groupNormalization: alone('groupNormalization', IMAGE, {groups: 2}),
  'groupNormalization, of rows': alone('groupNormalization', [3, 6], {groups: 2, center: false}),
  'groupNormalization, each channel': alone('groupNormalization', SEQUENCE, {groups: -1}),
  'groupNormalization, axis 1': alone('groupNormalization', VOLUME, {groups: 2, axis: 1}),
  'groupNormalization, no scale': alone('groupNormalization', IMAGE, {groups: 1, scale: false}),
  rmsNormalization: alone('rmsNormalization', SEQUENCE),
  'rmsNormalization, two axes': alone('rmsNormalization', IMAGE, {axis: [-2, -1], epsilon: 0.1}),
  unitNormalization: alone('unitNormalization', SEQUENCE),
  'unitNormalization, two axes': alone('unitNormalization', IMAGE, {axis: [1, 3]}),
  normalization: chain(SEQUENCE, [layer('normalization'), DENSE], KERAS_3),
  'normalization, no axis': alone('normalization', SEQUENCE, {axis: null}),
  'normalization, two axes': alone('normalization', IMAGE, {axis: [1, 3], invert: true}),
  'normalization, given': alone('normalization', ROWS, {mean: [1, 2, 3], variance: [4, 0.5, 6]}),
  'normalization, given along axis 1': alone('normalization', [2, 2, 3], {
    axis: 1,
    mean: [1, 2],
    variance: [3, 4],
  }),
  'normalization, one number': alone('normalization', IMAGE, {mean: 0.5, variance: 4}),

  ...convolutions(
    'conv1dTranspose',
    {...WINDOWS, 'output padding': {strides: 3, outputPadding: 1}},
    {filters: 3},
  ),
  ...convolutions('depthwiseConv1d', WINDOWS, {depthMultiplier: 2}),
  ...convolutions('separableConv1d', WINDOWS, {filters: 3, depthMultiplier: 2}),
  'separableConv1d, causal': chain(
    SEQUENCE,
    layer('separableConv1d', {filters: 3, kernelSize: 3, padding: 'causal', dilationRate: 2}),
  ),

  cropping1D: alone('cropping1D', SEQUENCE, {cropping: [1, 2]}),
  cropping3D: alone('cropping3D', VOLUME),
  'cropping3D, pairs': alone('cropping3D', VOLUME, {
    cropping: [
      [0, 1],
      [2, 1],
      [1, 0],
    ],
    ...FIRST,
  }),
  zeroPadding1d: alone('zeroPadding1d', SEQUENCE, {padding: [2, 1]}),
  'zeroPadding1d, channels first': alone('zeroPadding1d', SEQUENCE, FIRST),
  zeroPadding3d: alone('zeroPadding3d', VOLUME, {padding: [1, 0, 2]}),
  upSampling1d: alone('upSampling1d', SEQUENCE, {size: 3}),
  upSampling3d: alone('upSampling3d', VOLUME, {size: [1, 2, 3]}),
  'upSampling3d, channels first': alone('upSampling3d', VOLUME, FIRST),
  globalAveragePooling3d: alone('globalAveragePooling3d', VOLUME),
  globalMaxPooling3d: alone('globalMaxPooling3d', VOLUME, {keepdims: true, ...FIRST}),
  adaptiveAveragePooling1d: alone('adaptiveAveragePooling1d', SEQUENCE, {outputSize: 3}),
  adaptiveAveragePooling2d: alone('adaptiveAveragePooling2d', IMAGE, {outputSize: [2, 3]}),
  adaptiveAveragePooling3d: alone('adaptiveAveragePooling3d', VOLUME, {outputSize: 2}),
  adaptiveMaxPooling1d: alone('adaptiveMaxPooling1d', SEQUENCE, {outputSize: 2, ...FIRST}),
  adaptiveMaxPooling2d: alone('adaptiveMaxPooling2d', IMAGE, {outputSize: 2}),
  adaptiveMaxPooling3d: alone('adaptiveMaxPooling3d', VOLUME, {outputSize: [2, 1, 2]}),

  subtract: difference(SEQUENCE, SEQUENCE),
  'subtract, of two ranks': difference([2, 4], SEQUENCE),
  'subtract, with a mask': {
    inputs: [PADDED, {shape: PADDED.shape}],
    nodes: [
      layer('masking'),
      layer('subtract', {}, {from: ['x1', 'n0']}),
      layer('lstm', {units: 2}),
    ],
  },
  autoContrast: alone('autoContrast', IMAGE, {valueRange: [-1, 3]}),
  'autoContrast, of one pixel': {...alone('autoContrast', [2, 1, 1, 3]), gradients: false},
  reversibleEmbedding: reversed({logitSoftCap: 0.5}),
  'reversibleEmbedding, with two tables': reversed({tieWeights: false, maskZero: true}),
  layerScale: alone('layerScale', IMAGE, {initValues: 0.1, projectionDim: 4}),
  activityRegularization: chain(ROWS, [DENSE, layer('activityRegularization', {l1: 0.1, l2: 0.2})]),
  'discretization, int': {
    ...alone('discretization', SEQUENCE, {binBoundaries: [-0.5, 0, 0.25]}),
    gradients: false,
  },
  'discretization, oneHot': bins(ROWS, 'oneHot'),
  'discretization, oneHot of a column': bins([4, 1], 'oneHot'),
  'discretization, multiHot': bins(ROWS, 'multiHot'),
  'discretization, count': bins(ROWS, 'count'),

  'identity keeps a mask': afterMask('identity'),
  'normalization keeps a mask': afterMask('normalization'),
  'groupNormalization keeps a mask': afterMask('groupNormalization', {groups: 2}),
  'rmsNormalization drops a mask': afterMask('rmsNormalization'),
  'einsumDense drops a mask': afterMask('einsumDense', {
    equation: 'abc,cd->abd',
    outputShape: [5, 3],
    biasAxes: 'd',
  }),

  ...Object.fromEntries(
    ACTIVATIONS.map((name) => [
      name,
      chain(LARGE, layer('activation', {activation: name}), KERAS_3),
    ]),
  ),
};
