// The convolutions in one dimension that tfjs lacks. Each runs as one in two, on an image of one row.
import * as tf from '@tensorflow/tfjs-core';

import {dilatedFilter} from '../ops/dilated-filter.js';
import {channelAxis, moveAxis, moved} from '../patches/layers/layer.js';
import {extents, transposedShape} from '../patches/layers/transposed.js';
import {define, weightOf} from './definition.js';
import type {Call, Fields} from './definition.js';
import * as option from './options.js';
import {check, knownSize, mapSize, show} from './shapes.js';
import type {Shape} from './shapes.js';

const COMMON = {
  kernelSize: option.sizes(1),
  strides: option.optional(option.sizes(1), 1),
  padding: option.oneOf('valid', 'same', 'causal'),
  dataFormat: option.dataFormat,
  dilationRate: option.optional(option.sizes(1), 1),
  activation: option.activation,
  useBias: option.flag(true),
  ...option.weightOptions('bias', 'zeros'),
  // Keras 2 saves it.
  groups: option.oneOf(1),
};
type Layer = Fields<typeof COMMON>;

const common = {
  rank: 3,
  checkOptions: ({strides, dilationRate}: {strides: number[]; dilationRate: number[]}) =>
    check(strides[0] === 1 || dilationRate[0] === 1, 'strides or dilationRate must be 1'),
};

const channelsOf = (layer: Layer, shape: Shape): number => knownSize(shape, channelAxis(layer));

/** `convolve` gets and gives an image of one row, with the channels last. */
function alongRow(
  layer: Layer,
  x: tf.Tensor,
  {weights: {bias}}: Call,
  convolve: (row: tf.Tensor4D) => tf.Tensor,
): tf.Tensor {
  const row = tf.expandDims<tf.Tensor4D>(moveAxis(x, channelAxis(layer), -1), 1);
  const y = tf.squeeze(convolve(row), [1]);
  return layer.activation.apply(moveAxis(bias ? tf.add(y, bias) : y, -1, channelAxis(layer)));
}

function convolvedShape(layer: Layer, shape: Shape, channels: number): Shape {
  const [batch, steps] = moved(shape, channelAxis(layer), -1);
  const lost = layer.padding === 'valid' ? extents(layer)[0] - 1 : 0;
  const length = mapSize(steps, (n) => Math.ceil((n - lost) / layer.strides[0]));
  check(length === null || length > 0, `the kernel does not fit into the shape ${show(shape)}`);
  return moved([batch, length, channels], -1, channelAxis(layer));
}

function depthwise(layer: Layer, row: tf.Tensor4D, kernel: tf.Tensor): tf.Tensor4D {
  const {padding, strides, dilationRate} = layer;
  if (padding === 'causal') {
    const margins = row.shape.map((_, axis) => [axis === 2 ? extents(layer)[0] - 1 : 0, 0]);
    row = tf.pad(row, margins as [number, number][]);
  }
  const filter = tf.expandDims<tf.Tensor4D>(kernel);
  const pad = padding === 'same' ? 'same' : 'valid';
  return tf.depthwiseConv2d(row, filter, [1, strides[0]], pad, 'NHWC', [1, dilationRate[0]]);
}

const DEPTHWISE = {
  ...COMMON,
  depthMultiplier: option.optional(option.count, 1),
  ...option.weightOptions('depthwise', 'glorotUniform'),
};

const depthwiseKernel = (layer: Fields<typeof DEPTHWISE>, shape: Shape) =>
  weightOf(layer, 'depthwise', [
    ...layer.kernelSize,
    channelsOf(layer, shape),
    layer.depthMultiplier,
  ]);

export const depthwiseConv1d = define({
  className: 'DepthwiseConv1D',
  options: DEPTHWISE,
  ...common,
  weights: (layer, [shape]) => ({
    kernel: depthwiseKernel(layer, shape),
    bias:
      layer.useBias && weightOf(layer, 'bias', [channelsOf(layer, shape) * layer.depthMultiplier]),
  }),
  outputShape: (layer, [shape]) =>
    convolvedShape(layer, shape, channelsOf(layer, shape) * layer.depthMultiplier),
  call: (layer, [x], call) =>
    alongRow(layer, x, call, (row) => depthwise(layer, row, call.weights.kernel)),
});

export const separableConv1d = define({
  className: 'SeparableConv1D',
  options: {
    filters: option.count,
    ...DEPTHWISE,
    ...option.weightOptions('pointwise', 'glorotUniform'),
    // Keras 2 saves these, and does not use them.
    kernelInitializer: option.ignored,
    kernelRegularizer: option.ignored,
    kernelConstraint: option.ignored,
  },
  ...common,
  weights(layer, [shape]) {
    const between = channelsOf(layer, shape) * layer.depthMultiplier;
    return {
      depthwise_kernel: depthwiseKernel(layer, shape),
      pointwise_kernel: weightOf(layer, 'pointwise', [1, between, layer.filters]),
      bias: layer.useBias && weightOf(layer, 'bias', [layer.filters]),
    };
  },
  outputShape: (layer, [shape]) => convolvedShape(layer, shape, layer.filters),
  call: (layer, [x], call) =>
    alongRow(layer, x, call, (row) => {
      const pointwise = tf.expandDims<tf.Tensor4D>(call.weights.pointwise_kernel);
      return tf.conv2d(depthwise(layer, row, call.weights.depthwise_kernel), pointwise, 1, 'valid');
    }),
});

export const conv1dTranspose = define({
  className: 'Conv1DTranspose',
  options: {
    filters: option.count,
    ...COMMON,
    padding: option.oneOf('valid', 'same'),
    outputPadding: option.optional(
      option.listOption<number>('an integer >= 0', (n) => n === 0 || option.isCount(n), 1),
    ),
    ...option.weightOptions('kernel', 'glorotUniform'),
  },
  ...common,
  weights: (layer, [shape]) => ({
    kernel: weightOf(layer, 'kernel', [
      ...layer.kernelSize,
      layer.filters,
      channelsOf(layer, shape),
    ]),
    bias: layer.useBias && weightOf(layer, 'bias', [layer.filters]),
  }),
  outputShape(layer, [shape]) {
    const axis = channelAxis(layer);
    return moved(transposedShape(layer, moved(shape, axis, -1)), -1, axis);
  },
  call: (layer, [x], call) =>
    alongRow(layer, x, call, (row) => {
      const [batch, , steps] = row.shape;
      const length = transposedShape(layer, [batch, steps])[1]!;
      const filter = tf.expandDims<tf.Tensor4D>(
        dilatedFilter(call.weights.kernel, layer.dilationRate),
      );
      const shape: tf.Tensor4D['shape'] = [batch, 1, length, layer.filters];
      return tf.conv2dTranspose(row, filter, shape, [1, layer.strides[0]], layer.padding);
    }),
});
