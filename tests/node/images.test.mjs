// tf.node's image functions.
import assert from 'node:assert/strict';
import {describe, it} from 'node:test';
import {deflateSync} from 'node:zlib';

import {tf} from '../support/node-entry.mjs';
import {bmpFile, flatJpegFile, gifFile} from '../support/image-files.mjs';
import {pngFile} from '../support/png.mjs';
import {inNewProcess} from '../support/process.mjs';

const {decodeBmp, decodeGif, decodeImage, decodeJpeg, decodePng, encodeJpeg, encodePng} = tf.node;
const [GREY, RGB, PALETTE, GREY_ALPHA, RGBA] = [0, 2, 3, 4, 6];

const grid = (height, width, at) =>
  Array.from({length: height}, (_, y) => Array.from({length: width}, (_, x) => at(y, x)));
const mapPixels = (pixels, f) => pixels.map((row) => row.map(f));
const pattern = (channels, depth = 8) =>
  grid(9, 11, (y, x) =>
    Array.from({length: channels}, (_, c) => (7919 * y + 4099 * x + 1543 * c) % 2 ** depth),
  );
const COLORS = [
  [255, 0, 0],
  [0, 128, 0],
  [0, 0, 255],
  [9, 9, 9],
];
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

  for (const interlaced of [false, true]) {
    const rgb = (options) => pngFile(pattern(3), {colorType: RGB, interlaced, ...options});
    const spoilChecksum = (file, type, length) =>
      file.fill(0, file.indexOf(type) + 4 + length, file.indexOf(type) + 8 + length);
    for (const [flaw, file] of Object.entries({
      'a wrong checksum of a text': spoilChecksum(rgb({chunks: {tEXt: [97, 0, 98]}}), 'tEXt', 3),
      'a wrong checksum of the last chunk': spoilChecksum(rgb(), 'IEND', 0),
      'no last chunk': rgb().subarray(0, -12),
      'an empty gamma': rgb({chunks: {gAMA: []}}),
      'a transparency of the wrong size': rgb({chunks: {tRNS: [0]}}),
      'an unused palette of the wrong size': rgb({chunks: {PLTE: [1]}}),
      'data after the rows': rgb({
        compress: (rows) => deflateSync(Buffer.concat([rows, Buffer.alloc(500)])),
      }),
    })) {
      it(`passes over ${flaw}${interlaced ? ', interlaced' : ''}`, () => {
        assert.deepEqual(decodePng(file).arraySync(), pattern(3));
      });
    }
  }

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
    // The mean of a ramp is its value in the middle. The last block has 4 columns, and the
    // encoder fills it up with 4 copies of the last.
    const want = grid(4, 6, (_, x) => [40 + 3 * (x < 5 ? 8 * x + 3.5 : (41.5 + 43) / 2)]);
    assert.deepEqual(image.shape, [4, 6, 1]);
    assert.ok(largestError(image, want) <= 1);
  });

  it('starts no new instance for each file, nor grows', async (t) => {
    const file = await encodeJpeg(ramps(3));
    const want = decodeJpeg(file).arraySync();
    const instances = t.mock.method(WebAssembly, 'Instance');
    for (let i = 0; i < 50; i++) decodeJpeg(file).dispose();
    assert.deepEqual([instances.mock.callCount(), decodeJpeg(file).arraySync()], [0, want]);
  });

  it('reads CMYK, with plain and with inverted inks', () => {
    const corner = (file, channels) => decodeJpeg(file, channels).arraySync()[0][0];
    // Black lets 204 / 255, or 0.8, of the light pass.
    const inverted = flatJpegFile([[200, 100, 50, 204]], {adobe: true});
    assert.deepEqual(corner(inverted), [160, 80, 40]);
    assert.deepEqual(corner(flatJpegFile([[55, 155, 205, 51]])), [160, 80, 40]);
    assert.deepEqual(corner(inverted, 1), [99]);
  });

  it('recovers the start of a truncated file if asked, and fills the rest with grey', () => {
    const whole = flatJpegFile(Array.from({length: 20}, (_, i) => [i % 2 ? 30 : 200]));
    const cut = whole.subarray(0, -16);
    assert.throws(() => decodeJpeg(cut), /cut short.*tryRecoverTruncated/);
    const rows = decodeJpeg(cut, 0, 1, true, true).arraySync();
    assert.deepEqual(
      [rows.length, rows[0][0], rows[8][0], rows[159][0]],
      [160, [200], [30], [128]],
    );
  });

  it('repeats the samples of colour without fancyUpscaling', async () => {
    // The two colours have nearly the same luma, and meet between two blocks.
    const halves = tf.tensor3d(grid(16, 32, (_, x) => (x < 16 ? [200, 60, 60] : [60, 131, 60])));
    const file = await encodeJpeg(halves, '', 100);
    assert.ok(largestError(decodeJpeg(file, 3, 1, false), halves) <= 2);
    assert.ok(largestError(decodeJpeg(file, 3, 1, true), halves) > 20);
  });

  it('throws an ordinary error if the engine refuses a codec its memory', () => {
    const body = async (require, bytes) => {
      const tf = require('tfjs-backend-wasmgrad/node');
      const image = tf.ones([8, 8, 1]);
      globalThis.fetch = () => process.exit(1);
      WebAssembly.Instance = function () {
        throw new RangeError('no memory');
      };
      const attempts = [
        async () => tf.node.decodeJpeg(Buffer.from(bytes)),
        () => tf.node.encodeJpeg(image),
      ];
      return Promise.all(attempts.map((attempt) => attempt().catch((error) => error.message)));
    };
    const [decoding, encoding] = inNewProcess(body, {args: [[...flatJpegFile([[9]])]]});
    assert.match(decoding, /Cannot decode.*no memory/);
    assert.match(encoding, /Cannot encode.*no memory/);
  });

  it('defines no global', async () => {
    decodeJpeg(await encodeJpeg(ramps(3)));
    assert.ok(!('ImageData' in globalThis));
  });
});

