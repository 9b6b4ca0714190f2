// tf.node's image functions.
import assert from 'node:assert/strict';
import {describe, it} from 'node:test';
import {deflateSync} from 'node:zlib';

import {tf} from '../support/node-entry.mjs';
import {pngFile} from '../support/png.mjs';

const {decodeImage, decodeJpeg, decodePng, encodeJpeg, encodePng} = tf.node;
const [GREY, RGB, PALETTE, GREY_ALPHA, RGBA] = [0, 2, 3, 4, 6];

const grid = (height, width, at) =>
  Array.from({length: height}, (_, y) => Array.from({length: width}, (_, x) => at(y, x)));
const mapPixels = (pixels, f) => pixels.map((row) => row.map(f));
const pattern = (channels, depth = 8) =>
  grid(9, 11, (y, x) =>
    Array.from({length: channels}, (_, c) => (7919 * y + 4099 * x + 1543 * c) % 2 ** depth),
  );
const largestError = (got, want) => tf.sub(got, want).abs().max().arraySync();

describe('decoding PNG', () => {
  for (const interlaced of [false, true]) {
    const layout = interlaced ? ', interlaced' : '';
    for (const [colorType, channels, depths] of [
      [GREY, 1, [1, 2, 4, 8, 16]],
      [GREY_ALPHA, 2, [8, 16]],
      [RGB, 3, [8, 16]],
      [RGBA, 4, [8, 16]],
    ]) {
      it(`reads ${channels} channels at ${depths} bits${layout}`, () => {
        for (const depth of depths) {
          const pixels = pattern(channels, depth);
          const toByte = (v) => (depth === 16 ? v >> 8 : (v * 255) / (2 ** depth - 1));
          const image = decodeImage(pngFile(pixels, {colorType, depth, interlaced}));
          assert.equal(image.dtype, 'int32');
          assert.deepEqual(
            image.arraySync(),
            mapPixels(pixels, (pixel) => pixel.map(toByte)),
          );
        }
      });
    }

    it(`reads a palette as RGB, or with transparency as RGBA${layout}`, () => {
      const colors = [
        [1, 2, 3],
        [200, 0, 9],
        [0, 255, 0],
        [7, 7, 7],
      ];
      const indices = pattern(1, 2);
      const read = (chunks) =>
        decodePng(pngFile(indices, {colorType: PALETTE, depth: 2, interlaced, chunks})).arraySync();
      assert.deepEqual(
        read({PLTE: colors.flat()}),
        mapPixels(indices, ([i]) => colors[i]),
      );
      assert.deepEqual(
        read({PLTE: colors.flat(), tRNS: [0, 128]}),
        mapPixels(indices, ([i]) => [...colors[i], [0, 128, 255, 255][i]]),
      );
    });
  }

  it('converts to the channels that are asked for', () => {
    const color = pngFile([[[200, 100, 50, 30]]], {colorType: RGBA});
    const grey = pngFile([[[77]]], {colorType: GREY});
    const all = (file) =>
      [1, 2, 3, 4].map((channels) => decodePng(file, channels).arraySync()[0][0]);
    // 0.299 × 200 + 0.587 × 100 + 0.114 × 50 is 124.2.
    assert.deepEqual(all(color), [[124], [124, 30], [200, 100, 50], [200, 100, 50, 30]]);
    assert.deepEqual(all(grey), [[77], [77, 255], [77, 77, 77], [77, 77, 77, 255]]);
  });

  it('keeps the colour that is marked as transparent', () => {
    const color = pngFile(
      [
        [
          [9, 8, 7],
          [1, 2, 3],
        ],
      ],
      {colorType: RGB, chunks: {tRNS: [0, 9, 0, 8, 0, 7]}},
    );
    assert.deepEqual(decodePng(color).arraySync(), [
      [
        [9, 8, 7],
        [1, 2, 3],
      ],
    ]);
    const grey = pngFile([[[1], [3]]], {colorType: GREY, depth: 2, chunks: {tRNS: [0, 1]}});
    assert.deepEqual([...decodePng(grey, 4).dataSync()], [85, 85, 85, 0, 255, 255, 255, 255]);
  });

  it('reads a view into a larger array, and ignores bytes after the image', () => {
    const file = pngFile(pattern(3), {colorType: RGB});
    const padded = new Uint8Array([1, 2, 3, ...file, 13, 10]);
    assert.deepEqual(decodeImage(padded.subarray(3)).arraySync(), pattern(3));
  });
});

