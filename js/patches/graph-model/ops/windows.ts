// Convolutions and pools, in either layout. They run with channels last, as every backend can.
import * as tf from '@tensorflow/tfjs-core';

import {dilatedFilter} from '../../../ops/dilated-filter.js';
import {isChannelsFirst, listAttr, numberAttr, textAttr} from '../graph.js';
import type {GraphNode} from '../graph.js';
import type {Compute, Mend, Mends} from '../mend.js';

type Pair = [number, number];
type Triple = [number, number, number];
type Padding = 'same' | 'valid' | tf.backend_util.ExplicitPadding;
type Activation = tf.fused.Activation;

/** Reorders a list that has an entry for each axis, if the node has its channels first. */
function channelsLast<T>(node: GraphNode, list: T[]): T[] {
  return isChannelsFirst(node) && list.length > 0 ? [list[0], ...list.slice(2), list[1]] : list;
}

/** An attribute's entries for the spatial axes. They are 1 if it is absent. */
function spatial<T extends number[] = Pair>(node: GraphNode, name: string): T {
  const list = listAttr(node, name);
  const complete = list.length > 0 ? list : listAttr(node, 'strides').fill(1);
  return channelsLast(node, complete).slice(1, -1) as T;
}

function paddingOf(node: GraphNode): Padding {
  const kind = textAttr(node, 'padding').toLowerCase();
  if (kind !== 'explicit') return kind as Padding;
  const sizes = listAttr(node, 'explicit_paddings');
  const pairs = [0, 2, 4, 6].map((at) => sizes.slice(at, at + 2));
  return channelsLast(node, pairs) as Padding;
}

/** `compute` gets the input number `at`, and gives its output, with channels last. */
export function withChannelsLast(
  node: GraphNode,
  compute: (inputs: tf.Tensor[]) => tf.Tensor,
  at = 0,
): {instead: Compute} {
  if (!isChannelsFirst(node)) return {instead: compute};
  return {
    instead(inputs) {
      const axes = [...inputs[at].shape.keys()];
      const order = channelsLast(node, axes);
      const y = compute(inputs.map((x, i) => (i === at ? tf.transpose(x, order) : x)));
      return tf.transpose(y, tf.backend_util.getUndoAxesPermutation(order));
    },
  };
}

/** A node's geometry. tfjs refuses a dilation together with a stride, so the filter takes it then. */
function windowOf<T extends number[] = Pair>(node: GraphNode) {
  const [strides, dilations] = [spatial<T>(node, 'strides'), spatial<T>(node, 'dilations')];
  const isStrided = strides.some((stride) => stride > 1);
  return {
    strides,
    pad: paddingOf(node),
    dilations: isStrided ? (dilations.map(() => 1) as T) : dilations,
    spread: (filter: tf.Tensor): tf.Tensor =>
      isStrided ? dilatedFilter(filter, dilations) : filter,
  };
}

/** Applies `convolve` to each group of x's channels, with its share of the filter's outputs. */
function inGroups(
  x: tf.Tensor,
  filter: tf.Tensor,
  groups: number,
  convolve: (x: never, filter: never) => tf.Tensor,
): tf.Tensor {
  if (groups === 1) return convolve(x as never, filter as never);
  const [xs, filters] = [x, filter].map((whole) => {
    if (!Number.isInteger(groups) || whole.shape[whole.rank - 1] % groups !== 0) {
      throw new Error(
        `the filter [${filter.shape.join()}] does not divide the channels into groups`,
      );
    }
    return tf.split(whole, groups, -1);
  });
  return tf.concat(
    xs.map((part, i) => convolve(part as never, filters[i] as never)),
    -1,
  );
}

const groupsOf = (channels: number[], filter: tf.Tensor): number =>
  channels[channels.length - 1] / filter.shape[filter.rank - 2];

function convolution(node: GraphNode): (inputs: tf.Tensor[]) => tf.Tensor {
  const {strides, pad, dilations, spread} = windowOf(node);
  return ([x, given]) => {
    const filter = spread(given);
    const [height, width, channels] = filter.shape;
    const groups = groupsOf(x.shape, filter);
    if (channels === 1 && groups > 1) {
      const perChannel = tf.reshape<tf.Rank.R4>(filter, [height, width, groups, -1]);
      return tf.depthwiseConv2d(x as tf.Tensor4D, perChannel, strides, pad, 'NHWC', dilations);
    }
    return inGroups(x, filter, groups, (x, w) => tf.conv2d(x, w, strides, pad, 'NHWC', dilations));
  };
}

const Depthwise: Mend = (node) => {
  const {strides, pad, dilations, spread} = windowOf(node);
  return withChannelsLast(node, ([x, filter]) =>
    tf.depthwiseConv2d(x as never, spread(filter) as never, strides, pad, 'NHWC', dilations),
  );
};