describe('GIF', () => {
  const [RED, GREEN, BLUE, DARK] = COLORS;
  const BLACK = [0, 0, 0];

  it('gives every frame, or the first', () => {
    const file = gifFile([2, 1], COLORS, [{rows: [[0, 1]]}, {rows: [[2, 3]]}]);
    const frames = [[[RED, GREEN]], [[BLUE, DARK]]];
    assert.deepEqual(decodeGif(file).arraySync(), frames);
    assert.deepEqual(decodeImage(file).arraySync(), frames);
    assert.deepEqual(decodeImage(file, 3, 'int32', false).arraySync(), frames[0]);
  });

  it('reads interlaced frames of any height, and a palette of their own', () => {
    for (let height = 1; height <= 10; height++) {
      const rows = grid(height, 3, (y, x) => (y + (y >> 2) + x) % 4);
      const palette = COLORS.toReversed();
      const file = gifFile([3, height], COLORS, [{rows, interlaced: true, palette}]);
      assert.deepEqual(decodeGif(file).arraySync(), [mapPixels(rows, (index) => palette[index])]);
    }
  });

  for (const [title, disposal, after] of [
    ['stays', 1, GREEN],
    ['is cleared', 2, BLACK],
    ['gives way to what it covered', 3, RED],
  ]) {
    it(`draws a partial, transparent frame that ${title}`, () => {
      const file = gifFile([4, 1], COLORS, [
        {rows: [[0, 0, 0]]},
        {rows: [[1, 3]], left: 1, transparent: 3, disposal},
        {rows: [[3]]},
      ]);
      assert.deepEqual(decodeGif(file).squeeze().arraySync(), [
        [RED, RED, RED, BLACK],
        [RED, GREEN, RED, BLACK],
        [DARK, after, disposal === 2 ? BLACK : RED, BLACK],
      ]);
    });
  }
});

describe('BMP', () => {
  for (const topDown of [false, true]) {
    it(`reads 24 and 32 bits, from the ${topDown ? 'top' : 'bottom'}`, () => {
      for (const pixels of [pattern(3), pattern(4)]) {
        assert.deepEqual(decodeBmp(bmpFile(pixels, {topDown})).arraySync(), pixels);
      }
    });
  }

  it('reads runs of pixels, and refuses them if they are cut short', () => {
    const file = bmpFile(pattern(1, 2), {palette: COLORS, runs: true});
    assert.deepEqual(
      decodeBmp(file).arraySync(),
      mapPixels(pattern(1, 2), ([i]) => COLORS[i]),
    );
    assert.throws(() => decodeBmp(file.subarray(0, -31)), /cut short/);
    assert.throws(() => decodeBmp(file.subarray(0, -30)), /cut short/);
  });

  it('takes a fourth byte of 0 throughout for opaque', () => {
    assert.deepEqual(decodeImage(bmpFile([[[1, 2, 3, 0]]])).arraySync(), [[[1, 2, 3, 255]]]);
  });

  it('reads a palette as RGB, or a grey one as one channel', () => {
    const indices = pattern(1, 2);
    const read = (palette) => decodeBmp(bmpFile(indices, {palette})).arraySync();
    assert.deepEqual(
      read(COLORS),
      mapPixels(indices, ([i]) => COLORS[i]),
    );
    assert.deepEqual(
      read([0, 1, 2, 3].map((i) => Array(3).fill(80 * i))),
      mapPixels(indices, ([i]) => [80 * i]),
    );
  });
});