describe('encoding PNG', () => {
  it('loses nothing, with 1 to 4 channels and at any compression', async () => {
    for (const [channels, level] of [
      [1, -1],
      [2, 0],
      [3, undefined],
      [4, 9],
    ]) {
      const file = await encodePng(tf.tensor3d(pattern(channels), undefined, 'int32'), level);
      assert.deepEqual(decodePng(file).arraySync(), pattern(channels));
    }
  });

  it('drops fractions and clamps', async () => {
    const file = await encodePng(tf.tensor3d([-5, 1.9, 254.5, 300], [1, 4, 1]));
    assert.deepEqual([...decodePng(file).dataSync()], [0, 1, 254, 255]);
  });
});

describe('JPEG', () => {
  const ramps = (channels) =>
    tf.tensor3d(grid(30, 44, (y, x) => [40 + 3 * x, 200 - 2 * y, 60 + x + y].slice(0, channels)));
  /** The kind of frame, and the sampling factors of its first component. */
  function frameOf(bytes) {
    const text = Buffer.from(bytes).toString('latin1');
    const at = text.search(/\xff[\xc0-\xc2]/);
    return [bytes[at + 1], bytes[at + 11]];
  }

  for (const channels of [1, 3]) {
    for (const progressive of [false, true]) {
      it(`keeps a smooth image of ${channels} channels${progressive ? ', progressive' : ''}`, async () => {
        const file = await encodeJpeg(ramps(channels), '', 100, progressive, false, false);
        assert.deepEqual(frameOf(file), [progressive ? 0xc2 : 0xc0, 0x11]);
        const image = decodeImage(file);
        assert.deepEqual([image.dtype, image.shape], ['int32', [30, 44, channels]]);
        // Two conversions of colour and two transforms each round once.
        assert.ok(largestError(image, ramps(channels)) <= 4);
      });
    }
  }

  it('keeps a flat colour at any size, with the default settings', async () => {
    for (const height of [1, 8, 9, 17, 32]) {
      for (const width of [1, 11, 16, 48]) {
        const flat = tf.tensor3d(grid(height, width, () => [200, 100, 50]));
        assert.ok(
          largestError(decodeJpeg(await encodeJpeg(flat)), flat) <= 2,
          `${height} × ${width}`,
        );
      }
    }
  });

  it('heeds the settings of the encoder', async () => {
    const [fine, coarse] = [await encodeJpeg(ramps(3)), await encodeJpeg(ramps(3), 'rgb', 10)];
    assert.ok(coarse.length < fine.length);
    assert.deepEqual(frameOf(fine), [0xc0, 0x22]);
    const file = Buffer.from(
      await encodeJpeg(ramps(3), '', 95, false, true, true, 'cm', 7, 9, '<x/>'),
    );
    assert.deepEqual([...file.subarray(6, 18)], [...Buffer.from('JFIF\0'), 1, 1, 2, 0, 7, 0, 9]);
    assert.ok(file.includes('xap/1.0/\0<x/>'));
    assert.deepEqual(decodeJpeg(file).shape, [30, 44, 3]);
  });

  it('converts between grey and RGB', async () => {
    const luma = ramps(3).mul([0.299, 0.587, 0.114]).sum(2, true);
    assert.ok(largestError(decodeJpeg(await encodeJpeg(ramps(3), '', 100), 1), luma) <= 2);
    const grey = await encodeJpeg(ramps(1), 'grayscale');
    assert.deepEqual(decodeJpeg(grey, 3).arraySync(), decodeJpeg(grey).tile([1, 1, 3]).arraySync());
  });

  it('divides the size by the ratio, rounding up', async () => {
    const image = decodeJpeg(await encodeJpeg(ramps(1), '', 100), 0, 8);
    // The mean of a ramp is its value in the middle. The last block has 4 columns.
    const want = grid(4, 6, (_, x) => [40 + 3 * (x < 5 ? 8 * x + 3.5 : 41.5)]);
    assert.deepEqual(image.shape, [4, 6, 1]);
    assert.ok(largestError(image, want) <= 1);
  });

  it('defines no global', async () => {
    decodeJpeg(await encodeJpeg(ramps(3)));
    assert.ok(!('ImageData' in globalThis));
  });
});

