// tfjs-node's image functions: its arguments, and its rules for channels.
import {Tensor, tensor3d} from '@tensorflow/tfjs-core';
import type {Tensor3D, Tensor4D} from '@tensorflow/tfjs-core';

import {messageOf} from '../loader/failure.js';
import type {Decoder, ImageHeader} from './codec.js';
import {jpeg, writeJpeg} from './jpeg.js';
import {png, writePng} from './png.js';

/** As int32 RGBA, such an image takes a quarter of the heap. */
const MOST_PIXELS = 8192 * 8192;
/** Formats that we recognise by their first bytes, only to name them in the error. */
const OTHER_FORMATS = {
  GIF: /^GIF8/,
  BMP: /^BM/,
  WebP: /^RIFF.{4}WEBP/s,
  TIFF: /^(II\*|MM.\*)/,
  'HEIC or AVIF': /^.{4}ftyp/s,
};

function requireOneOf(name: string, value: unknown, choices: unknown[]): void {
  if (choices.includes(value)) return;
  const list = choices.map((choice) => JSON.stringify(choice)).join(' or ');
  throw new Error(`${name} must be ${list}, not ${JSON.stringify(value)}`);
}

function requireInteger(name: string, value: number, least: number, most: number): void {
  if (Number.isInteger(value) && value >= least && value <= most) return;
  throw new Error(`${name} must be an integer from ${least} to ${most}, not ${value}`);
}

function requireSize({width, height}: ImageHeader): void {
  if (width * height > 0 && width * height <= MOST_PIXELS) return;
  throw new Error(`an image must have 1 to ${MOST_PIXELS} pixels, not ${width} × ${height}`);
}

function decoderFor(file: Buffer): Decoder {
  const start = file.toString('latin1', 0, 12);
  const decoder = [png, jpeg].find(({signature}) => start.startsWith(signature));
  if (decoder) return decoder;
  const other = Object.entries(OTHER_FORMATS).find(([, pattern]) => pattern.test(start))?.[0];
  const found = other ?? (file.length === 0 ? 'empty' : 'neither, or is damaged');
  throw new Error(`Only PNG and JPEG images can be decoded, and this file is ${found}`);
}

/** Alpha is dropped, not blended. Grey is the luma of ITU-R BT.601. */
function pickChannels(rgba: ArrayLike<number>, channels: number): Int32Array {
  const values = new Int32Array((rgba.length / 4) * channels);
  for (let from = 0, to = 0; from < rgba.length; from += 4) {
    if (channels < 3) {
      values[to++] = 0.299 * rgba[from] + 0.587 * rgba[from + 1] + 0.114 * rgba[from + 2] + 0.5;
    } else {
      for (let c = 0; c < 3; c++) values[to++] = rgba[from + c];
    }
    if (channels % 2 === 0) values[to++] = rgba[from + 3];
  }
  return values;
}

/** Averages blocks of `ratio` × `ratio` pixels. Those at the right and the bottom may be smaller. */
function shrink(
  values: Int32Array,
  {width, height, channels}: ImageHeader,
  ratio: number,
): Tensor3D {
  const [rows, columns] = [Math.ceil(height / ratio), Math.ceil(width / ratio)];
  const means = new Float32Array(rows * columns * channels);
  for (let y = 0, from = 0; y < height; y++) {
    const row = Math.floor(y / ratio);
    for (let x = 0; x < width; x++) {
      const column = Math.floor(x / ratio);
      const count = Math.min(ratio, height - row * ratio) * Math.min(ratio, width - column * ratio);
      const to = (row * columns + column) * channels;
      for (let c = 0; c < channels; c++) means[to + c] += values[from++] / count;
    }
  }
  return tensor3d(Int32Array.from(means, Math.round), [rows, columns, channels], 'int32');
}

function decode(contents: Uint8Array, wanted: number, ratio = 1): Tensor3D {
  if (!ArrayBuffer.isView(contents)) {
    throw new Error("To decode an image, pass the file's bytes as a Buffer or a Uint8Array");
  }
  const file = Buffer.from(contents.buffer, contents.byteOffset, contents.byteLength);
  const decoder = decoderFor(file);
  try {
    requireOneOf('channels', wanted, decoder.channelChoices);
    const header = decoder.readHeader(file);
    requireSize(header);
    const channels = wanted || header.channels;
    const values = pickChannels(decoder.readPixels(file), channels);
    if (ratio > 1) return shrink(values, {...header, channels}, ratio);
    return tensor3d(values, [header.height, header.width, channels], 'int32');
  } catch (cause) {
    throw new Error(`Cannot decode the ${decoder.name} file: ${messageOf(cause)}`, {cause});
  }
}

/** Gives int32 values from 0 to 255, as [height, width, channels]. 0 channels means the file's own. */
export function decodePng(contents: Uint8Array, channels = 0, dtype = 'int32'): Tensor3D {
  requireOneOf('dtype', dtype, ['int32']);
  return decode(contents, channels);
}

/** As decodePng, and `ratio` divides the width and the height. The later arguments are ignored. */
export const decodeJpeg: (
  contents: Uint8Array,
  channels?: number,
  ratio?: number,
  fancyUpscaling?: boolean,
  tryRecoverTruncated?: boolean,
  acceptableFraction?: number,
  dctMethod?: string,
) => Tensor3D = (contents, channels = 0, ratio = 1) => {
  requireOneOf('ratio', ratio, [1, 2, 4, 8]);
  return decode(contents, channels, ratio);
};

/** As in TensorFlow, each of the three functions reads both formats. */
export const decodeImage: (
  contents: Uint8Array,
  channels?: number,
  dtype?: string,
  expandAnimations?: boolean,
) => Tensor3D | Tensor4D = decodePng;

/** Drops each value's fraction, and clamps it to a byte. */
async function samplesOf(
  image: Tensor3D,
  channelChoices: number[],
): Promise<[Uint8ClampedArray, ImageHeader]> {
  if (!(image instanceof Tensor) || image.rank !== 3) {
    throw new Error('To encode an image, pass a tensor of shape [height, width, channels]');
  }
  const [height, width, channels] = image.shape;
  const header = {width, height, channels};
  requireOneOf("The image's dtype", image.dtype, ['int32', 'float32', 'bool']);
  requireOneOf("The image's channel count", channels, channelChoices);
  requireSize(header);
  return [new Uint8ClampedArray((await image.data()).map(Math.trunc)), header];
}

/** Takes 1 to 4 channels. `compression` is zlib's level, or -1 for its default. */
export async function encodePng(image: Tensor3D, compression = 1): Promise<Uint8Array> {
  requireInteger('compression', compression, -1, 9);
  return writePng(...(await samplesOf(image, [1, 2, 3, 4])), compression);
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
  const [samples, header] = await samplesOf(image, {'': [1, 3], grayscale: [1], rgb: [3]}[format]);
  return writeJpeg(samples, header, {
    quality,
    progressive,
    chromaDownsampling,
    densityUnit,
    xDensity,
    yDensity,
    xmpMetadata,
  });
}
