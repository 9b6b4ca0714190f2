// Reading and writing safetensors. The Python library wrote tests/stored/dtypes.safetensors.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import {Readable} from 'node:stream';
import {describe, it} from 'node:test';
import {fileURLToPath} from 'node:url';

import {wasmgrad} from '../support/backend.mjs';
import {temporaryFolder} from '../support/folder.mjs';
import {tf} from '../support/node-entry.mjs';
import {assertAsEager, WARM_UP} from '../support/replay.mjs';

const {loadSafetensors, safetensorsMetadata, saveSafetensors, streamSafetensors} = wasmgrad;
const STORED = new URL('../stored/dtypes.safetensors', import.meta.url);
const stored = fs.readFileSync(STORED);
const EXPECTED = {
  f64: ['float32', [3], [Math.fround(0.1), -0, Infinity]],
  f32: ['float32', [2, 1], [1.5, -2]],
  f16: ['float32', [4], [1, -2.5, 65504, 2 ** -24]],
  bf16: ['float32', [], [3]],
  i64: ['int32', [3], [-(2 ** 31), 2 ** 31 - 1, -1]],
  u64: ['int32', [1], [7]],
  i32: ['int32', [1], [-5]],
  u32: ['int32', [1], [2 ** 31 - 1]],
  i16: ['int32', [1], [-32768]],
  u16: ['int32', [1], [65535]],
  i8: ['int32', [1], [-128]],
  u8: ['int32', [1], [255]],
  bool: ['bool', [3], [1, 0, 1]],
  empty: ['float32', [0, 3], []],
};

const described = (tensors) =>
  Object.fromEntries(
    Object.entries(tensors).map(([name, x]) => [name, [x.dtype, x.shape, [...x.dataSync()]]]),
  );

function fileOf(header, ...arrays) {
  const json = Buffer.from(typeof header === 'string' ? header : JSON.stringify(header));
  const parts = [BigUint64Array.of(BigInt(json.length)), json, ...arrays];
  return Buffer.concat(parts.map((x) => Buffer.from(x.buffer, x.byteOffset, x.byteLength)));
}

const entry = (dtype, shape, ...offsets) => ({dtype, shape, data_offsets: offsets});

/** A good tensor of one byte comes first, so `w` is unaligned, and an error must free something. */
const withW = (dtype, values) =>
  fileOf(
    {a: entry('U8', [], 0, 1), w: entry(dtype, [values.length], 1, 1 + values.byteLength)},
    Uint8Array.of(9),
    values,
  );

async function* inChunks(bytes, size) {
  for (let at = 0; at < bytes.length; at += size) yield bytes.subarray(at, at + size);
}

async function collected(source, stream = streamSafetensors) {
  const tensors = [];
  await stream(source, (name, tensor) => tensors.push([name, tensor]));
  return described(Object.fromEntries(tensors));
}

for (const backend of ['cpu', 'wasmgrad']) {
  it(`every dtype loads, and survives a save, on ${backend}`, async () => {
    await tf.setBackend(backend);
    const bytes = Buffer.from(stored);
    const tensors = loadSafetensors(bytes);
    bytes.fill(0);
    assert.deepEqual(described(tensors), EXPECTED);
    assert.deepEqual(described(loadSafetensors(saveSafetensors(tensors).buffer)), EXPECTED);
  });
}

describe('loadSafetensors', () => {
  const patterns = Uint16Array.from({length: 2 ** 16}, (_, bits) => bits);
  for (const [dtype, fractionBits, bias] of [
    ['F16', 10, 15],
    ['BF16', 7, 127],
  ]) {
    it(`widens every ${dtype} exactly`, () => {
      const values = loadSafetensors(withW(dtype, patterns)).w.dataSync();
      const infinity = (2 * bias + 1) << fractionBits;
      // Neighbours are one unit in the last place apart.
      for (let bits = 0, value = 0; bits < 2 ** 15; bits++) {
        const expected = bits < infinity ? value : bits === infinity ? Infinity : NaN;
        assert.equal(values[bits], expected);
        assert.equal(values[bits + 2 ** 15], -expected);
        value += 2 ** (Math.max(bits >> fractionBits, 1) - bias - fractionBits);
      }
    });
  }

  it('takes any name', () => {
    const names = ['__proto__', 'constructor', '', '7', 'größe "a"\n😀'];
    const given = Object.fromEntries(names.map((name, i) => [name, tf.scalar(i)]));
    const loaded = loadSafetensors(saveSafetensors(given));
    assert.deepEqual(described(loaded), described(given));
    assert.equal(Object.getPrototypeOf(loaded), Object.prototype);
  });

  it('takes entries in any order, and an empty one at the start of another', () => {
    const header = {b: entry('I8', [], 1, 2), a: entry('I8', [], 0, 1), c: entry('F16', [0], 1, 1)};
    assert.deepEqual(described(loadSafetensors(fileOf(header, Int8Array.of(3, 4)))), {
      a: ['int32', [], [3]],
      b: ['int32', [], [4]],
      c: ['float32', [0], []],
    });
  });

  it('works under jit', () =>
    assertAsEager(WARM_UP, (jit, counted) => {
      const f = jit(counted((x) => tf.mul(x, loadSafetensors(stored).f16)));
      return [1, 2, 3, 4, 5].map((x) => f(tf.scalar(x)));
    }));
});

