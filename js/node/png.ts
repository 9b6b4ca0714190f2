// PNG, through pngjs.
import {inflateSync} from 'node:zlib';

import {PNG} from 'pngjs';
import type {ColorType} from 'pngjs';

import type {Decoder, ImageHeader} from './codec.js';

const SIGNATURE = '\x89PNG\r\n\x1a\n';
/** A chunk's length, type and checksum take four bytes each. */
const CHUNK_FRAME_BYTES = 12;
/** The colour type of 1, 2, 3 and 4 channels. */
const COLOR_TYPES: ColorType[] = [0, 4, 2, 6];
const PALETTE_TYPE = 3;

interface Layout extends ImageHeader {
  depth: number;
  /** The size of the uncompressed rows, without interlacing. */
  rowsBytes: number;
  compressed: Buffer[];
  /** Where the last chunk ends. Some programs append data of their own. */
  end: number;
}

function readLayout(file: Buffer): Layout {
  const chunks: {type: string; data: Buffer}[] = [];
  let end = SIGNATURE.length;
  while (chunks.at(-1)?.type !== 'IEND') {
    const start = end;
    end += CHUNK_FRAME_BYTES + (start + 4 <= file.length ? file.readUInt32BE(start) : 0);
    if (end > file.length) throw new Error('it is cut short');
    const type = file.toString('latin1', start + 4, start + 8);
    chunks.push({type, data: file.subarray(start + 8, end - 4)});
  }
  const {type, data} = chunks[0];
  if (type !== 'IHDR' || data.length !== 13) throw new Error('it has no standard header');
  const [width, height, depth, colorType] = [
    data.readUInt32BE(0),
    data.readUInt32BE(4),
    data[8],
    data[9],
  ];
  const hasPalette = colorType === PALETTE_TYPE;
  const samples = hasPalette ? 1 : COLOR_TYPES.indexOf(colorType as ColorType) + 1;
  const paletteChannels = chunks.some((chunk) => chunk.type === 'tRNS') ? 4 : 3;
  return {
    width,
    height,
    channels: hasPalette ? paletteChannels : samples,
    depth,
    rowsBytes: height * (1 + Math.ceil((width * samples * depth) / 8)),
    compressed: chunks.filter((chunk) => chunk.type === 'IDAT').map((chunk) => chunk.data),
    end,
  };
}

function readPixels(file: Buffer): ArrayLike<number> {
  const {depth, height, rowsBytes, compressed, end} = readLayout(file);
  // pngjs does not notice a damaged stream, and would return uninitialised memory. Interlacing adds
  // less than four bytes per row.
  const rows = inflateSync(Buffer.concat(compressed), {
    maxOutputLength: rowsBytes + 4 * height + 16,
  });
  if (rows.length < rowsBytes) throw new Error('it has fewer rows than its header says');

  const png = PNG.sync.read(file.subarray(0, end), {skipRescale: depth === 16});
  // TensorFlow keeps the high byte of a 16-bit sample.
  const toByte = (sample: number): number =>
    depth === 16 ? sample >> 8 : (sample * 255) / (2 ** depth - 1);
  const pixels = depth === 16 ? png.data.map(toByte) : png.data;

  // pngjs turns the colour that is marked as transparent into black.
  const color = (png as {transColor?: number[]}).transColor?.map(toByte);
  for (let i = 0; color && i < pixels.length; i += 4) {
    if (pixels[i + 3] === 0) pixels.fill(color[0], i, i + 3).set(color, i);
  }
  return pixels;
}

export const png: Decoder = {
  name: 'PNG',
  signature: SIGNATURE,
  channelChoices: [0, 1, 2, 3, 4],
  readHeader: readLayout,
  readPixels,
};

/** `level` is zlib's. */
export function writePng(
  samples: Uint8ClampedArray,
  {width, height, channels}: ImageHeader,
  level: number,
): Uint8Array {
  const colorType = COLOR_TYPES[channels - 1];
  const image = {width, height, data: Buffer.from(samples.buffer)} as PNG;
  const options = {colorType, inputColorType: colorType, deflateLevel: level, deflateStrategy: 1};
  return new Uint8Array(PNG.sync.write(image, options));
}
