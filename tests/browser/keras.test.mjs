// Keras's files in a page, which fetches the reader only when it loads one.
import assert from 'node:assert/strict';
import {spawn} from 'node:child_process';
import {once} from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import {it} from 'node:test';

import {root} from '../../scripts/lib/process.mjs';
import {newPage, newServer, STRICT_CSP} from '../support/browsers.mjs';
import {temporaryFolder} from '../support/folder.mjs';
import {bytesOf, VALUES} from '../support/keras-files.mjs';

const READER = '/dist/wasmgrad-keras.js';
const TFJS = '/node_modules/@tensorflow';
const IMPORTS = {
  '@tensorflow/tfjs-core': `${TFJS}/tfjs-core/dist/tf-core.fesm.min.js`,
  '@tensorflow/tfjs-layers': `${TFJS}/tfjs-layers/dist/tf-layers.fesm.min.js`,
};
const tags = (...sources) => sources.map((src) => `<script src="${src}"></script>`).join('');

/** Each page sets the globals `tf` and `tf.wasmgrad`. */
const PAGES = {
  'a script tag, under a strict CSP': {
    html: tags(`${TFJS}/tfjs/dist/tf.es2017.min.js`, '/dist/tf-backend-wasmgrad.min.js'),
    headers: STRICT_CSP,
  },
  'plain ES modules': {
    html: `<script type="importmap">${JSON.stringify({imports: IMPORTS})}</script>
      <script type="module">
        import * as core from '@tensorflow/tfjs-core';
        import * as layers from '@tensorflow/tfjs-layers';
        import * as wasmgrad from '/dist/index.js';
        globalThis.tf = {...core, ...layers, wasmgrad};
      </script>`,
  },
};

async function open(t, {html, headers}, missing) {
  const intercept = (name) => {
    if (name === '/') return {status: 200, type: 'text/html', body: `<!doctype html>${html}`};
    if (name === missing) return {status: 404};
    return name.slice(1) in VALUES ? {status: 200, body: bytesOf(name.slice(1))} : undefined;
  };
  const {url, requests} = await newServer(t, {'/': root}, {headers, intercept});
  const page = await newPage(t);
  await page.goto(url);
  await page.evaluate(() => globalThis.tf.setBackend('wasmgrad'));
  return {page, requests};
}

/** Runs in the page. */
async function trainOn({file, inputs, labels}) {
  const {tf} = globalThis;
  const model = await tf.loadLayersModel(tf.wasmgrad.kerasFile(`${file}?v=2`));
  const [x, y] = [inputs[0], labels[0]].map((values) => tf.tensor(values));
  return [(await model.trainOnBatch(x, y))[0], (await model.trainOnBatch(x, y))[0]];
}

for (const [title, setUp] of Object.entries(PAGES)) {
  it(`${title}: a model loads by its URL, and only that fetches the reader`, async (t) => {
    const {page, requests} = await open(t, setUp);
    assert.ok(!requests.includes(READER));
    for (const values of [VALUES['classifier-3.keras'], VALUES['classifier-2.h5']]) {
      const losses = await page.evaluate(trainOn, values);
      losses.forEach((loss, i) => assert.ok(Math.abs(loss - values.losses[i]) < 1e-4, `${loss}`));
    }
    assert.equal(requests.filter((name) => name === READER).length, 1);
  });
}

it('says where it has looked for the reader', async (t) => {
  const {page} = await open(t, PAGES['plain ES modules'], READER);
  const loading = page.evaluate(trainOn, VALUES['classifier-3.keras']);
  await assert.rejects(loading, /Cannot load http.*wasmgrad-keras\.js.*setWasmPaths/);
});

it("the example's page goes on from Keras's last step, and learns the other curve", async (t) => {
  const model = path.join(temporaryFolder(), 'model.keras');
  fs.writeFileSync(model, bytesOf('example.keras'));
  const server = spawn(process.execPath, [path.join(root, 'examples/keras/serve.mjs'), model]);
  t.after(() => server.kill());
  const page = await newPage(t);
  await page.goto(/http\S+/.exec(await once(server.stdout, 'data'))[0]);

  const lossAfter = async (steps) => {
    const output = page.locator('output', {hasText: `after ${steps} steps`});
    return Number(/[\d.]+/.exec(await output.textContent())[0]);
  };
  // Python takes 60 epochs of 8 batches, and the page 50 of 4.
  assert.ok((await lossAfter(480)) > 0.3);
  await page.click('button');
  assert.ok((await lossAfter(680)) < 0.02);
});