describe('under a memory limit', () => {
  const limitTo = (t, room) => {
    tf.setMemoryLimit(tf.memory().heapBytesInUse + room);
    t.after(() => tf.setMemoryLimit(Infinity));
  };
  const resized = (file, at, bytes) => (file.set(bytes, at), file);
  const hugeJpeg = flatJpegFile([[9]], {size: [4096, 4096]});

  // The files hold too few pixels, so decoding them would give another error.
  for (const [format, file] of Object.entries({
    PNG: pngFile([[[1]]], {colorType: GREY, size: [4096, 4096]}),
    JPEG: hugeJpeg,
    GIF: resized(gifFile([1, 1], COLORS, [{rows: [[0]]}]), 6, [0, 16, 0, 16]),
    BMP: resized(bmpFile([[[1, 2, 3]]]), 18, [0, 16, 0, 0, 0, 16]),
  })) {
    it(`a large ${format} is refused from its header`, (t) => {
      limitTo(t, 2 ** 24);
      assert.throws(
        () => decodeImage(file, 3),
        /needs 201326592 bytes, and the memory limit leaves 16777216/,
      );
    });
  }

  it('a ratio makes a JPEG fit, unless it is progressive', async (t) => {
    const image = tf.zeros([512, 512, 1]);
    const [plain, progressive] = [await encodeJpeg(image), await encodeJpeg(image, '', 95, true)];
    limitTo(t, 2 ** 18);
    assert.throws(() => decodeJpeg(plain), /memory limit/);
    assert.deepEqual(decodeJpeg(plain, 0, 8).shape, [64, 64, 1]);
    assert.throws(() => decodeJpeg(progressive, 0, 8), /memory limit/);
  });
});

describe('bad input', async () => {
  const png = pngFile(pattern(3), {colorType: RGB});
  const jpeg = Buffer.from(await encodeJpeg(tf.tensor3d(pattern(3))));
  const gif = gifFile([9, 2], COLORS, [{rows: [[0, 1]]}, {rows: [[0, 1, 2, 3, 0, 1]]}]);
  const bmp = bmpFile(pattern(3));
  const frame = jpeg.indexOf(Buffer.of(0xff, 0xc0));
  const edited = (file, at, bytes) =>
    Buffer.from(file).fill(Buffer.from(bytes), at, at + bytes.length);
  const rgb = (options) => pngFile(pattern(3), {colorType: RGB, ...options});

  for (const [title, file, message] of [
    ['an empty file', Buffer.alloc(0), /is empty/],
    ['a WebP', Buffer.from('RIFF\n...WEBPVP8 '), /Only JPEG, PNG, GIF and BMP.* is WebP/],
    ['a web page', Buffer.from('<!doctype html>'), /is none of them/],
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
    ['a huge GIF', edited(gif, 6, [0, 200, 0, 200]), /not 2 frames of 51200 × 51200/],
    ['a huge frame of a GIF', edited(gif, 30, [0, 16, 0, 16]), /frame may have .* 4096 × 4096/],
    ['a GIF with a wrong code', edited(gif, gif.length - 6, [255, 255]), /GIF file: .*damaged/],
    ['a huge BMP', edited(bmp, 18, [0, 0, 0, 1]), /not 16777216 × 9/],
  ]) {
    it(`refuses ${title}, and loses nothing`, () => {
      const {numTensors} = tf.memory();
      assert.throws(() => decodeImage(file), message);
      assert.equal(tf.memory().numTensors, numTensors);
      assert.deepEqual(decodeImage(jpeg).shape, [9, 11, 3]);
    });
  }

  it('refuses a file that is cut short at any byte', () => {
    // A PNG's last chunk, and the padding of a BMP's last row, hold no pixels.
    for (const file of [png.subarray(0, -12), jpeg, gif, bmp.subarray(0, -3)]) {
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
