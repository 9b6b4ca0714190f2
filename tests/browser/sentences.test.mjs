// The page of examples/sentences, on a tiny model from a mock of the hub and from a folder.
// SCREENSHOT=FILE saves a picture of it after training.
import assert from 'node:assert/strict';
import {after, it} from 'node:test';

import {serveSentences} from '../../scripts/lib/demo.mjs';
import {newPage} from '../support/browsers.mjs';
import {tf} from '../support/node-entry.mjs';
import {mockHub, tinyModel} from '../support/pretrained.mjs';

const server = await serveSentences(0);
after(server.close);

const tiny = tinyModel('bert');
const SENTENCES = tiny.expected.sentences.slice(0, 4);
const embeddings = tf.loadSafetensors(tiny.read('expected.safetensors')).embeddings.unstack();
/** What the table must show, by the embeddings of transformers. */
const EMBEDDED = SENTENCES.map((sentence, i) => [
  sentence,
  tf.dot(embeddings[0], embeddings[i]).dataSync()[0].toFixed(2),
  '',
]);

async function openPage(t) {
  const hub = await mockHub(t);
  const page = await newPage(t, 'chromium', {viewport: {width: 360, height: 800}});
  const errors = [];
  page.on('pageerror', (error) => errors.push(error));
  t.after(() => assert.deepEqual(errors, []));
  const load = async () => {
    await page.goto(`${server.url}/?hub=${hub.url}`);
    await page.fill('#model', 'tiny/bert');
    await page.fill('#sentences', `${SENTENCES.join('\n')}\n\n`);
  };
  await load();
  return {hub, page, load};
}

const lastStatus = (page) => page.textContent('#status[aria-busy=false]');
async function press(page, name) {
  await page.getByRole('button', {name, exact: true}).click();
  return lastStatus(page);
}
const rowsOf = (page) =>
  page.$$eval('#results tr', (rows) =>
    rows.map(({cells}) => [...cells].map((cell) => cell.textContent)),
  );
const chooseCsv = (page, content, name = 'mine.csv') =>
  page.setInputFiles('#csv', {name, mimeType: 'text/csv', buffer: Buffer.from(content)});

it('the page, with a model from the hub,', async (t) => {
  const {hub, page, load} = await openPage(t);

  await t.test('shows the progress of a download, and reports one that ends early', async () => {
    let end;
    hub.sendWeights = (response, bytes) => {
      response.write(bytes.subarray(0, bytes.length / 2));
      end = () => response.end();
    };
    await page.click('#embed');
    await page.waitForFunction(
      () =>
        document.querySelector('#status').textContent === 'Downloading model.safetensors' &&
        document.querySelector('#progress').value === 0.5,
    );
    end();
    assert.match(await lastStatus(page), /Cannot download model.safetensors of tiny\/bert: got/);
  });

  await t.test("then embeds as transformers does, with no tfjs on the page's thread", async () => {
    hub.sendWeights = undefined;
    assert.equal(await press(page, 'Embed'), 'Done');
    assert.deepEqual(await rowsOf(page), EMBEDDED);
    assert.equal(await page.evaluate(() => typeof globalThis._tfengine), 'undefined');
  });

  await t.test('fine-tunes on the sample after a reload, with no download', async () => {
    hub.requests = [];
    await load();
    assert.equal(await press(page, 'Fine-tune'), 'Done');
    assert.deepEqual(hub.requests, []);
    assert.match(await page.textContent('#accuracy'), /^Of 20 held-out rows, \d+ were right/);
    for (const [, , label] of await rowsOf(page)) {
      assert.match(label, /^(complaint|praise|question|request) \(\d+%\)$/);
    }
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
    if (process.env.SCREENSHOT) await page.screenshot({path: process.env.SCREENSHOT});
  });

  await t.test("learns a user's file, and shows its markup as text", async () => {
    const [bold, italic] = ['<b>the lamp</b>', 'boots &amp; <i>leak</i>!'];
    await chooseCsv(
      page,
      `\uFEFFText;Label\r\n${`"${bold}";<u>\r\n"${italic}";<s>\r\n`.repeat(3)}`,
    );
    await page.fill('#sentences', `${italic}\n${bold}`);
    assert.equal(await press(page, 'Fine-tune'), 'Done');
    assert.deepEqual(
      (await rowsOf(page)).map(([sentence, , label]) => [sentence, label.split(' ')[0]]),
      [
        [italic, '<s>'],
        [bold, '<u>'],
      ],
    );
    await chooseCsv(page, 'text,label\nx,<b>a</b>\n', '<i>.csv');
    assert.match(await press(page, 'Fine-tune'), /^Cannot use <i>.csv: .* only "<b>a<\/b>"$/);
    assert.equal(await page.locator('b, i, u, s').count(), 0);
  });

  await t.test('keeps its classifier after that error', async () => {
    assert.equal(await press(page, 'Embed'), 'Done');
    assert.match((await rowsOf(page))[0][2], /^<s> /);
  });

  await t.test('names a wrong model, and asks for a sentence', async () => {
    for (const [name, message] of [
      ['tiny/gpt2', /model_type gpt2/],
      ['tiny/bart', /no public model/],
      ['', /is not a model's name/],
    ]) {
      await page.fill('#model', name);
      assert.match(await press(page, 'Embed'), message);
    }
    await page.fill('#sentences', ' \n');
    assert.equal(await press(page, 'Embed'), 'Write a sentence first');
  });
});

it('the page loads a model from a folder', async (t) => {
  const {hub, page} = await openPage(t);
  await page.setInputFiles('#folder', `${tiny.folder}/..`);
  assert.match(await press(page, 'Embed'), /not a model's folder: it has no config.json/);
  await page.setInputFiles('#folder', tiny.folder);
  assert.equal(await press(page, 'Embed'), 'Done');
  assert.deepEqual(await rowsOf(page), EMBEDDED);
  assert.deepEqual(hub.requests, []);
});
