// Saving and loading models through file://, io.fileSystem and io.nodeHTTPRequest.
import assert from 'node:assert/strict';
import {once} from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import {describe, it} from 'node:test';
import url, {pathToFileURL} from 'node:url';

import {temporaryFolder} from '../support/folder.mjs';
import {graphTopology} from '../support/graphs.mjs';
import {tf} from '../support/node-entry.mjs';

/** The model y = slope x + 1. */
function line(slope) {
  const weights = [tf.tensor([[slope]]), tf.tensor([1])];
  return tf.sequential({layers: [tf.layers.dense({inputShape: [1], units: 1, weights})]});
}
const atTen = (model) => model.predict(tf.tensor([[10]])).dataSync()[0];
const loadedAtTen = async (place) => atTen(await tf.loadLayersModel(place));

/** y = x a + b, with a = [1, 2.5] in bytes and b = [1, -2] in half precision, in three shards. */
function shardedGraph(paths = ['one.bin', 'two.bin']) {
  const folder = temporaryFolder();
  const spec = (name, quantization) => ({name, shape: [2], dtype: 'float32', quantization});
  const json = {
    modelTopology: graphTopology(
      ['a', 'b'],
      [
        ['p', 'Mul', ['x', 'a']],
        ['y', 'Add', ['p', 'b']],
      ],
    ),
    userDefinedMetadata: {author: 'Zoë'},
    weightsManifest: [
      {
        paths,
        weights: [spec('a', {dtype: 'uint8', min: 1, scale: 0.5}), spec('b', {dtype: 'float16'})],
      },
      {paths: ['sub/words.bin'], weights: [{name: 'words', shape: [1], dtype: 'string'}]},
    ],
  };
  fs.mkdirSync(path.join(folder, 'sub'));
  for (const [name, data] of Object.entries({
    'model.json': JSON.stringify(json),
    'one.bin': Buffer.of(0, 3, 0x00),
    'two.bin': Buffer.of(0x3c, 0x00, 0xc0),
    'sub/two.bin': Buffer.of(0x3c, 0x00, 0xc0),
    'sub/words.bin': Buffer.from('\x02\0\0\0hi'),
  })) {
    fs.writeFileSync(path.join(folder, name), data);
  }
  return folder;
}

async function assertIsShardedGraph(folder) {
  const model = await tf.loadGraphModel(`file://${folder}/model.json`);
  assert.deepEqual(model.predict(tf.tensor([10, 10])).arraySync(), [11, 23]);
  assert.deepEqual([model.weights.words[0].arraySync(), model.metadata], [['hi'], {author: 'Zoë'}]);
  return model;
}

