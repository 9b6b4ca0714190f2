// What the image functions need of each file format.

/** As int32 RGBA, such an image takes a quarter of the heap. */
const MOST_PIXELS = 8192 * 8192;

export interface ImageSize {
  width: number;
  height: number;
  /** 1 is grey, 2 grey and alpha, 3 RGB, and 4 RGBA. */
  channels: number;
}

export interface DecodeOptions {
  /** The channels that the caller wants. 0 stands for the file's own. */
  channels: number;
  /** The options from here on are for JPEG. This one divides the width and the height. */
  ratio?: number;
  fancyUpscaling?: boolean;
  tryRecoverTruncated?: boolean;
  fastDct?: boolean;
  /** For GIF: whether to read all frames, or only the first. */
  animated?: boolean;
}

/** A file whose header has been read. That decodes no pixel, so it is quick at any size. */
export interface OpenImage extends ImageSize {
  /** How many frames `read` gives, if the result is an animation. */
  frames?: number;
  /** The memory that the codec needs, if that can be many times the size of the result. */
  workingBytes?: number;
  /** Gives the samples, row by row, with the wanted channels. */
  read(): Int32Array;
}

export type OpenFile = (file: Buffer, options: DecodeOptions) => OpenImage;

export function requireSize({width, height}: ImageSize, frames = 1): void {
  const pixels = frames * width * height;
  if (pixels > 0 && pixels <= MOST_PIXELS) return;
  const size = `${frames === 1 ? '' : `${frames} frames of `}${width} × ${height}`;
  throw new Error(`an image must have 1 to ${MOST_PIXELS} pixels, not ${size}`);
}

/** Alpha is dropped, not blended. Grey is the luma of ITU-R BT.601. */
export function pickChannels(rgba: ArrayLike<number>, channels: number): Int32Array {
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