describe('a bad file is refused, and leaks nothing:', () => {
  const good = withW('F32', Float32Array.of(1, 2));
  const two = (...offsets) =>
    fileOf(
      {a: entry('U8', [2], 0, 2), w: entry('U8', [2], ...offsets)},
      new Uint8Array(offsets[1]),
    );
  const text = (content) => Buffer.from(content);
  for (const [name, bytes, error] of [
    ['an empty one', text(''), /only 0 bytes/],
    ['a cut header', good.subarray(0, 20), /cut short in its header/],
    ['a cut tensor', good.subarray(0, -1), /cut short in the tensor "w"/],
    ['extra bytes', Buffer.concat([good, text('\n')]), /goes on after the tensor "w"/],
    ['an overlap', two(1, 3), /"w" overlaps the tensor "a"/],
    ['a gap', two(5, 7), /3 bytes before the tensor "w"/],
    ['a wrong size', two(2, 5), /"w".*takes 2 bytes, not 3/],
    ['a negative offset', two(-2, 0), /"w".*data_offsets/],
    ['a bad shape', fileOf({w: entry('F32', [-1], 0, 0)}), /"w".*shape/],
    ['a huge shape', fileOf({w: entry('U8', [2 ** 40], 0, 2 ** 40)}), /"w".*limit/],
    ['a huge claim', fileOf({w: entry('F32', [2 ** 28], 0, 2 ** 30)}), /cut short.*"w"/],
    ['a null entry', fileOf({w: null}), /"w".*dtype/],
    ['an unknown dtype', withW('F8_E4M3', Uint8Array.of(1)), /"w".*F8_E4M3/],
    ["a dtype of Object's", withW('toString', Uint8Array.of(1)), /"w".*not supported/],
    ['a large I64', withW('I64', BigInt64Array.of(1n, 2n ** 31n)), /"w".* 2147483648 does not/],
    ['a small I64', withW('I64', BigInt64Array.of(-(2n ** 31n) - 1n)), /"w".*-2147483649/],
    ['a large U64', withW('U64', BigInt64Array.of(-1n)), /"w".*18446744073709551615/],
    ['a large U32', withW('U32', Uint32Array.of(2 ** 31)), /"w".* 2147483648/],
    ['a large F64', withW('F64', Float64Array.of(1e39)), /"w".*1e\+39.*float32/],
    ['broken JSON', fileOf('{"w":'), /not JSON/],
    ['a list', fileOf([]), /not a JSON object/],
    ['numbers as metadata', fileOf({__metadata__: {a: 1}}), /__metadata__/],
    ['a huge header', Buffer.alloc(16, 255), /claims a header/],
    ['an HTML page', text('\ufeff\n<!DOCTYPE html><html>'), /HTML page/],
    ['a Git LFS pointer', text('version https://git-lfs.github.com/spec/v1\n'), /Git LFS/],
    ['an index', text('{\n  "metadata": {}}'), /JSON, such as/],
    ['a zip archive', text('PK\x03\x04\0\0\x08\x08'), /zip/],
  ]) {
    it(name, async () => {
      const before = tf.memory().numTensors;
      const expected = {message: new RegExp(`^safetensors: .*${error.source}`)};
      assert.throws(() => loadSafetensors(bytes), expected);
      await assert.rejects(
        streamSafetensors(inChunks(bytes, 7), (_, x) => x.dispose()),
        expected,
      );
      assert.equal(tf.memory().numTensors, before);
    });
  }

  it('one that does not fit in memory', () => {
    const {numTensors, heapBytesInUse} = tf.memory();
    wasmgrad.setMemoryLimit(heapBytesInUse + 2 ** 20);
    try {
      const bytes = withW('F32', new Float32Array(2 ** 19));
      assert.throws(() => loadSafetensors(bytes), /safetensors.*"w".*memory/i);
    } finally {
      wasmgrad.setMemoryLimit(Infinity);
    }
    assert.equal(tf.memory().numTensors, numTensors);
  });
});