describe('saving and loading', () => {
  it('writes the files that tfjs-node does, into a new folder', async () => {
    const folder = path.join(temporaryFolder(), 'a/b');
    const {modelArtifactsInfo} = await line(2).save(tf.io.fileSystem(folder));
    assert.equal(modelArtifactsInfo.weightDataBytes, 8);
    assert.deepEqual(fs.readdirSync(folder), ['model.json', 'weights.bin']);
    assert.deepEqual(
      fs.readFileSync(`${folder}/weights.bin`),
      Buffer.from(Float32Array.of(2, 1).buffer),
    );
    for (const place of [`${folder}/model.json`, folder, path.relative('.', folder)]) {
      assert.equal(await loadedAtTen(tf.io.fileSystem(place)), 21);
      assert.equal(await loadedAtTen(`file://${place}`), 21);
    }
  });

  it("keeps the optimizer's state, so that training goes on as if unbroken", async () => {
    const folder = temporaryFolder();
    const step = (model) => model.trainOnBatch(tf.tensor([[1], [2]]), tf.tensor([[0], [9]]));
    const model = line(2);
    model.compile({optimizer: tf.train.adam(0.5), loss: 'meanSquaredError'});
    await step(model);
    await model.save(`file://${folder}`, {includeOptimizer: true});
    const loaded = await tf.loadLayersModel(`file://${folder}/model.json`);
    await step(model);
    await step(loaded);
    assert.ok(Math.abs(atTen(loaded) - atTen(model)) < 1e-4, `${atTen(loaded)}, ${atTen(model)}`);
  });

  it('reads shards, quantised weights and strings, and saves them again', async () => {
    const copy = temporaryFolder();
    await (await assertIsShardedGraph(shardedGraph())).save(`file://${copy}`);
    await assertIsShardedGraph(copy);
  });

  it('reads what Windows wrote: a byte order mark, CRLF and backslashes', async () => {
    const folder = shardedGraph(['.\\one.bin', 'sub\\two.bin']);
    const json = JSON.parse(fs.readFileSync(`${folder}/model.json`));
    fs.writeFileSync(
      `${folder}/model.json`,
      `\ufeff${JSON.stringify(json, null, 2).replaceAll('\n', '\r\n')}`,
    );
    await assertIsShardedGraph(folder);
  });

  for (const name of ['my model', '100%', '50% #1?', 'modèle 模型']) {
    it(`takes the folder "${name}" as a plain path and as a URL`, async () => {
      for (const toUrl of [(place) => `file://${place}`, (place) => pathToFileURL(place).href]) {
        const folder = path.join(temporaryFolder(), name);
        await line(2).save(toUrl(folder));
        assert.equal(await loadedAtTen(tf.io.fileSystem(folder)), 21);
        assert.equal(await loadedAtTen(toUrl(`${folder}/model.json`)), 21);
      }
    });
  }

  it('decodes an escape whatever folders there are', async () => {
    const parent = temporaryFolder();
    fs.mkdirSync(path.join(parent, 'a%20b'));
    await line(2).save(`file://${parent}/a%20b`);
    assert.deepEqual(fs.readdirSync(path.join(parent, 'a b')), ['model.json', 'weights.bin']);
  });

  it('loads weights with no topology', async () => {
    const folder = temporaryFolder();
    const {data, specs} = await tf.io.encodeWeights({w: tf.tensor([1, 2])});
    await tf.io.fileSystem(folder).save({weightData: data, weightSpecs: specs});
    const {weightData, weightSpecs} = await tf.io.fileSystem(folder).load();
    assert.deepEqual(tf.io.decodeWeights(weightData, weightSpecs).w.arraySync(), [1, 2]);
  });

  it('passes over spare bytes at the end of each group of weights', async () => {
    const folder = shardedGraph();
    fs.appendFileSync(`${folder}/two.bin`, Buffer.alloc(8, 7));
    fs.appendFileSync(`${folder}/sub/words.bin`, '\r\n');
    await assertIsShardedGraph(folder);
  });
});

describe('file://', () => {
  /** The file that a load opens, under the rules of one system, in the given working folder. */
  async function openedFor(t, place, rules, cwd) {
    const [{sep}, {resolve}] = [path, rules];
    t.mock.method(path, 'resolve', (...parts) => resolve(cwd, ...parts));
    const windows = rules === path.win32;
    t.mock.method(url, 'pathToFileURL', (file) => pathToFileURL(file, {windows}));
    const open = t.mock.method(fs, 'openSync', () => assert.fail('opened'));
    path.sep = rules.sep;
    try {
      await assert.rejects(tf.io.getLoadHandlers(place)[0].load(), /opened/);
      return open.mock.calls[0].arguments[0];
    } finally {
      path.sep = sep;
      t.mock.restoreAll();
    }
  }

  for (const [place, posix, windows] of [
    ['file://my-model/m.json', '/app/my-model/m.json', 'C:/app/my-model/m.json'],
    ['file://./out/m.json', '/app/out/m.json', 'C:/app/out/m.json'],
    ['file://../m.json', '/m.json', 'C:/m.json'],
    ['file://localhost/m.json', '/app/localhost/m.json', 'C:/app/localhost/m.json'],
    ['file://a%20b/m.json', '/app/a%20b/m.json', 'C:/app/a%20b/m.json'],
    ['file:///srv/a%20b/m.json', '/srv/a b/m.json', 'C:/srv/a b/m.json'],
    ['file:///srv/a%2Fb/m.json', '/srv/a%2Fb/m.json', 'C:/srv/a%2Fb/m.json'],
    ['file:///D:/a%20b/m.json', '/D:/a b/m.json', 'D:/a b/m.json'],
    ['file:///D:/a b/m.json', '/D:/a b/m.json', 'D:/a b/m.json'],
    ['file://D:\\a b\\m.json', undefined, 'D:/a b/m.json'],
    ['file://D:/m.json', undefined, 'D:/m.json'],
    ['file://\\\\server\\share\\m.json', undefined, '//server/share/m.json'],
  ]) {
    it(`reads ${place} alike on Windows and elsewhere`, async (t) => {
      if (posix) assert.equal(await openedFor(t, place, path.posix, '/app'), posix);
      assert.equal(await openedFor(t, place, path.win32, 'C:\\app'), windows.replaceAll('/', '\\'));
    });
  }
});

