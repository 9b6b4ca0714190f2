// Decodes BMP with libnsbmp.
import binary from '@cwasm/nsbmp/nsbmp.wasm';

import {pickChannels, requireSize} from './codec.js';
import type {OpenFile} from './codec.js';
import {decodeRgba, WasmLibrary} from './wasm-library.js';
import type {Call, DecodeRgba} from './wasm-library.js';

const FILE_HEADER_BYTES = 14;
/** The size of the image header of OS/2, whose fields are short, and of the first of Windows. */
const [OS2_HEADER_BYTES, WINDOWS_HEADER_BYTES] = [12, 40];
const UNCOMPRESSED = 0;
/** The compression methods that store runs of equal pixels. */
const RUN_LENGTHS = [1, 2];

interface Exports {
  decode_bmp: DecodeRgba;
}
const library = new WasmLibrary<Exports>(binary);

interface Header {
  width: number;
  /** Negative if the top row comes first. */
  rows: number;
  depth: number;
  compression: number;
  pixelsStart: number;
  hasGreyPalette: boolean;
}

function isGrey(palette: Buffer, entryBytes: number): boolean {
  for (let at = 0; at + entryBytes <= palette.length; at += entryBytes) {
    if (palette[at] !== palette[at + 1] || palette[at] !== palette[at + 2]) return false;
  }
  return true;
}

function readHeader(file: Buffer): Header {
  const isOs2 = file[FILE_HEADER_BYTES] === OS2_HEADER_BYTES;
  if (file.length < FILE_HEADER_BYTES + (isOs2 ? OS2_HEADER_BYTES : WINDOWS_HEADER_BYTES)) {
    throw new Error('it is cut short');
  }
  const pixelsStart = file.readUInt32LE(10);
  const palette = file.subarray(FILE_HEADER_BYTES + file.readUInt32LE(14), pixelsStart);
  const depth = file.readUInt16LE(isOs2 ? 24 : 28);
  return {
    width: isOs2 ? file.readUInt16LE(18) : file.readUInt32LE(18),
    rows: isOs2 ? file.readInt16LE(20) : file.readInt32LE(22),
    depth,
    compression: isOs2 ? UNCOMPRESSED : file.readUInt32LE(30),
    pixelsStart,
    hasGreyPalette: depth <= 8 && isGrey(palette, isOs2 ? 3 : 4),
  };
}

/**
 * The format leaves the fourth byte of a plain 32-bit pixel unused, and so does libnsbmp. Many
 * programs store alpha there, and TensorFlow reads it. The others write 0 throughout.
 */
function restoreAlpha(rgba: Buffer, file: Buffer, {width, rows, pixelsStart}: Header): void {
  const stored = file.subarray(pixelsStart, pixelsStart + rgba.length);
  if (!stored.some((byte, at) => at % 4 === 3 && byte > 0)) return;
  for (let y = 0; y < Math.abs(rows); y++) {
    const [from, to] = [4 * width * (rows < 0 ? y : rows - 1 - y), 4 * width * y];
    for (let at = 3; at < 4 * width; at += 4) rgba[to + at] = stored[from + at];
  }
}

/**
 * Most files of runs mark the end of their last row, which libnsbmp takes for the start of one too
 * many. So it is told of a further row, which is then dropped.
 */
function decodeRuns(call: Call<Exports>, file: Buffer, {width, rows, pixelsStart}: Header): Buffer {
  const runsBytes = file.readUInt32LE(34);
  if (pixelsStart + runsBytes > file.length) throw new Error('it is cut short');
  const taller = Buffer.from(file);
  taller.writeInt32LE(rows + Math.sign(rows), 22);
  const rgba = decodeRgba(call, call.exports.decode_bmp, taller);
  return rows > 0 ? rgba.subarray(4 * width) : rgba.subarray(0, -4 * width);
}

export const open: OpenFile = (file, options) => {
  const header = readHeader(file);
  const {width, rows, depth, compression, hasGreyPalette} = header;
  const channels = options.channels || (hasGreyPalette ? 1 : depth === 32 ? 4 : 3);
  const size = {width, height: Math.abs(rows), channels};
  requireSize(size);
  return {
    ...size,
    read: () =>
      library.use((call) => {
        const rgba = RUN_LENGTHS.includes(compression)
          ? decodeRuns(call, file, header)
          : decodeRgba(call, call.exports.decode_bmp, file);
        if (depth === 32 && compression === UNCOMPRESSED) restoreAlpha(rgba, file, header);
        return pickChannels(rgba, channels);
      }),
  };
};
