// Writes JPEG, GIF and BMP files from their specifications, to test the decoders on.

const bigEndian = (value) => [value >> 8, value & 255];
const littleEndian = (value, bytes = 2) =>
  Array.from({length: bytes}, (_, i) => (value >> (8 * i)) & 255);
const ascii = (text) => [...Buffer.from(text)];

/** The Huffman code of a difference between two blocks' means: its length in four bits, and its bits. */
function differenceBits(difference) {
  const magnitude = difference === 0 ? '' : Math.abs(difference).toString(2);
  const bits = difference < 0 ? magnitude.replace(/./g, (bit) => 1 - bit) : magnitude;
  return magnitude.length.toString(2).padStart(4, '0') + bits;
}

/**
 * A column of flat blocks of 8 × 8 pixels. `blocks` is [block][component]. `size` overrides the
 * header's width and height.
 */
export function flatJpegFile(blocks, {adobe, size = [8, 8 * blocks.length]} = {}) {
  const segment = (marker, ...parts) => [
    0xff,
    marker,
    ...bigEndian(parts.flat().length + 2),
    ...parts.flat(),
  ];
  const huffmanTable = (kind, bits, symbols) =>
    segment(
      0xc4,
      kind,
      Array(16)
        .fill(0)
        .with(bits - 1, symbols.length),
      symbols,
    );
  const ids = blocks[0].map((_, i) => i + 1);
  const END_OF_BLOCK = '0';
  const scan = blocks
    .flatMap((block, i) =>
      block.map((mean, c) => differenceBits(mean - (blocks[i - 1]?.[c] ?? 128)) + END_OF_BLOCK),
    )
    .join('')
    .match(/.{1,8}/g)
    .map((bits) => parseInt(bits.padEnd(8, '1'), 2))
    .flatMap((byte) => (byte === 0xff ? [0xff, 0] : byte));
  return Buffer.from(
    [
      [0xff, 0xd8],
      adobe ? segment(0xee, ascii('Adobe'), [0, 100, 0, 0, 0, 0, 0]) : [],
      // With a quantiser of 8, a block's first coefficient is its mean.
      segment(0xdb, 0, Array(64).fill(8)),
      segment(
        0xc0,
        8,
        size.toReversed().flatMap(bigEndian),
        ids.length,
        ids.flatMap((id) => [id, 0x11, 0]),
      ),
      huffmanTable(0x00, 4, [...Array(9).keys()]),
      huffmanTable(0x10, 1, [0]),
      segment(
        0xda,
        ids.length,
        ids.flatMap((id) => [id, 0]),
        [0, 63, 0],
      ),
      scan,
      [0xff, 0xd9],
    ].flat(),
  );
}

/** A clear code before each pixel keeps the table empty, so every code has three bits. */
function lzwData(indices) {
  const [CLEAR, END] = [4, 5];
  const codes = [...indices.flatMap((index) => [CLEAR, index]), END];
  const bytes = Array(Math.ceil((3 * codes.length) / 8)).fill(0);
  for (let bit = 0; bit < 3 * codes.length; bit++) {
    bytes[bit >> 3] |= ((codes[Math.floor(bit / 3)] >> (bit % 3)) & 1) << (bit & 7);
  }
  return [2, bytes.length, ...bytes, 0];
}

function gifFrame({rows, left = 0, palette, interlaced, transparent, disposal}) {
  const passes = interlaced
    ? [
        [0, 8],
        [4, 8],
        [2, 4],
        [1, 2],
      ]
    : [[0, 1]];
  const ordered = passes.flatMap(([first, step]) => rows.filter((_, y) => y % step === first));
  return [
    disposal ? [0x21, 0xf9, 4, (disposal << 2) | 1, 0, 0, transparent, 0] : [],
    0x2c,
    [left, 0, rows[0].length, rows.length].flatMap((value) => littleEndian(value)),
    (palette ? 0x81 : 0) | (interlaced ? 0x40 : 0),
    palette?.flat() ?? [],
    lzwData(ordered.flat()),
  ].flat();
}

/** A palette has four colours. A frame with a `disposal` needs a `transparent` index. */
export function gifFile(size, palette, frames) {
  const screen = [...size.flatMap((side) => littleEndian(side)), 0x81, 0, 0];
  return Buffer.from(
    [ascii('GIF89a'), screen, palette.flat(), ...frames.map(gifFrame), 0x3b].flat(),
  );
}

/**
 * `pixels` is [row][column][sample], with RGB, RGBA, or an index into `palette`. With `runs`, each
 * index is stored as a run of one.
 */
export function bmpFile(pixels, {topDown, palette = [], runs} = {}) {
  const swapped = (pixel) => [...pixel.slice(0, 3).reverse(), ...pixel.slice(3)];
  const rows = (topDown ? pixels : pixels.toReversed()).flatMap((row) => {
    if (runs) return [...row.flatMap(([index]) => [1, index]), 0, 0];
    const bytes = row.flatMap(swapped);
    return [...bytes, ...Array(-bytes.length & 3).fill(0)];
  });
  if (runs) rows.push(0, 1);
  const words = (...values) => values.flatMap((value) => littleEndian(value, 4));
  const start = 54 + 4 * palette.length;
  return Buffer.from(
    [
      ascii('BM'),
      words(
        start + rows.length,
        0,
        start,
        40,
        pixels[0].length,
        (topDown ? -1 : 1) * pixels.length,
      ),
      [1, 0, 8 * pixels[0][0].length, 0],
      words(runs ? 1 : 0, rows.length, 0, 0, palette.length, 0),
      palette.flatMap((color) => swapped([...color, 0])),
      rows,
    ].flat(),
  );
}