const ACTIVATIONS: Record<Activation, (y: tf.Tensor, slope: tf.Tensor | number) => tf.Tensor> = {
  linear: (y) => y,
  elu: (y) => tf.elu(y),
  leakyrelu: (y, slope) => tf.leakyRelu(y, slope as number),
  prelu: (y, slope) => tf.prelu(y, slope as tf.Tensor),
  relu: (y) => tf.relu(y),
  relu6: (y) => tf.relu6(y),
  sigmoid: (y) => tf.sigmoid(y),
};

/** Whether tfjs's fused ops can do all that the node asks for. 'noop' stands for no bias. */
export function canFuse([first = 'noop', activation = 'linear', third]: string[]): boolean {
  return ['biasadd', 'noop'].includes(first) && Object.hasOwn(ACTIVATIONS, activation) && !third;
}

const Fused: Mend = (node) => {
  const {strides, pad, dilations, spread} = windowOf(node);
  const [first, activation = 'linear'] = node.attrParams.fusedOps.value as [string, Activation?];
  const leakyreluAlpha = numberAttr(node, 'leakyrelu_alpha', 0.2);
  const isDepthwise = node.op !== '_FusedConv2D';
  const fused = isDepthwise ? tf.fused.depthwiseConv2d : tf.fused.conv2d;
  const unfused = convolution(node);
  const isFirst = isChannelsFirst(node);
  return withChannelsLast(node, ([x, filter, ...extra]) => {
    const bias = first === 'biasadd' ? extra.shift() : undefined;
    let slopes = activation === 'prelu' ? extra[0] : undefined;
    if (isFirst && slopes?.rank === 3) slopes = tf.transpose(slopes, [1, 2, 0]);
    if (!isDepthwise && groupsOf(x.shape, filter) !== 1) {
      const y = unfused([x, filter]);
      return ACTIVATIONS[activation](bias ? tf.add(y, bias) : y, slopes ?? leakyreluAlpha);
    }
    return fused({
      x: x as tf.Tensor4D,
      filter: spread(filter) as tf.Tensor4D,
      strides,
      pad: pad as 'same',
      dilations,
      bias,
      activation,
      preluActivationWeights: slopes,
      leakyreluAlpha,
    });
  });
};

const Conv2DBackpropInput: Mend = (node) => {
  const [strides, dilations] = [spatial(node, 'strides'), spatial(node, 'dilations')];
  const pad = paddingOf(node);
  const transposed = ([sizes, filter, dy]: tf.Tensor[]): tf.Tensor => {
    const [batch, channels] = [dy.shape[0], filter.shape[2]!];
    const given = [...sizes.dataSync()];
    // The sizes may also be only the height and the width.
    const shape = given.length === 2 ? [batch, ...given, channels] : channelsLast(node, given);
    return inGroups(dy, dilatedFilter(filter, dilations), groupsOf(shape, filter), (dy, w) =>
      tf.conv2dTranspose(dy, w, [batch, shape[1], shape[2], channels], strides, pad),
    );
  };
  return withChannelsLast(node, transposed, 2);
};

const Conv3D: Mend = (node) => {
  const {strides, pad, dilations, spread} = windowOf<Triple>(node);
  return withChannelsLast(node, ([x, filter]) =>
    inGroups(x, spread(filter), groupsOf(x.shape, filter), (x, w) =>
      tf.conv3d(x, w, strides, pad as 'same', 'NDHWC', dilations),
    ),
  );
};

function pool(op: (x: never, size: never, strides: never, pad: never) => tf.Tensor): Mend {
  return (node) => {
    const pad = paddingOf(node);
    if (!isChannelsFirst(node) && typeof pad === 'string') return;
    const [size, strides] = [spatial<never>(node, 'ksize'), spatial<never>(node, 'strides')];
    return withChannelsLast(node, ([x]) => op(x as never, size, strides, pad as never));
  };
}

const DepthToSpace: Mend = (node) => {
  const block = numberAttr(node, 'block_size');
  return (
    isChannelsFirst(node) && {
      instead([x]) {
        const [batch, depth, height, width] = x.shape;
        const blocks = tf.reshape(x, [batch, block, block, depth / block ** 2, height, width]);
        const moved = tf.transpose(blocks, [0, 3, 4, 1, 5, 2]);
        return tf.reshape(moved, [batch, depth / block ** 2, height * block, width * block]);
      },
    }
  );
};

export const convolutions: Mends = {
  Conv2D: (node) => withChannelsLast(node, convolution(node)),
  Conv2DBackpropInput,
  Conv3D,
  DepthwiseConv2dNative: Depthwise,
  FusedDepthwiseConv2dNative: Fused,
  _FusedConv2D: Fused,
};

export const layouts: Mends = {
  AvgPool: pool(tf.avgPool),
  AvgPool3D: pool(tf.avgPool3d),
  MaxPool: pool(tf.maxPool),
  MaxPool3D: pool(tf.maxPool3d),
  BiasAdd: (node) =>
    isChannelsFirst(node) && {
      instead: ([x, bias]) => tf.add(x, tf.reshape(bias, [-1, ...x.shape.slice(2).fill(1)])),
    },
  DepthToSpace,
};