it('io.nodeHTTPRequest sends its headers, and takes the weights from its prefix', async (t) => {
  const folder = temporaryFolder();
  await line(2).save(`file://${folder}/near`);
  await line(3).save(`file://${folder}/far`);
  const server = http.createServer((request, response) => {
    if (request.headers['x-team'] !== 'blue') response.writeHead(401).end();
    else response.end(fs.readFileSync(folder + request.url));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => server.close().closeAllConnections());
  const origin = `http://127.0.0.1:${server.address().port}`;
  const load = (...args) =>
    loadedAtTen(tf.io.nodeHTTPRequest(`${origin}/near/model.json`, ...args));
  await assert.rejects(load(), /401/);
  assert.equal(await load({headers: {'x-team': 'blue'}}), 21);
  assert.equal(await load({headers: {'x-team': 'blue'}}, `${origin}/far/`), 31);
});

describe('a load names the cause', () => {
  const append = (file) => fs.appendFileSync(file, '\r');
  const cut = (file) => fs.truncateSync(file, 2);
  const write = (text) => (file) => fs.writeFileSync(file, text);
  for (const [title, file, damage, message] of [
    ['no model.json', 'model.json', fs.rmSync, /no such file.*model\.json/],
    ['model.json cut short', 'model.json', cut, /model\.json: it is cut short/],
    [
      'model.json in Latin-1',
      'model.json',
      write(Buffer.from('{"modelTopology": "\xe9"}', 'latin1')),
      /UTF-8/,
    ],
    ['other JSON', 'model.json', write('null'), /not a tfjs model/],
    [
      'a broken manifest',
      'model.json',
      write('{"modelTopology": {}, "weightsManifest": [{}]}'),
      /weightsManifest/,
    ],
    ['no shard', 'two.bin', fs.rmSync, /no such file.*two\.bin/],
    [
      'a shard cut short',
      'one.bin',
      cut,
      /cut short.*need 6 bytes, and one\.bin has 2, two\.bin has 3/,
    ],
    ['a shard that has grown', 'one.bin', append, /too long.*one\.bin has 4/],
    ['strings cut short', 'sub/words.bin', cut, /cut short.*words\.bin has 2/],
  ]) {
    it(title, async () => {
      const folder = shardedGraph();
      damage(path.join(folder, file));
      await assert.rejects(tf.loadGraphModel(`file://${folder}/model.json`), message);
    });
  }

  it('weights whose line feeds have become CRLF', async () => {
    const folder = temporaryFolder();
    await line(new Float32Array(Uint8Array.of(10, 10, 10, 10).buffer)[0]).save(`file://${folder}`);
    const text = fs.readFileSync(`${folder}/weights.bin`, 'latin1');
    fs.writeFileSync(`${folder}/weights.bin`, text.replaceAll('\n', '\r\n'), 'latin1');
    await assert.rejects(tf.loadLayersModel(`file://${folder}`), /copied as text/);
  });

  it('a manifest that leads out of its folder', async () => {
    const other = path.basename(shardedGraph());
    for (const name of [`../${other}/two.bin`, `sub\\..\\..\\${other}\\two.bin`]) {
      await assert.rejects(
        tf.loadGraphModel(`file://${shardedGraph(['one.bin', name])}`),
        /outside the model's folder/,
      );
    }
  });
});
