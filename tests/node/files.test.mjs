// Saving and loading models through file:// and io.fileSystem.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import {describe, it} from 'node:test';
import {pathToFileURL} from 'node:url';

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

async function savedLine() {
  const folder = temporaryFolder();
  await line(2).save(`file://${folder}`);
  return folder;
}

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

  it('takes an escape as it stands if a folder has it in its name', async () => {
    const parent = path.join(temporaryFolder(), 'a%20b');
    fs.mkdirSync(parent);
    await line(2).save(`file://${parent}/new`);
    assert.deepEqual(fs.readdirSync(parent), ['new']);
    assert.equal(await loadedAtTen(`file://${parent}/new/model.json`), 21);
  });
});

describe('a save', () => {
  for (const [api, method] of [
    [fs.promises, 'writeFile'],
    [fs, 'renameSync'],
  ]) {
    for (const call of [0, 1]) {
      it(`leaves the earlier model whole if call ${call + 1} of ${method} fails`, async (t) => {
        const folder = await savedLine();
        const contents = () =>
          fs.readdirSync(folder).map((name) => [name, fs.readFileSync(`${folder}/${name}`)]);
        const before = contents();
        t.mock.method(api, method).mock.mockImplementationOnce(() => assert.fail('no space'), call);
        await assert.rejects(line(3).save(`file://${folder}`), /Cannot save to .*no space/);
        assert.deepEqual(contents(), before);
      });
    }
  }

  it('names a path that is a file', async () => {
    const folder = await savedLine();
    await assert.rejects(
      line(3).save(`file://${folder}/model.json`),
      /Cannot save to .*model\.json/,
    );
    assert.equal(await loadedAtTen(`file://${folder}`), 21);
  });
});

describe('a load names the cause', () => {
  const append = (file) => fs.appendFileSync(file, '\r');
  const cut = (file) => fs.truncateSync(file, 2);
  const write = (text) => (file) => fs.writeFileSync(file, text);
  for (const [title, file, damage, message] of [
    ['no model.json', 'model.json', fs.rmSync, /no such file.*model\.json/],
    ['model.json cut short', 'model.json', cut, /model\.json: it is cut short/],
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
