// Files that are no Keras model, are damaged, or claim too much.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import {describe, it} from 'node:test';
import {gzipSync} from 'node:zlib';

import {strToU8, unzipSync, zipSync} from 'fflate';

import {range} from '../support/arrays.mjs';
import {temporaryFolder} from '../support/folder.mjs';
import {assertPredicts} from '../support/keras-check.mjs';
import {bytesOf} from '../support/keras-files.mjs';
import {tf} from '../support/node-entry.mjs';
import {Random} from '../support/random.mjs';
import {watchWarnings} from '../support/replay.mjs';

const keras = bytesOf('classifier-3.keras');
const h5 = bytesOf('classifier-3.h5');
const refuses = (source, message, options) =>
  assert.rejects(tf.loadLayersModel(source, options), message);

describe('the error names the cause for', () => {
  const incomplete = unzipSync(keras);
  delete incomplete['metadata.json'];
  for (const [title, contents, message] of [
    ['an empty file', '', /is empty/],
    [
      'a Git LFS pointer',
      'version https://git-lfs.github.com/spec/v1\noid sha256:00\n',
      /git lfs pull/,
    ],
    ['an error page', '\ufeff\n<!DOCTYPE html><title>404</title>', /web page/],
    ['a model.json', '{"modelTopology": {}}', /is JSON/],
    ['gzip', gzipSync(h5), /gzip/],
    [
      'converted line ends',
      Buffer.from(h5.toString('latin1').replaceAll('\r\n', '\n'), 'latin1'),
      /line ends/,
    ],
    ['weights alone', bytesOf('only.weights.h5'), /save_weights/],
    ['a zipped SavedModel', zipSync({'m/saved_model.pb': strToU8('x')}), /SavedModel/],
    ['a zip without a member', zipSync(incomplete), /one metadata\.json, but this zip has none/],
    ['LZF compression', bytesOf('repacked-lzf.h5'), /only gzip/],
    ['a cut .keras file', keras.subarray(0, -30), /cut short/],
    ['a cut .h5 file', h5.subarray(0, -1), /cut short/],
  ]) {
    it(title, () => refuses(Buffer.from(contents), message));
  }

  it("a SavedModel's folder or file", async () => {
    const file = path.join(temporaryFolder(), 'saved_model.pb');
    fs.writeFileSync(file, '\x08\x01');
    for (const place of [file, path.dirname(file)]) await refuses(`file://${place}`, /SavedModel/);
  });

  it('a missing file', () => refuses('file://nowhere.keras', /there is no file .*nowhere\.keras/));

  it("a server's refusal, and keeps the query out of it", () =>
    refuses('https://example.com/m.h5?key=1', /m\.h5: the server answered with the status 403$/, {
      fetchFunc: async () => new Response('', {status: 403}),
    }));

  it('one wrong bit in a weight of a .keras file', () => {
    const bytes = Buffer.from(keras);
    bytes[bytes.length - 2000] ^= 1;
    return refuses(bytes, /checksum of its model\.weights\.h5/);
  });

  // The root group's B-tree is the first. A node has a level, a count, and from 32 on its children.
  const tree = h5.indexOf('TREE');

  it('a B-tree that holds itself', () => {
    const bytes = Buffer.from(h5);
    bytes[tree + 5] = 1;
    bytes.writeUInt32LE(tree, tree + 32);
    return refuses(bytes, /HDF5 data is damaged/);
  });

  it('a B-tree whose paths multiply at every level', () => {
    const nodes = range(60).map((i) => {
      const node = Buffer.alloc(64);
      node.write('TREE');
      [node[5], node[6]] = [59 - i, 2];
      for (const at of [32, 48]) node.writeUInt32LE(h5.length + 64 * (i + 1), at);
      return node;
    });
    const bytes = Buffer.concat([h5, ...nodes]);
    bytes[tree + 5] = 60;
    bytes.writeUInt32LE(h5.length, tree + 32);
    return refuses(bytes, /cyclic/);
  });

  it('a group that holds itself', () => {
    const bytes = Buffer.from(h5);
    // The superblock has the address of the root's header at 64.
    bytes.writeUInt32LE(h5.readUInt32LE(64), h5.indexOf('SNOD') + 16);
    return refuses(bytes, /two links lead to one object/);
  });
});

describe('the memory limit', () => {
  async function underLimit(bytes, action) {
    tf.setMemoryLimit(tf.memory().heapBytesInUse + bytes);
    try {
      await action();
    } finally {
      tf.setMemoryLimit(Infinity);
    }
  }
  const refusal = (bytes) => new RegExp(`needs ${bytes} bytes, and the memory limit leaves`);

  it('refuses a zip before it is unpacked', () => {
    const bomb = zipSync({...unzipSync(keras), 'model.weights.h5': new Uint8Array(2 ** 22)});
    return underLimit(2 ** 20, () => refuses(bomb, refusal(2 ** 22)));
  });

  it('refuses an HDF5 file that claims too much, also with no limit set', async () => {
    const claiming = (rows) => {
      const bytes = Buffer.from(h5);
      // This is the shape of the last kernel, 8 by 4.
      bytes.writeUInt32LE(rows, bytes.indexOf(Buffer.from(BigUint64Array.of(8n, 4n).buffer)));
      return bytes;
    };
    await underLimit(2 ** 20, () => refuses(claiming(2 ** 20), refusal('167\\d{5}')));
    await refuses(claiming(2 ** 30), refusal('\\d{11}'));
  });

  it('stops a download that does not end', () => {
    const body = new ReadableStream({pull: (stream) => stream.enqueue(new Uint8Array(2 ** 16))});
    const fetchFunc = async () => new Response(body);
    return underLimit(2 ** 20, () => refuses('m.keras', refusal('\\d+'), {fetchFunc}));
  });

  it('lets a model through that fits', () =>
    underLimit(2 ** 20, async () =>
      assertPredicts(await tf.loadLayersModel(keras), 'classifier-3.keras'),
    ));
});

describe('random damage gives an error or a model, and leaks nothing', () => {
  const rounds = Number(process.env.ROUNDS ?? 40);
  for (const file of ['tagger-3.keras', 'huber-2.h5', 'repacked-gzip.h5', 'repacked-latest.h5']) {
    it(file, async (t) => {
      watchWarnings(t);
      const [random, whole] = [new Random(file), bytesOf(file)];
      // Most of an HDF5 file is padding, so the damage goes beside the bytes that are not 0.
      const used = range(whole.length).filter((at) => whole[at]);
      const {numTensors} = tf.memory();
      let errors = 0;
      for (let round = 0; round < rounds; round++) {
        const bytes = Buffer.from(round % 10 ? whole : whole.subarray(0, random.pick(used)));
        for (let i = round % 6; i >= 0; i--) {
          bytes[random.pick(used) + random.pick(range(4))] = random.pick([0, 1, 57, 128, 255]);
        }
        try {
          (await tf.loadLayersModel(bytes)).dispose();
        } catch (error) {
          errors++;
          assert.match(error.message, /^Cannot load the Keras file: /, `round ${round}`);
        }
        assert.equal(tf.memory().numTensors, numTensors, `round ${round}`);
      }
      assert.ok(errors > rounds / 4);
    });
  }
});
