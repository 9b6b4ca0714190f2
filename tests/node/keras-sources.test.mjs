// The places that a Keras file comes from, and the forms in which people have it.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import http from 'node:http';
import {createRequire} from 'node:module';
import path from 'node:path';
import {describe, it} from 'node:test';
import {pathToFileURL} from 'node:url';
import {gzipSync} from 'node:zlib';

import {strToU8, unzipSync, Zip, ZipDeflate, zipSync} from 'fflate';

import {wasmgrad} from '../support/backend.mjs';
import {outcomeOfSource, runNode} from '../support/child.mjs';
import {temporaryFolder} from '../support/folder.mjs';
import {assertNear, assertPredicts, train} from '../support/keras-check.mjs';
import {bytesOf, VALUES} from '../support/keras-files.mjs';
import {tf} from '../support/node-entry.mjs';

const require = createRequire(import.meta.url);
const FILE = 'classifier-3.keras';
const bytes = bytesOf(FILE);
const members = unzipSync(bytes);

function written(name, contents, folder = temporaryFolder()) {
  fs.writeFileSync(path.join(folder, name), contents);
  return path.join(folder, name);
}

/** Answers every request with `respond`, and gives the server's URL. */
async function serve(t, respond) {
  const server = http.createServer(respond);
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  t.after(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

describe('a Keras file loads from', () => {
  const padded = Buffer.concat([Buffer.alloc(3), bytes]);
  for (const [title, source] of Object.entries({
    'a file:// path': () => `file://${written('my model.keras', bytes)}`,
    'a URL object': () => pathToFileURL(written('my model.keras', bytes)),
    'a relative path': () => path.relative('.', written('model.keras', bytes)),
    'a name in upper case': () => `file://${written('MODEL.KERAS', bytes)}`,
    'a name with no extension': () => `file://${written('model', bytes)}`,
    'a File': () => new File([bytes], 'model.keras'),
    'a Blob': () => new Blob([bytes]),
    'a blob: URL': () => URL.createObjectURL(new Blob([bytes])),
    'an ArrayBuffer': () => new Uint8Array(bytes).buffer,
    'a view inside a buffer': () => padded.subarray(3),
    'the folder of its members'() {
      const folder = temporaryFolder();
      for (const name in members) written(name, members[name], folder);
      return `file://${folder}`;
    },
  })) {
    it(title, async () => assertPredicts(await tf.loadLayersModel(source()), FILE));
  }

  it("bytes, which stay the caller's", async () => {
    const copy = new Uint8Array(bytes);
    (await tf.loadLayersModel(copy.buffer)).dispose();
    assert.deepEqual(copy, new Uint8Array(bytes));
  });

  it('a URL with a query, with the headers and the progress that were asked for', async (t) => {
    const requests = [];
    const url = await serve(t, (request, response) => {
      requests.push([request.url, request.headers.authorization]);
      response.setHeader('Content-Length', bytes.length).write(bytes.subarray(0, 1000));
      once.then(() => response.end(bytes.subarray(1000)));
    });
    const progress = [];
    let resume;
    const once = new Promise((resolve) => (resume = resolve));
    const onProgress = (share) => resume(progress.push(share));
    const options = {requestInit: {headers: {authorization: 'key'}}, onProgress};
    assertPredicts(await tf.loadLayersModel(`${url}/m.keras?v=1.json#top`, options), FILE);
    assert.deepEqual(requests, [['/m.keras?v=1.json', 'key']]);
    assert.deepEqual([progress[0], progress.at(-1)], [1000 / bytes.length, 1]);
  });

  it('a URL that does not tell, and whose server compresses', async (t) => {
    const url = await serve(t, (_, response) =>
      response.setHeader('Content-Encoding', 'gzip').end(gzipSync(bytes)),
    );
    assertPredicts(await tf.loadLayersModel(`${url}/download?id=7`), FILE);
  });

  it('a fetchFunc', async () => {
    const fetchFunc = async (url) => new Response(url === 'model.keras' ? bytes : '');
    assertPredicts(await tf.loadLayersModel('model.keras', {fetchFunc}), FILE);
  });

  it("the main entry's handler, in tfjs's own loader", async () => {
    const handler = wasmgrad.kerasFile(`file://${written('model.keras', bytes)}`);
    for (let i = 0; i < 2; i++) {
      assertPredicts(await require('@tensorflow/tfjs').loadLayersModel(handler), FILE);
    }
  });
});

describe('a file loads after it was', () => {
  const inFolder = (folder) =>
    Object.fromEntries(Object.entries(members).map(([name, data]) => [folder + name, data]));
  const twins = {'__MACOSX/m/._config.json': strToU8('\0\x05'), 'm/.DS_Store': strToU8('\0')};
  for (const [title, make] of Object.entries({
    deflated: () => zipSync(members),
    'zipped again by macOS': () => zipSync({...inFolder('m/'), ...twins}),
    'zipped again by Windows': () => zipSync(inFolder('m\\')),
    'put into another zip': () => zipSync({'model.keras': bytes, 'README.txt': strToU8('Hi')}),
    'zipped as a stream'() {
      const parts = [];
      const zip = new Zip((_, part) => parts.push(part));
      for (const name in members) {
        const member = new ZipDeflate(name);
        zip.add(member);
        member.push(members[name], true);
      }
      zip.end();
      return Buffer.concat(parts);
    },
    'edited in Notepad': () =>
      zipSync({
        ...members,
        'config.json': Buffer.from(`\ufeff${Buffer.from(members['config.json'])}\r\n`),
      }),
  })) {
    it(title, async () => assertPredicts(await tf.loadLayersModel(make()), FILE));
  }

  for (const way of ['gzip', 'doubles', 'latest']) {
    it(`repacked: ${way}`, async () => {
      const model = await tf.loadLayersModel(bytesOf(`repacked-${way}.h5`));
      const values = VALUES['classifier-3.h5'];
      assertNear(await train(model, values, 4), values.losses, 'the losses', 1e-4);
      model.dispose();
    });
  }
});

describe("the converter's model.json for Keras 3", () => {
  for (const name of ['classifier', 'nested', 'recurrent']) {
    for (const hasPaths of [true, false]) {
      it(`${name}, with weights that ${hasPaths ? 'name' : 'do not name'} their layers`, async () => {
        const json = JSON.parse(bytesOf(`converted-${name}.json`));
        if (!hasPaths) json.weightsManifest[0].weights.forEach((spec, i) => (spec.name = `w${i}`));
        const file = written('model.json', JSON.stringify(json));
        written('weights.bin', bytesOf(`converted-${name}.bin`), path.dirname(file));
        const {numTensors} = tf.memory();
        assertPredicts(await tf.loadLayersModel(`file://${file}`), `${name}-3.h5`);
        assert.equal(tf.memory().numTensors, numTensors);
      });
    }
  }
});

it('reads the reader only when a Keras file is loaded', async () => {
  const program = `
    const tf = require('tfjs-backend-wasmgrad/node');
    const isRead = () => Object.keys(require.cache).some((file) => file.endsWith('keras.cjs'));
    const model = tf.sequential({layers: [tf.layers.dense({units: 1, inputShape: [1]})]});
    model.save(tf.io.withSaveHandler(async (saved) => {
      await tf.loadLayersModel(tf.io.fromMemory(saved));
      const before = isRead();
      await tf.loadLayersModel(process.argv[1]);
      console.log(before, isRead());
    }));`;
  assert.match(await runNode(['--eval', program, written('m.keras', bytes)]), /false true/);
});

it("trains on in another process, after a save in tfjs's format", async () => {
  const [folder, values] = [temporaryFolder(), VALUES[FILE]];
  const model = await tf.loadLayersModel(bytes);
  await model.save(`file://${folder}`, {includeOptimizer: true});
  model.dispose();
  const losses = await outcomeOfSource(`
    import * as tf from 'tfjs-backend-wasmgrad/node';
    import {publish} from './tests/support/exercise.mjs';
    const model = await tf.loadLayersModel(${JSON.stringify(`file://${folder}/model.json`)});
    const [x, y] = ${JSON.stringify([values.inputs[0], values.labels[0]])}.map((v) => tf.tensor(v));
    publish([await model.trainOnBatch(x, y), await model.trainOnBatch(x, y)]);`);
  assertNear(
    losses.map(([loss]) => loss),
    values.losses.slice(0, 2),
    'the losses',
    1e-4,
  );
  assert.equal(losses[0].length, 3);
});
