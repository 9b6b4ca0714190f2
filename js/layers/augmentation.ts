// The layers that augment images in training. No draw is read, so their steps are replayed.
import * as tf from '@tensorflow/tfjs-core';

import {cropToAspectRatio} from '../patches/layers/cropping.js';
import {channelAxis, moveAxis} from '../patches/layers/layer.js';
import {define} from './definition.js';
import type {Call, Fields} from './definition.js';
import * as option from './options.js';
import type {Options} from './options.js';
import {mapAxes, spatialAxes} from './shapes.js';

const COMMON = {dataFormat: option.dataFormat, seed: option.seed};

type Range = number | number[];

/** A pair of bounds, or a number that stands for both. */
const factor = (least: number) =>
  option.required<Range>(`a number in [${least}, 1], or a pair of them`, (given) => {
    const isInside = (x: unknown) => typeof x === 'number' && x >= least && x <= 1;
    return isInside(given) || option.isListOf(given, isInside, 2);
  });

const valueRange = option.optional(
  option.required<number[]>(
    'a rising pair of numbers',
    (pair) => option.isListOf(pair, Number.isFinite, 2) && pair[0] <= pair[1],
  ),
  [0, 255],
);

/** A number from the range for each image. */
function drawn({uniform}: Call, shape: number[], range: Range): tf.Tensor {
  const bounds = typeof range === 'number' ? [-range, range] : range;
  return uniform(shape, Math.min(...bounds), Math.max(...bounds));
}

const perImage = (x: tf.Tensor): number[] => [x.shape[0], 1, 1, 1];

/** Runs `change` on float images with the channels last. */
function withChannelsLast(
  layer: {dataFormat: string},
  x: tf.Tensor,
  change: (images: tf.Tensor4D) => tf.Tensor,
): tf.Tensor {
  const images = moveAxis(tf.cast(x, 'float32'), channelAxis(layer), -1);
  return moveAxis(change(images as tf.Tensor4D), -1, channelAxis(layer));
}

const augmentation = <O extends Options>(
  className: string,
  options: O,
  change: (layer: Fields<O>, images: tf.Tensor4D, call: Call) => tf.Tensor,
) =>
  define({
    className,
    options: {...options, ...COMMON},
    rank: 4,
    call: (layer, [x], call) =>
      call.training
        ? withChannelsLast(layer as Fields<typeof COMMON>, x, (images) =>
            change(layer, images, call),
          )
        : x,
  });

export const randomFlip = augmentation(
  'RandomFlip',
  {mode: option.oneOf('horizontalAndVertical', 'horizontal', 'vertical')},
  ({mode}, images, {uniform}) =>
    ({horizontalAndVertical: [1, 2], horizontal: [2], vertical: [1]})[mode].reduce(
      (x, axis) => tf.where(tf.less(uniform(perImage(x)), 0.5), tf.reverse(x, axis), x),
      images,
    ),
);

export const randomBrightness = augmentation(
  'RandomBrightness',
  {factor: factor(-1), valueRange},
  ({factor, valueRange: [min, max]}, images, call) => {
    const shift = tf.mul(drawn(call, perImage(images), factor), max - min);
    return tf.clipByValue(tf.add(images, shift), min, max);
  },
);

export const randomContrast = augmentation(
  'RandomContrast',
  {factor: factor(0), valueRange},
  ({factor, valueRange: [min, max]}, images, {uniform}) => {
    const [less, more = less] = [factor].flat();
    const mean = tf.mean(images, [1, 2], true);
    const gain = uniform(perImage(images), 1 - less, 1 + more);
    return tf.clipByValue(tf.add(tf.mul(tf.sub(images, mean), gain), mean), min, max);
  },
);

/** It is not random, and acts in a prediction too. A channel of one value stays as it is. */
export const autoContrast = define({
  className: 'AutoContrast',
  options: {valueRange, dataFormat: option.oneOf('channelsLast')},
  rank: 4,
  call({valueRange: [min, max]}, [images]) {
    const x = tf.cast(images, 'float32');
    const low = tf.min(x, [1, 2], true);
    const span = tf.sub(tf.max(x, [1, 2], true), low);
    const isFlat = tf.equal(span, 0);
    const share = tf.div(tf.sub(x, low), tf.where(isFlat, 1, span));
    return tf.where(isFlat, x, tf.add(tf.mul(share, max - min), min));
  },
});

const WARP = {
  fillMode: option.oneOf('reflect', 'constant', 'nearest', 'wrap'),
  fillValue: option.optional(option.number, 0),
  interpolation: option.oneOf('bilinear', 'nearest'),
};