describe('bad input', async () => {
  const png = pngFile(pattern(3), {colorType: RGB});
  const jpeg = Buffer.from(await encodeJpeg(tf.tensor3d(pattern(3))));
  const frame = jpeg.indexOf(Buffer.of(0xff, 0xc0));
  const edited = (file, at, bytes) =>
    Buffer.from(file).fill(Buffer.from(bytes), at, at + bytes.length);
  const rgb = (options) => pngFile(pattern(3), {colorType: RGB, ...options});

  for (const [title, file, message] of [
    ['an empty file', Buffer.alloc(0), /is empty/],
    ['a GIF', Buffer.from('GIF89a......'), /Only PNG and JPEG.* is GIF/],
    ['a WebP', Buffer.from('RIFF\n...WEBPVP8 '), /is WebP/],
    ['a web page', Buffer.from('<!doctype html>'), /is neither/],
    ['a path', 'cat.png', /pass the file's bytes/],
    ['a PNG with a changed byte', edited(png, 60, [~png[60]]), /PNG file/],
    ['a PNG with too few rows', rgb({size: [11, 500]}), /fewer rows/],
    [
      'a PNG whose stream stops',
      rgb({compress: (rows) => deflateSync(rows).subarray(0, 50)}),
      /PNG file/,
    ],
    ['a huge PNG', rgb({size: [60000, 60000]}), /67108864 pixels, not 60000 × 60000/],
    ['a huge JPEG', edited(jpeg, frame + 5, [200, 0, 200, 0]), /not 51200 × 51200/],
    ['a JPEG with too few rows', edited(jpeg, frame + 5, [1, 0]), /premature end/],
    ['a 12-bit JPEG', edited(jpeg, frame + 4, [12]), /precision 12/],
    ['a CMYK JPEG', edited(jpeg, frame + 9, [4]), /CMYK/],
  ]) {
    it(`refuses ${title}, and loses nothing`, () => {
      const {numTensors} = tf.memory();
      assert.throws(() => decodeImage(file), message);
      assert.equal(tf.memory().numTensors, numTensors);
      assert.deepEqual(decodeImage(jpeg).shape, [9, 11, 3]);
    });
  }

  it('refuses a file that is cut short at any byte', () => {
    for (const file of [png, jpeg]) {
      for (let length = 8; length < file.length; length++) {
        assert.throws(() => decodeImage(file.subarray(0, length)), /cut short/);
      }
    }
  });

  it('refuses wrong arguments', async () => {
    assert.throws(() => decodeImage(png, 5), /channels must be/);
    assert.throws(() => decodeImage(jpeg, 4), /channels must be 0 or 1 or 3, not 4/);
    assert.throws(() => decodeImage(png, 3, 'float32'), /dtype must be "int32"/);
    assert.throws(() => decodeJpeg(jpeg, 0, 3), /ratio must be/);
    await assert.rejects(encodePng(tf.ones([2, 2])), /\[height, width, channels\]/);
    await assert.rejects(encodePng(tf.ones([0, 2, 3])), /not 2 × 0/);
    await assert.rejects(encodePng(tf.ones([2, 2, 3]), 10), /compression must be/);
    await assert.rejects(encodeJpeg(tf.ones([2, 2, 4])), /channel count must be 1 or 3/);
    await assert.rejects(encodeJpeg(tf.ones([2, 2, 3]), 'grayscale'), /channel count must be 1,/);
    await assert.rejects(encodeJpeg(tf.ones([2, 2, 3]), '', 0.9), /quality must be/);
  });
});
