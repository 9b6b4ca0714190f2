// PNG, through pngjs.
import {deflateSync, inflateSync} from 'node:zlib';

import CRC32 from 'crc-32';
import {PNG} from 'pngjs';
import type {ColorType} from 'pngjs';

import {pickChannels, requireSize} from './codec.js';
import type {ImageSize, OpenFile} from './codec.js';

const SIGNATURE_BYTES = 8;
/** A chunk's length, type and checksum take four bytes each. */
const CHUNK_FRAME_BYTES = 12;
/** The colour type of 1, 2, 3 and 4 channels. */
const COLOR_TYPES: ColorType[] = [0, 4, 2, 6];
const PALETTE_TYPE = 3;
/** Each pass over the pixels: its first column and row, and its steps. */
const PLAIN_PASSES = [[0, 0, 1, 1]];
const INTERLACED_PASSES = [
  [0, 0, 8, 8],
  [4, 0, 8, 8],
  [0, 4, 4, 8],
  [2, 0, 4, 4],
  [0, 2, 2, 4],
  [1, 0, 2, 2],
  [0, 1, 1, 2],
];
/** How much spare data may follow the rows. */
const MOST_SPARE_BYTES = 2 ** 20;

interface Chunk {
  type: string;
  data: Buffer;
  whole: Buffer;
}

interface Layout extends ImageSize {
  depth: number;
  /** The size of the uncompressed rows. */
  rowsBytes: number;
  /** The chunks that say what the pixels mean. A flaw in any other is of no concern. */
  description: Chunk[];
  pixels: Chunk[];
}

/** Stops at the end of the pixels, so what follows them may be missing or damaged. */
function readChunks(file: Buffer): Chunk[] {
  const chunks: Chunk[] = [];
  for (let start = SIGNATURE_BYTES; ;) {
    const type = file.toString('latin1', start + 4, start + 8);
    if (chunks.at(-1)?.type === 'IDAT' && type !== 'IDAT') return chunks;
    if (type === 'IEND') throw new Error('it has no pixels');
    const end = start + CHUNK_FRAME_BYTES + (type ? file.readUInt32BE(start) : 0);
    if (end > file.length) throw new Error('it is cut short');
    chunks.push({type, data: file.subarray(start + 8, end - 4), whole: file.subarray(start, end)});
    start = end;
  }
}

const isIntact = ({whole}: Chunk): boolean =>
  CRC32.buf(whole.subarray(4, -4)) === whole.readInt32BE(whole.length - 4);

/** As libpng does, this passes over a transparency chunk that is damaged, or does not fit the image. */
function findTransparency(chunks: Chunk[], samples: number, palette?: Chunk): Chunk | undefined {
  const fits = ({length}: Buffer): boolean =>
    palette
      ? length > 0 && 3 * length <= palette.data.length
      : samples % 2 === 1 && length === 2 * samples;
  return chunks.find((chunk) => chunk.type === 'tRNS' && fits(chunk.data) && isIntact(chunk));
}

function readLayout(file: Buffer): Layout {
  const chunks = readChunks(file);
  const [header] = chunks;
  const {data} = header;
  if (header.type !== 'IHDR' || data.length !== 13) throw new Error('it has no standard header');
  const [width, height] = [data.readUInt32BE(0), data.readUInt32BE(4)];
  const [depth, colorType, , , isInterlaced] = data.subarray(8);
  const hasPalette = colorType === PALETTE_TYPE;
  const samples = hasPalette ? 1 : COLOR_TYPES.indexOf(colorType as ColorType) + 1;
  const palette = chunks.find(({type}) => hasPalette && type === 'PLTE');
  const transparency = findTransparency(chunks, samples, palette);
  let rowsBytes = 0;
  for (const [x, y, dx, dy] of isInterlaced ? INTERLACED_PASSES : PLAIN_PASSES) {
    const [columns, rows] = [Math.ceil((width - x) / dx), Math.ceil((height - y) / dy)];
    if (columns > 0) rowsBytes += rows * (1 + Math.ceil((columns * samples * depth) / 8));
  }
  return {
    width,
    height,
    channels: hasPalette ? (transparency ? 4 : 3) : samples,
    depth,
    rowsBytes,
    description: [header, palette, transparency].filter((chunk) => chunk !== undefined),
    pixels: chunks.filter(({type}) => type === 'IDAT'),
  };
}

/** pngjs does not notice a damaged stream, and would return uninitialised memory. */
function checkedStream({pixels, rowsBytes}: Layout): Buffer {
  const stream = Buffer.concat(pixels.map(({data}) => data));
  const rows = inflateSync(stream, {maxOutputLength: rowsBytes + MOST_SPARE_BYTES});
  if (rows.length < rowsBytes) throw new Error('it has fewer rows than its header says');
  return rows.length === rowsBytes ? stream : deflateSync(rows.subarray(0, rowsBytes), {level: 0});
}

/** The parts of a chunk. Its checksum is left at 0, since pngjs is told not to check it. */
function chunkOf(type: string, data: Buffer): Buffer[] {
  const start = Buffer.from(`....${type}`);
  start.writeUInt32BE(data.length);
  return [start, data, Buffer.alloc(4)];
}

function readRgba(file: Buffer, layout: Layout): ArrayLike<number> {
  const {depth, description} = layout;
  // The stream of pixels has a checksum of its own, which zlib checks.
  if (!description.every(isIntact)) throw new Error('it is damaged: a checksum is wrong');
  const plainFile = Buffer.concat([
    file.subarray(0, SIGNATURE_BYTES),
    ...description.map(({whole}) => whole),
    ...chunkOf('IDAT', checkedStream(layout)),
    ...chunkOf('IEND', Buffer.alloc(0)),
  ]);
  const png = PNG.sync.read(plainFile, {skipRescale: depth === 16, checkCRC: false});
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

export const open: OpenFile = (file, options) => {
  const layout = readLayout(file);
  requireSize(layout);
  const {width, height} = layout;
  const channels = options.channels || layout.channels;
  return {width, height, channels, read: () => pickChannels(readRgba(file, layout), channels)};
};

/** `level` is zlib's. */
export function writePng(
  samples: Uint8ClampedArray,
  {width, height, channels}: ImageSize,
  level: number,
): Uint8Array {
  const colorType = COLOR_TYPES[channels - 1];
  const image = {width, height, data: Buffer.from(samples.buffer)} as PNG;
  const options = {colorType, inputColorType: colorType, deflateLevel: level, deflateStrategy: 1};
  return new Uint8Array(PNG.sync.write(image, options));
}
