// Convolutional layers. tfjs's own `call` still serves all the options that it gets right.
import {
  add,
  concat,
  conv1d,
  conv2d,
  conv2dTranspose,
  conv3d,
  conv3dTranspose,
  depthwiseConv2d,
  expandDims,
  pad,
  reshape,
  separableConv2d,
  split,
  squeeze,
  util,
} from '@tensorflow/tfjs-core';
import type {Tensor} from '@tensorflow/tfjs-core';

import {dilatedFilter} from '../../ops/dilated-filter.js';
import {has, patch} from '../patch.js';
import type {Patch} from '../patch.js';
import type {TensorFunction, Weight} from '../training/types.js';
import {
  calling,
  channelAxis,
  isChannelsFirst,
  moveAxis,
  moved,
  withFields,
  withSize,
} from './layer.js';
import type {StockLayer} from './layer.js';
import {keeping, serialized} from './options.js';
import {extents, transposedShape} from './transposed.js';

interface Convolution extends StockLayer {
  readonly rank: 1 | 2 | 3;
  readonly filters: number;
  readonly groups?: number;
  readonly kernelSize: number[];
  readonly strides: number[];
  readonly dilationRate: number[];
  readonly padding: 'valid' | 'same' | 'causal';
  readonly outputPadding?: number | number[];
  readonly activation: TensorFunction;
  readonly kernel: Weight;
  readonly depthwiseKernel: Weight;
  readonly pointwiseKernel: Weight;
  readonly bias: Weight | null;
  readonly depthwiseConstraint: unknown;
  readonly inputSpec: {axes: Record<number, number>}[];
}

/** One of tfjs's convolutions, whose own types each ask for one rank. */
type Op = (x: Tensor, ...rest: unknown[]) => Tensor;

const isDilated = ({dilationRate}: Convolution): boolean => dilationRate.some((rate) => rate > 1);

/** The member `call` of the layers that `applies` to. `convolve` always sees the channels last. */
const convolving = (
  stock: Convolution,
  applies: (layer: Convolution) => boolean,
  convolve: (layer: Convolution, x: Tensor) => Tensor,
) =>
  calling(stock, (layer, x) => {
    if (!applies(layer)) return undefined;
    const y = convolve(layer, moveAxis(x, channelAxis(layer), -1));
    const biased = layer.bias ? add(y, layer.bias.read()) : y;
    return layer.activation.apply(moveAxis(biased, -1, channelAxis(layer)));
  });

function convolveInGroups(layer: Convolution, x: Tensor): Tensor {
  const {rank, groups = 1, strides, dilationRate} = layer;
  const kernel = layer.kernel.read();
  let {padding} = layer;
  if (padding === 'causal' && rank === 1) {
    const margins = x.shape.map((_, axis) => [axis === 1 ? extents(layer)[0] - 1 : 0, 0]);
    x = pad(x, margins as [number, number][]);
    padding = 'valid';
  }
  if (rank < 3 && groups === x.shape.at(-1)) {
    // With a group for each channel, one depthwise convolution does it all. A line is one row.
    const planar = (sizes: number[]) => [1, ...sizes].slice(-2);
    const filter = reshape(kernel, [...planar(layer.kernelSize), groups, -1]);
    const image = rank === 1 ? expandDims(x, 1) : x;
    const dilations = planar(dilationRate);
    const y = (depthwiseConv2d as Op)(image, filter, planar(strides), padding, 'NHWC', dilations);
    return rank === 1 ? squeeze(y, [1]) : y;
  }
  const op = [conv1d, conv2d, conv3d][rank - 1] as Op;
  const perAxis = (sizes: number[]) => (rank === 1 ? sizes[0] : sizes);
  const convolve = (part: Tensor, filter: Tensor) =>
    op(part, filter, perAxis(strides), padding, undefined, perAxis(dilationRate));
  if (groups === 1) return convolve(x, kernel);
  const filters = split(kernel, groups, rank + 1);
  const parts = split(x, groups, rank + 1).map((part, i) => convolve(part, filters[i]));
  return concat(parts, rank + 1);
}

