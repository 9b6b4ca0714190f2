// How the examples download a model by its name, from a mock of the hub.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import {it} from 'node:test';
import {setTimeout} from 'node:timers/promises';

import {temporaryFolder} from '../support/folder.mjs';
import {assertRefused, mockHub, runCommand, tinyModel} from '../support/pretrained.mjs';

const {expected} = tinyModel('gpt2');
const GENERATE = ['gpt2', ['--model', 'tiny/gpt2', '--temperature', '0', '--steps', '0']];
const SMALL_FILES = ['config.json', 'tokenizer.json', 'tokenizer_config.json'];

const setUp = async (t, options) => ({hub: await mockHub(t, options), cache: temporaryFolder()});
const cachedIn = ({cache}) => fs.readdirSync(path.join(cache, 'models/tiny/gpt2')).sort();

async function assertGenerates(place) {
  const {stdout, stderr} = await runCommand(...GENERATE, place);
  assert.equal(stdout, `${expected.prompt}${expected.greedyText}\n`, stderr);
  assert.deepEqual(cachedIn(place), [...SMALL_FILES, 'model.safetensors'].sort());
  return stderr;
}

it('a model is downloaded with a bar, and only once', async (t) => {
  const place = await setUp(t);
  assert.match(await assertGenerates(place), /^=+ 100% of 96 kB: model.safetensors$/m);
  place.hub.requests = [];
  assert.equal(await assertGenerates(place), '');
  assert.deepEqual(place.hub.requests, []);
});

it('a mirror that sends no ETag serves too', async (t) => {
  await assertGenerates(await setUp(t, {etags: false}));
});

it('two runs may download at once', async (t) => {
  const place = await setUp(t);
  const waiting = [];
  place.hub.sendWeights = (response, bytes) => {
    response.write(bytes.subarray(0, 1000));
    if (waiting.push(response) === 2) for (const each of waiting) each.end(bytes.subarray(1000));
  };
  const runs = await Promise.all([0, 1].map(() => runCommand(...GENERATE, place)));
  for (const {code, stderr} of runs) assert.equal(code, 0, stderr);
  await assertGenerates(place);
});

for (const [fault, sendWeights, message] of [
  ['ends early', (response, bytes) => response.end(bytes.subarray(0, 1000)), /got 1000 of its/],
  [
    'loses its connection',
    (response, bytes) => response.write(bytes.subarray(0, 1000), () => response.destroy()),
    /Cannot download model.safetensors of tiny\/gpt2: \w/,
  ],
  ['meets an error', (response) => response.writeHead(503).end(), /model.safetensors .*503/],
]) {
  it(`a download that ${fault} leaves nothing, and the next run mends it`, async (t) => {
    const place = await setUp(t);
    place.hub.sendWeights = sendWeights;
    await assertRefused(message, ...GENERATE, place);
    assert.deepEqual(cachedIn(place), SMALL_FILES);
    place.hub.sendWeights = undefined;
    await assertGenerates(place);
  });
}

it('the part that a killed run leaves is not taken for the file, and is removed', async (t) => {
  const place = await setUp(t);
  const started = new Promise((resolve) => {
    place.hub.sendWeights = (response, bytes) => response.write(bytes.subarray(0, 1000), resolve);
  });
  const run = runCommand(...GENERATE, place);
  await Promise.race([started, run]);
  while (cachedIn(place).length === SMALL_FILES.length && run.child.exitCode === null) {
    await setTimeout(10);
  }
  run.child.kill('SIGKILL');
  await run;
  assert.equal(cachedIn(place).length, SMALL_FILES.length + 1);
  place.hub.sendWeights = undefined;
  await assertGenerates(place);
});

it('an unknown model and a missing file are named', async (t) => {
  const place = await setUp(t);
  await assertRefused(
    /tiny\/bart: .* no public model/,
    'sentences',
    ['--model', 'tiny/bart'],
    place,
  );
  place.hub.missing = 'model.safetensors';
  await assertRefused(/model.safetensors of tiny\/gpt2: .* no such file/, ...GENERATE, place);
});

it('bad input is refused before the weights are downloaded', async (t) => {
  const place = await setUp(t);
  await assertRefused(/model_type bert/, 'gpt2', ['--model', 'tiny/bert'], place);
  await assertRefused(/context of 64/, 'gpt2', ['--model', 'tiny/gpt2', '--tokens', '99'], place);
  assert.ok(!place.hub.requests.includes('model.safetensors'));
});