type Coefficient = tf.Tensor | number;

/**
 * Each row of the matrix gives a coordinate of the point to sample, from the pixel's own x and y and
 * a shift. All are measured from the middle of the image.
 */
function warp(layer: Fields<typeof WARP>, images: tf.Tensor4D, matrix: Coefficient[][]): tf.Tensor {
  const [count, height, width] = images.shape;
  const middle = [(width - 1) / 2, (height - 1) / 2];
  const coefficients = matrix.flatMap(([x, y, shift], i) => {
    const moved = tf.add(tf.mul(x, middle[0]), tf.mul(y, middle[1]));
    return [x, y, tf.sub(tf.add(shift, middle[i]), moved)];
  });
  const columns = [...coefficients, 0, 0].map((each) => tf.add(tf.zeros([count]), each));
  const {interpolation, fillMode, fillValue} = layer;
  const transforms = tf.stack(columns, 1) as tf.Tensor2D;
  return tf.image.transform(images, transforms, interpolation, fillMode, fillValue);
}

export const randomRotation = augmentation(
  'RandomRotation',
  {factor: factor(-1), ...WARP},
  (layer, images, call) => {
    const angle = tf.mul(drawn(call, [images.shape[0]], layer.factor), 2 * Math.PI);
    const [cos, sin] = [tf.cos(angle), tf.sin(angle)];
    return warp(layer, images, [
      [cos, tf.neg(sin), 0],
      [sin, cos, 0],
    ]);
  },
);

export const randomTranslation = augmentation(
  'RandomTranslation',
  {heightFactor: factor(-1), widthFactor: factor(-1), ...WARP},
  (layer, images, call) => {
    const [count, height, width] = images.shape;
    return warp(layer, images, [
      [1, 0, tf.mul(drawn(call, [count], layer.widthFactor), -width)],
      [0, 1, tf.mul(drawn(call, [count], layer.heightFactor), -height)],
    ]);
  },
);

export const randomZoom = augmentation(
  'RandomZoom',
  {heightFactor: factor(-1), widthFactor: option.optional(factor(-1)), ...WARP},
  (layer, images, call) => {
    const zoom = (range: Range) => tf.add(drawn(call, [images.shape[0]], range), 1);
    const vertical = zoom(layer.heightFactor);
    return warp(layer, images, [
      [layer.widthFactor === null ? vertical : zoom(layer.widthFactor), 0, 0],
      [0, vertical, 0],
    ]);
  },
);

export const randomCrop = define({
  className: 'RandomCrop',
  options: {
    height: option.count,
    width: option.count,
    resizeToPredict: option.flag(true),
    ...COMMON,
  },
  rank: 4,
  // Keras 3 predicts on the whole image. Unlike Keras 2, it saves the dataFormat.
  loaded: (config) => ({resizeToPredict: !config.dataFormat, ...config}),
  outputShape: (layer, [shape]) =>
    mapAxes(shape, spatialAxes(layer, 2), (_, i) => [layer.height, layer.width][i]),
  call: (layer, [x], {training, uniform}) =>
    withChannelsLast(layer, x, (images) => {
      if (!training && !layer.resizeToPredict) return images;
      const size: [number, number] = [layer.height, layer.width];
      const spare = size.map((length, i) => images.shape[i + 1] - length);
      if (!training || Math.min(...spare) < 0) {
        return tf.image.resizeBilinear(cropToAspectRatio(layer, images), size, false, true);
      }
      // As in Keras, all the images of a batch are cut at the same place.
      return size.reduce((y, length, i) => {
        const start = tf.cast(uniform([], 0, spare[i] + 1), 'int32');
        return tf.gather(y, tf.add(tf.range(0, length, 1, 'int32'), start), i + 1);
      }, images);
    }),
});

/** Keras's other augmentations do nothing in a prediction, so a model that has one can predict. */
export const predictionOnly = `AugMix CutMix Equalization MixUp RandAugment RandomColorDegeneration
  RandomColorJitter RandomElasticTransform RandomErasing RandomGaussianBlur RandomGrayscale RandomHue
  RandomInvert RandomPerspective RandomPosterization RandomSaturation RandomSharpness RandomShear
  Solarization`
  .split(/\s+/)
  .map((className) =>
    define({
      className,
      options: {},
      keepsAnyOption: true,
      call(layer, [x], {training}) {
        if (!training) return x;
        const {name} = layer as {name: string};
        throw new Error(
          `The ${className} layer ${name} can predict, but not train. Train a model without it, or register a class for ${className}`,
        );
      },
    }),
  );
