// Convolutions, pooling, and the other layers that know about rows and columns.
import {chain, layer} from '../spec.mjs';

const [LINE, IMAGE, VOLUME] = [
  [2, 7, 4],
  [2, 5, 6, 4],
  [2, 4, 3, 5, 2],
];
const FIRST = {dataFormat: 'channelsFirst'};
/** On a CPU, Keras 2 has no channels-first convolutions, and no gradient of some others. */
const KERAS_3 = /** @type {const} */ ({keras: 3});

/** @type {Record<string, [shape: number[], options: Record<string, unknown>]>} */
const CONVOLUTIONS = {
  conv1d: [LINE, {filters: 2, kernelSize: 3}],
  conv2d: [IMAGE, {filters: 2, kernelSize: [2, 3]}],
  conv3d: [VOLUME, {filters: 2, kernelSize: 2}],
  conv2dTranspose: [IMAGE, {filters: 2, kernelSize: [3, 2]}],
  conv3dTranspose: [VOLUME, {filters: 3, kernelSize: 2}],
  depthwiseConv2d: [IMAGE, {kernelSize: [2, 3]}],
  separableConv2d: [IMAGE, {filters: 3, kernelSize: [2, 3]}],
};

/** @type {(type: string, options: object, more?: object) => import('../spec.mjs').Spec} */
function convolution(type, options, more) {
  const [shape, required] = CONVOLUTIONS[type];
  return chain(shape, layer(type, {...required, ...options}), more);
}

/** @type {import('../spec.mjs').Specs} */
export const specs = {
  'conv1d, causal': convolution('conv1d', {padding: 'causal'}),
  'conv1d, causal and dilated': convolution('conv1d', {padding: 'causal', dilationRate: 2}),
  'conv1d, causal and strided': convolution('conv1d', {padding: 'causal', strides: 2}),
  'conv1d, causal with groups': convolution('conv1d', {padding: 'causal', groups: 2}, KERAS_3),
  'conv2d, a group for each channel': convolution('conv2d', {filters: 8, groups: 4}, KERAS_3),
  'conv2d, groups with channels first': convolution(
    'conv2d',
    {...FIRST, filters: 10, groups: 5, activation: 'softmax'},
    KERAS_3,
  ),
  'conv2d, unequal strides': convolution('conv2d', {strides: [1, 2], activation: 'elu'}),
  'conv2dTranspose, channels first': convolution('conv2dTranspose', FIRST),
  'conv2dTranspose, a stride past the kernel': convolution('conv2dTranspose', {strides: 4}),
  'conv2dTranspose, output padding': convolution('conv2dTranspose', {
    strides: [2, 3],
    outputPadding: [1, 2],
  }),
  'conv2dTranspose, output padding and same': convolution('conv2dTranspose', {
    kernelSize: 3,
    strides: 2,
    padding: 'same',
    outputPadding: 0,
  }),
  'conv3dTranspose, output padding': convolution('conv3dTranspose', {strides: 2, outputPadding: 1}),
  'depthwiseConv2d, a multiplier': convolution('depthwiseConv2d', {depthMultiplier: 2}),
  'separableConv2d, a multiplier': convolution('separableConv2d', {depthMultiplier: 2}),
  'separableConv2d, from a file': convolution('separableConv2d', {}, {file: true}),
  'conv2dTranspose, from a file': convolution(
    'conv2dTranspose',
    {strides: 2, outputPadding: 1},
    {file: true},
  ),

  zeroPadding2d: chain(IMAGE, layer('zeroPadding2d', {padding: [1, 2]})),
  'zeroPadding2d, channels first': chain(IMAGE, layer('zeroPadding2d', FIRST)),
  cropping2D: chain(IMAGE, layer('cropping2D', {cropping: [1, 2]})),
  'cropping2D, channels first': chain(IMAGE, layer('cropping2D', {...FIRST, cropping: 1})),
  upSampling2d: chain(IMAGE, layer('upSampling2d', {size: [2, 3]})),
  'upSampling2d, channels first': chain(IMAGE, layer('upSampling2d', FIRST)),
  'upSampling2d, bilinear': chain(
    IMAGE,
    layer('upSampling2d', {size: [2, 3], interpolation: 'bilinear', halfPixelCenters: true}),
  ),
  'upSampling2d, bilinear with channels first': chain(
    IMAGE,
    layer('upSampling2d', {...FIRST, interpolation: 'bilinear', halfPixelCenters: true}),
  ),
};

for (const type of Object.keys(CONVOLUTIONS)) {
  specs[type] = convolution(type, {activation: 'relu'});
  specs[`${type}, strided`] = convolution(type, {strides: 2, padding: 'same', useBias: false});
  // On a CPU, Keras 2 ignores this layer's dilation, and Keras 3 refuses it.
  if (type === 'conv3dTranspose') continue;
  const dilated = {dilationRate: 2, activation: 'tanh'};
  specs[`${type}, dilated`] = convolution(type, dilated);
  specs[`${type}, dilated and same`] = convolution(type, {...dilated, padding: 'same'});
}
for (const type of ['conv1d', 'conv2d', 'conv3d', 'depthwiseConv2d', 'separableConv2d']) {
  specs[`${type}, channels first`] = convolution(type, {...FIRST, activation: 'softmax'}, KERAS_3);
}
for (const type of ['conv1d', 'conv2d', 'conv3d']) {
  specs[`${type}, groups`] = convolution(
    type,
    {filters: 4, groups: 2, activation: 'relu'},
    KERAS_3,
  );
}

for (const kind of ['max', 'average']) {
  for (const [i, shape] of [LINE, IMAGE, VOLUME].entries()) {
    const type = `${kind}Pooling${i + 1}d`;
    Object.assign(specs, {
      [type]: chain(shape, layer(type, {poolSize: 2})),
      [`${type}, same`]: chain(shape, layer(type, {poolSize: 3, strides: 2, padding: 'same'})),
      [`${type}, channels first`]: chain(shape, layer(type, {...FIRST, poolSize: 2}), KERAS_3),
    });
  }
}
for (const kind of ['Max', 'Average']) {
  for (const [i, shape] of [LINE, IMAGE].entries()) {
    const type = `global${kind}Pooling${i + 1}d`;
    Object.assign(specs, {
      [type]: chain(shape, layer(type)),
      [`${type}, keepdims`]: chain(shape, layer(type, {keepdims: true})),
      [`${type}, channels first`]: chain(shape, layer(type, FIRST)),
      [`${type}, both`]: chain(shape, layer(type, {...FIRST, keepdims: true})),
    });
  }
}
