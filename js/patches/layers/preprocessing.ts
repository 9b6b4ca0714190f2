// Layers that resize and crop images, or encode categories.
import {cast, denseBincount, expandDims, gather, image, range} from '@tensorflow/tfjs-core';
import type {Tensor, Tensor2D, Tensor4D} from '@tensorflow/tfjs-core';

import {streamOf, uniform} from '../../ops/draw.js';
import {activeBackend} from '../../runtime/backend.js';
import {ENGINE} from '../../runtime/engine.js';
import {has, patch} from '../patch.js';
import type {Patch} from '../patch.js';
import {cropCenter, cropToAspectRatio, sizeOf, withImageSize} from './cropping.js';
import {calling, channelAxis, moveAxis, withSize} from './layer.js';
import type {StockLayer} from './layer.js';
import {keeping} from './options.js';

interface ImageLayer extends StockLayer {
  readonly height: number;
  readonly width: number;
  readonly size: number[];
  readonly interpolation?: string;
  readonly cropToAspectRatio?: boolean;
  readonly halfPixelCenters?: boolean;
  readonly widthLower: number;
  readonly widthUpper: number;
  readonly randomGenerator: {seed?: number | null};
}

interface CategoryEncoding extends StockLayer {
  readonly numTokens: number;
  readonly outputMode: string;
}

function resize(layer: ImageLayer, x: Tensor, size: number[], halfPixelCenters = false): Tensor {
  const op = layer.interpolation === 'nearest' ? image.resizeNearestNeighbor : image.resizeBilinear;
  return op(x as Tensor4D, size as [number, number], false, halfPixelCenters);
}

/** The members of a layer whose output has the size of its `height` and `width`. */
const toOwnSize =
  (compute: (layer: ImageLayer, x: Tensor, size: number[]) => Tensor) =>
  (stock: ImageLayer): Partial<ImageLayer> & ThisType<ImageLayer> => ({
    ...keeping(stock, {legacy: false}),
    ...calling(stock, (layer, x) =>
      layer.legacy ? undefined : compute(layer, x, [layer.height, layer.width]),
    ),
    computeOutputShape(shape) {
      // The layers after it have weights for the shape that tfjs declared.
      if (this.legacy) return stock.computeOutputShape.call(this, shape);
      return withImageSize(shape, [this.height, this.width]);
    },
  });

export const preprocessingPatches: Patch[] = [
  patch<ImageLayer>({
    name: 'resizing',
    reason:
      'resizing declares a shape without the batch, so few layers can follow it. It samples other points than Keras, and `cropToAspectRatio` does not crop.',
    target: 'Resizing',
    probe: has('call'),
    replace: toOwnSize((layer, x, size) =>
      resize(layer, layer.cropToAspectRatio ? cropToAspectRatio(layer, x) : x, size, true),
    ),
  }),

  patch<ImageLayer>({
    name: 'center-crop',
    reason:
      "centerCrop skips rows and columns, and distorts an image that is too small. It overwrites the shape of the model's input.",
    target: 'CenterCrop',
    probe: has('call'),
    replace: toOwnSize((layer, x, size) =>
      sizeOf(x).every((length, i) => length >= size[i])
        ? cropCenter(x, size)
        : cast(resize(layer, cropToAspectRatio(layer, x), size, true), x.dtype),
    ),
  }),

  patch<ImageLayer>({
    name: 'upsampling-half-pixel',
    reason: 'Bilinear upsampling cannot use half-pixel centres, which a Keras model needs.',
    target: 'UpSampling2D',
    probe: has('call'),
    replace: (stock) => ({
      ...keeping(stock, {halfPixelCenters: false}),
      ...calling(stock, (layer, x) => {
        if (!layer.halfPixelCenters) return undefined;
        const images = moveAxis(x, channelAxis(layer), -1);
        const size = sizeOf(images).map((length, i) => length * layer.size[i]);
        return moveAxis(resize(layer, images, size, true), -1, channelAxis(layer));
      }),
    }),
  }),

  patch<ImageLayer>({
    name: 'random-width',
    reason: 'randomWidth also acts at inference, and declares a shape that no layer can follow.',
    target: 'RandomWidth',
    probe: has('call'),
    replace: (stock) => ({
      ...keeping(stock, {halfPixelCenters: false}),
      ...calling(stock, (layer, x, {training}) => {
        if (!training) return x;
        const stream = streamOf(layer, layer.randomGenerator.seed);
        // The output's shape depends on the draw, so it must be read, and the step is not replayed.
        const [factor] = uniform([], 1 + layer.widthLower, 1 + layer.widthUpper, stream).dataSync();
        const [height, width] = sizeOf(x);
        return resize(layer, x, [height, Math.floor(factor * width) || 1], layer.halfPixelCenters);
      }),
      computeOutputShape: (shape) => withSize(shape, -2, null),
    }),
  }),

  patch<CategoryEncoding>({
    name: 'category-encoding',
    reason:
      "categoryEncoding overwrites the shape of the model's input. It reads its input to check it, so a step cannot be compiled.",
    target: 'CategoryEncoding',
    probe: has('call'),
    replace: (stock) => ({
      ...calling(stock, ({numTokens, outputMode}, x, {countWeights}) => {
        const isOneHot = outputMode === 'oneHot';
        const isPlain = isOneHot || outputMode === 'multiHot' || outputMode === 'count';
        if (!isPlain || countWeights || x.rank === 0 || ENGINE.backend !== activeBackend()) {
          return undefined;
        }
        // This returns the tokens as they are, but our kernel refuses any that is out of range.
        const tokens = gather(range(0, numTokens, 1, 'int32'), cast(x, 'int32'));
        const rows = isOneHot && x.shape.at(-1) !== 1 ? expandDims(tokens, -1) : tokens;
        return denseBincount(rows as Tensor2D, [], numTokens, outputMode !== 'count');
      }),
      computeOutputShape(shape) {
        return stock.computeOutputShape.call(this, shape && [...shape]);
      },
    }),
  }),
];