export const convolutionPatches: Patch[] = [
  patch<Convolution>({
    name: 'convolution',
    reason:
      'Causal padding is refused, and `groups` is ignored. With the channels first, conv1d returns them last, and is saved without its `dataFormat`.',
    target: ['Conv1D', 'Conv2D', 'Conv3D'],
    probe: has('build', 'call'),
    replace: (stock) => ({
      ...keeping(stock, {dataFormat: 'channelsLast', groups: 1}),
      ...convolving(
        stock,
        (layer) =>
          (layer.groups ?? 1) > 1 ||
          (layer.rank === 1 && (layer.padding === 'causal' || isChannelsFirst(layer))),
        convolveInGroups,
      ),
      build(shape) {
        const {groups = 1, filters} = this;
        if (groups === 1) return stock.build.call(this, shape);
        const channels = shape.at(channelAxis(this))!;
        util.assert(
          Number.isInteger(groups) &&
            groups > 0 &&
            channels % groups === 0 &&
            filters % groups === 0,
          () => `groups is ${groups}, but must divide ${channels} channels and ${filters} filters`,
        );
        stock.build.call(this, withSize(shape, channelAxis(this), channels / groups));
        this.inputSpec[0].axes = {[channelAxis(this)]: channels};
      },
      computeOutputShape(shape) {
        const layer = this.padding === 'causal' ? withFields(this, {padding: 'same'}) : this;
        return stock.computeOutputShape.call(layer, shape);
      },
    }),
  }),

  patch<Convolution>({
    name: 'transposed-convolution',
    reason: 'A transposed convolution ignores `dilationRate` and `outputPadding`.',
    target: ['Conv2DTranspose', 'Conv3DTranspose'],
    probe: has('call'),
    replace(stock) {
      const kept = keeping(stock, {outputPadding: null});
      return {
        ...kept,
        ...convolving(
          stock,
          (layer) => isDilated(layer) || layer.outputPadding !== undefined,
          (layer, x) => {
            const op = (layer.rank === 2 ? conv2dTranspose : conv3dTranspose) as Op;
            const shape = transposedShape(layer, x.shape);
            return op(
              x,
              dilatedFilter(layer.kernel.read(), layer.dilationRate),
              shape,
              layer.strides,
              layer.padding,
            );
          },
        ),
        computeOutputShape(shape) {
          const axis = channelAxis(this);
          return moved(transposedShape(this, moved(shape, axis, -1)), -1, axis);
        },
        getConfig() {
          return {...kept.getConfig.call(this), dilationRate: this.dilationRate};
        },
      };
    },
  }),

  patch<Convolution>({
    name: 'depthwise-convolution',
    reason:
      'depthwiseConv2d ignores `dilationRate`. It saves its regulariser in place of its constraint, and that file never opens.',
    target: 'DepthwiseConv2D',
    probe: has('call'),
    replace: (stock) => ({
      ...convolving(stock, isDilated, ({depthwiseKernel, strides, padding, dilationRate}, x) =>
        (depthwiseConv2d as Op)(x, depthwiseKernel.read(), strides, padding, 'NHWC', dilationRate),
      ),
      computeOutputShape(shape) {
        return stock.computeOutputShape.call(withFields(this, {kernelSize: extents(this)}), shape);
      },
      getConfig() {
        const depthwiseConstraint = serialized(this.depthwiseConstraint);
        return {...stock.getConfig.call(this), depthwiseConstraint};
      },
    }),
  }),

  patch<Convolution>({
    name: 'separable-convolution',
    reason:
      'separableConv2d ignores `pointwiseInitializer`, and is saved without its `depthMultiplier`, so the file never opens. With the channels first, it adds the bias along the rows. It refuses the files of Keras 2.',
    target: 'SeparableConv2D',
    probe: has('call'),
    replace(stock) {
      const kept = keeping(stock, {depthMultiplier: 1, legacy: false, pointwiseInitializer: null});
      return {
        ...kept,
        ...convolving(
          stock,
          (layer) => isChannelsFirst(layer) && !layer.legacy,
          ({depthwiseKernel, pointwiseKernel, strides, padding, dilationRate}, x) => {
            const kernels = [depthwiseKernel.read(), pointwiseKernel.read()];
            return (separableConv2d as Op)(x, ...kernels, strides, padding, dilationRate);
          },
        ),
        // Keras 2 saves a kernelInitializer that it does not use, beside the two that it does.
        stockOptions: (options) =>
          options.pointwiseInitializer ? {...options, kernelInitializer: null} : options,
        adoptOptions(options) {
          kept.adoptOptions!.call(this, {pointwiseInitializer: 'glorotUniform', ...options});
        },
      };
    },
  }),
];