describe('saveSafetensors', () => {
  it('pads the header, and aligns every tensor', () => {
    const header = {
      __metadata__: {é: ''},
      w: entry('F32', [], 0, 4),
      mask: entry('BOOL', [1], 4, 5),
    };
    const json = JSON.stringify(header);
    const padded = json + ' '.repeat(-Buffer.byteLength(json) & 7);
    const bytes = saveSafetensors({mask: tf.tensor([true]), w: tf.scalar(2)}, {é: ''});
    assert.deepEqual(Buffer.from(bytes), fileOf(padded, Float32Array.of(2), Uint8Array.of(1)));
    assert.deepEqual(safetensorsMetadata(bytes), {é: ''});
  });

  it('refuses what the format cannot hold', () => {
    const gone = tf.scalar(1);
    gone.dispose();
    for (const w of [tf.scalar('a'), tf.complex(1, 2), gone, [1]]) {
      assert.throws(() => saveSafetensors({w}), /safetensors: the tensor "w"/);
    }
    assert.throws(() => saveSafetensors({__metadata__: tf.scalar(1)}), /reserved/);
    assert.throws(() => saveSafetensors(new Map()), /object of tensors/);
    assert.throws(() => saveSafetensors({}, {step: 1}), /object of strings/);
  });
});

describe('streamSafetensors', () => {
  for (const [name, source] of Object.entries({
    'single bytes': () => inChunks(stored, 1),
    'one chunk': () => inChunks(stored, stored.length),
    'a Blob': () => new Blob([stored]),
    'a Response': () => new Response(stored),
    'a ReadableStream': () => new Blob([stored]).stream(),
    "Node's stream": () => Readable.from(inChunks(stored, 50)),
    'a path': () => fileURLToPath(STORED),
    'a file URL': () => STORED,
  })) {
    it(`reads ${name}`, async () =>
      assert.deepEqual(await collected(source(), tf.streamSafetensors), EXPECTED));
  }

  it('reads a file of several chunks by its path', async () => {
    const file = path.join(temporaryFolder(), 'large.safetensors');
    const x = tf.range(0, 1e6);
    fs.writeFileSync(file, saveSafetensors({x, y: x}));
    const errors = [];
    await tf.streamSafetensors(file, (_, y) => errors.push(y.sub(x).abs().max().arraySync()));
    assert.deepEqual(errors, [0, 0]);
  });

  it('reads no further than the tensor that it hands over, and waits', async () => {
    const bytes = saveSafetensors({a: tf.ones([9]), b: tf.ones([9])}, {by: 'test'});
    let given = 0;
    async function* counted() {
      for await (const byte of inChunks(bytes, 1)) yield (given++, byte);
    }
    const left = [];
    const metadata = await streamSafetensors(counted(), async () => {
      await new Promise(setImmediate);
      left.push(bytes.length - given);
    });
    assert.deepEqual([left, metadata], [[36, 0], {by: 'test'}]);
  });

  it('cancels the source and frees the tensor if the function throws', async () => {
    let isCancelled = false;
    const source = new ReadableStream({
      start: (controller) => controller.enqueue(stored),
      cancel: () => (isCancelled = true),
    });
    const [before, error] = [tf.memory().numTensors, new Error('no')];
    await assert.rejects(
      streamSafetensors(source, () => Promise.reject(error)),
      (thrown) => thrown === error,
    );
    assert.deepEqual([isCancelled, tf.memory().numTensors], [true, before]);
  });

  it('refuses a cut Blob before its first tensor', () =>
    assert.rejects(
      streamSafetensors(new Blob([stored.subarray(0, -1)]), assert.fail),
      /cut short/,
    ));

  it('names a wrong source', async () => {
    await assert.rejects(collected('model.safetensors'), /entry \/node takes a path/);
    await assert.rejects(collected(stored), /use loadSafetensors/);
    await assert.rejects(collected(new Response('', {status: 404})), /status 404/);
    await assert.rejects(collected(Readable.from(['text'])), /must give bytes/);
    await assert.rejects(collected(temporaryFolder(), tf.streamSafetensors), /is a folder/);
  });
});
