// Random models pass between stock tfjs and us, and never silently predict something else.
//
//   MODELS=3000   how many; 300 by default
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import {it} from 'node:test';

import {floats, range} from '../support/arrays.mjs';
import {runNode} from '../support/child.mjs';
import {temporaryFolder} from '../support/folder.mjs';
import {tf} from '../support/node-entry.mjs';
import {fileOf, modelOf, predictionOf, randomModel} from '../support/random-models.mjs';
import {assertClose} from '../support/tensors.mjs';

const seeds = range(Number(process.env.MODELS ?? 300)).map((i) => `model ${i}`);

async function inStockTfjs(jobs) {
  const file = path.join(temporaryFolder(), 'jobs.json');
  fs.writeFileSync(file, JSON.stringify(jobs));
  await runNode(['tests/support/stock-models.mjs', file]);
  return JSON.parse(fs.readFileSync(file, 'utf8'));
}

function assertSame(actual, expected, label) {
  assert.ok(actual, `${label}: the model fails`);
  assertClose(floats(actual), floats(expected), 1e-4, label);
}

/** Returns how many of our files stock tfjs predicts from. */
async function assertSameOrRefusedByStock(saved) {
  const results = await inStockTfjs(saved.map(({file}) => file));
  return results.filter(({prediction}, i) => {
    if (prediction) assertSame(prediction, saved[i].prediction, `${saved[i].seed} in stock tfjs`);
    return prediction;
  }).length;
}

it('a model that tfjs saved predicts what it did, also after we save it again', async (t) => {
  const again = [];
  for (const [i, {file, prediction}] of (await inStockTfjs(seeds)).entries()) {
    if (!prediction) continue;
    const model = await modelOf(tf, file);
    const ours = await fileOf(tf, model);
    assertSame(predictionOf(tf, model), prediction, seeds[i]);
    assertSame(predictionOf(tf, await modelOf(tf, ours)), prediction, `${seeds[i]}, saved again`);
    again.push({seed: seeds[i], file: ours, prediction});
  }
  const asTfjs = again.filter(({file}) => file.modelTopology.config.runs_as_tfjs).length;
  const opened = await assertSameOrRefusedByStock(again);
  t.diagnostic(
    `${again.length} ran in tfjs, ${asTfjs} keep its executor, ${opened} open there again`,
  );
  assert.ok(again.length > 0.7 * seeds.length);
  assert.ok(asTfjs > 0.1 * again.length && asTfjs < 0.6 * again.length);
  assert.ok(opened > 0.8 * again.length);
});

it('a model that we saved predicts the same here, and in tfjs unless that refuses it', async (t) => {
  const saved = [];
  for (const seed of seeds) {
    const model = randomModel(tf, seed);
    const file = await fileOf(tf, model);
    const prediction = predictionOf(tf, model);
    assert.ok(prediction, `${seed}: the model fails`);
    assertSame(predictionOf(tf, await modelOf(tf, file)), prediction, seed);
    saved.push({seed, file, prediction});
  }
  const opened = await assertSameOrRefusedByStock(saved);
  t.diagnostic(`${opened} of ${seeds.length} open in tfjs`);
  assert.ok(opened > 0.3 * seeds.length);
});
