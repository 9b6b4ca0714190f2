// tfjs-node's functions that encode an image, and their arguments.
import {Tensor} from '@tensorflow/tfjs-core';
import type {Tensor3D} from '@tensorflow/tfjs-core';

import {requireInteger, requireOneOf} from '../arguments.js';
import {onDemand} from '../on-demand.js';
import {requireSize} from './codec.js';
import type {ImageSize} from './codec.js';

/** Drops each value's fraction, and clamps it to a byte. */
async function samplesOf(
  image: Tensor3D,
  channelChoices: number[],
): Promise<[Uint8ClampedArray, ImageSize]> {
  if (!(image instanceof Tensor) || image.rank !== 3) {
    throw new Error('To encode an image, pass a tensor of shape [height, width, channels]');
  }
  const [height, width, channels] = image.shape;
  const size = {width, height, channels};
  requireOneOf("The image's dtype", image.dtype, ['int32', 'float32', 'bool']);
  requireOneOf("The image's channel count", channels, channelChoices);
  requireSize(size);
  return [new Uint8ClampedArray((await image.data()).map(Math.trunc)), size];
}

/** Takes 1 to 4 channels. `compression` is zlib's level, or -1 for its default. */
export async function encodePng(image: Tensor3D, compression = 1): Promise<Uint8Array> {
  requireInteger('compression', compression, -1, 9);
  return onDemand.png().writePng(...(await samplesOf(image, [1, 2, 3, 4])), compression);
}

/** Takes 1 or 3 channels. A `format` must agree with them. The size is always optimised. */
export async function encodeJpeg(
  image: Tensor3D,
  format: '' | 'grayscale' | 'rgb' = '',
  quality = 95,
  progressive = false,
  optimizeSize = false, // eslint-disable-line @typescript-eslint/no-unused-vars
  chromaDownsampling = true,
  densityUnit: 'in' | 'cm' = 'in',
  xDensity = 300,
  yDensity = 300,
  xmpMetadata = '',
): Promise<Uint8Array> {
  requireOneOf('format', format, ['', 'grayscale', 'rgb']);
  requireInteger('quality', quality, 0, 100);
  requireOneOf('densityUnit', densityUnit, ['in', 'cm']);
  const [samples, size] = await samplesOf(image, {'': [1, 3], grayscale: [1], rgb: [3]}[format]);
  return onDemand.jpegEncoder().writeJpeg(samples, size, {
    quality,
    progressive,
    chromaDownsampling,
    densityUnit,
    xDensity,
    yDensity,
    xmpMetadata,
  });
}
