// Writes PNG files of every kind, from the specification, to test the decoder on.
import {crc32, deflateSync} from 'node:zlib';

// Where each pass of Adam7 starts, and its steps: x, y, dx, dy.
const ADAM7 = [
  [0, 0, 8, 8],
  [4, 0, 8, 8],
  [0, 4, 4, 8],
  [2, 0, 4, 4],
  [0, 2, 2, 4],
  [1, 0, 2, 2],
  [0, 1, 1, 2],
];

function uint32(value) {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32BE(value);
  return bytes;
}

function chunk(type, data) {
  const body = Buffer.concat([Buffer.from(type), Buffer.from(data)]);
  return Buffer.concat([uint32(data.length), body, uint32(crc32(body))]);
}

function packRow(samples, depth) {
  const bits = samples.map((sample) => sample.toString(2).padStart(depth, '0')).join('');
  return bits.match(/.{1,8}/g).map((byte) => parseInt(byte.padEnd(8, '0'), 2));
}

/**
 * `pixels` is [row][column][sample]. `chunks` holds further chunks by type. `size` overrides the
 * header's width and height, and `compress` the compression.
 */
export function pngFile(
  pixels,
  {colorType, depth = 8, interlaced, chunks = {}, size, compress = deflateSync},
) {
  const rows = (interlaced ? ADAM7 : [[0, 0, 1, 1]])
    .flatMap(([x0, y0, dx, dy]) =>
      pixels.filter((_, y) => y % dy === y0).map((row) => row.filter((_, x) => x % dx === x0)),
    )
    .filter((row) => row.length > 0)
    .flatMap((row) => [0, ...packRow(row.flat(), depth)]);
  const [width, height] = size ?? [pixels[0].length, pixels.length];
  return Buffer.concat([
    Buffer.from('\x89PNG\r\n\x1a\n', 'latin1'),
    chunk('IHDR', [
      ...uint32(width),
      ...uint32(height),
      depth,
      colorType,
      0,
      0,
      interlaced ? 1 : 0,
    ]),
    ...Object.entries(chunks).map(([type, data]) => chunk(type, data)),
    chunk('IDAT', compress(Buffer.from(rows))),
    chunk('IEND', []),
  ]);
}
