// tfjs-node's functions that decode an image: their arguments, and the limits on size.
import {expandDims, tensor, tidy} from '@tensorflow/tfjs-core';
import type {Tensor, Tensor3D, Tensor4D} from '@tensorflow/tfjs-core';

import {mainLauncher} from '../../api/shared.js';
import {messageOf} from '../../runtime/errors.js';
import {requireRoom} from '../../runtime/room.js';
import {requireOneOf} from '../arguments.js';
import {onDemand} from '../on-demand.js';
import type {DecodeOptions, OpenFile} from './codec.js';

interface Format {
  name: string;
  /** Matches the first bytes of a file, as Latin-1 text. */
  signature: RegExp;
  /** The channel counts that a caller may ask for. 0 is the file's own. */
  channelChoices: number[];
  load: () => {open: OpenFile};
}

const FORMATS: Format[] = [
  {name: 'JPEG', signature: /^\xff\xd8\xff/, channelChoices: [0, 1, 3], load: onDemand.jpeg},
  {name: 'PNG', signature: /^\x89PNG\r\n.\n/, channelChoices: [0, 1, 2, 3, 4], load: onDemand.png},
  {name: 'GIF', signature: /^GIF8[79]a/, channelChoices: [0, 1, 3, 4], load: onDemand.gif},
  {name: 'BMP', signature: /^BM/, channelChoices: [0, 1, 3, 4], load: onDemand.bmp},
];
/** Formats that we recognise by their first bytes, only to name them in the error. */
const OTHER_FORMATS = {
  WebP: /^RIFF.{4}WEBP/s,
  TIFF: /^(II\*|MM.\*)/,
  'HEIC or AVIF': /^.{4}ftyp/s,
};

function formatOf(file: Buffer): Format {
  const start = file.toString('latin1', 0, 12);
  const format = FORMATS.find(({signature}) => signature.test(start));
  if (format) return format;
  const other = Object.entries(OTHER_FORMATS).find(([, pattern]) => pattern.test(start))?.[0];
  const found = other ?? (file.length === 0 ? 'empty' : 'none of them, or is damaged');
  throw new Error(`Only JPEG, PNG, GIF and BMP images can be decoded, and this file is ${found}`);
}

function decode<Image extends Tensor>(contents: Uint8Array, options: DecodeOptions): Image {
  if (!ArrayBuffer.isView(contents)) {
    throw new Error("To decode an image, pass the file's bytes as a Buffer or a Uint8Array");
  }
  const file = Buffer.from(contents.buffer, contents.byteOffset, contents.byteLength);
  const format = formatOf(file);
  try {
    requireOneOf('channels', options.channels, format.channelChoices);
    const image = format.load().open(file, options);
    const {frames, height, width, channels, workingBytes = 0} = image;
    const shape = [...(frames ? [frames] : []), height, width, channels];
    const tensorBytes = shape.reduce((bytes, side) => bytes * side, Int32Array.BYTES_PER_ELEMENT);
    requireRoom(Math.max(tensorBytes, workingBytes), mainLauncher().memoryLimit);
    return tensor(image.read(), shape, 'int32') as Image;
  } catch (cause) {
    throw new Error(`Cannot decode the ${format.name} file: ${messageOf(cause)}`, {cause});
  }
}

/**
 * Gives int32 values from 0 to 255, as [height, width, channels]. 0 channels means the file's own.
 * A GIF gives [frames, height, width, channels], or with `expandAnimations` false its first frame.
 */
export function decodeImage(
  contents: Uint8Array,
  channels = 0,
  dtype = 'int32',
  expandAnimations = true,
): Tensor3D | Tensor4D {
  requireOneOf('dtype', dtype, ['int32']);
  return decode(contents, {channels, animated: expandAnimations});
}

/** As decodeImage. This function and the next two read any format, and one frame of a GIF. */
export function decodePng(contents: Uint8Array, channels = 0, dtype = 'int32'): Tensor3D {
  return decodeImage(contents, channels, dtype, false) as Tensor3D;
}

export function decodeBmp(contents: Uint8Array, channels = 0): Tensor3D {
  return decode(contents, {channels});
}

/**
 * `ratio` divides the width and the height. With `tryRecoverTruncated`, the missing part of a file is
 * grey, however large it is: `acceptableFraction` has no effect, as in TensorFlow.
 */
export function decodeJpeg(
  contents: Uint8Array,
  channels = 0,
  ratio = 1,
  fancyUpscaling = true,
  tryRecoverTruncated = false,
  acceptableFraction = 1, // eslint-disable-line @typescript-eslint/no-unused-vars
  dctMethod = '',
): Tensor3D {
  requireOneOf('ratio', ratio, [1, 2, 4, 8]);
  requireOneOf('dctMethod', dctMethod, ['', 'INTEGER_FAST', 'INTEGER_ACCURATE']);
  const fastDct = dctMethod === 'INTEGER_FAST';
  return decode(contents, {channels, ratio, fancyUpscaling, tryRecoverTruncated, fastDct});
}

/** Gives [frames, height, width, 3]. An image of another format is one frame. */
export function decodeGif(contents: Uint8Array): Tensor4D {
  return tidy(() => {
    const image = decodeImage(contents, 3);
    return image.rank === 4 ? (image as Tensor4D) : expandDims<Tensor4D>(image);
  });
}
