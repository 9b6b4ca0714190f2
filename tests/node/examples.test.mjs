// Runs the examples as a user would.
import assert from 'node:assert/strict';
import {execFileSync} from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import {it} from 'node:test';
import {fileURLToPath} from 'node:url';

import {PNG} from 'pngjs';

import {temporaryFolder} from '../support/folder.mjs';

function runExample(name, ...args) {
  const script = fileURLToPath(new URL(`../../examples/${name}`, import.meta.url));
  return execFileSync(process.execPath, [script, ...args], {encoding: 'utf8', timeout: 600_000});
}

it('the digit network reaches 95%, and predicts after saving and loading', () => {
  const folder = temporaryFolder();
  const output = runExample('mnist/train.mjs', folder);

  assert.match(output, /^Epoch 4\/4 .* ms\/step +loss=0\.\d+$/m);
  assert.ok(Number(/held-out digits: ([\d.]+)%/.exec(output)[1]) >= 95, output);
  assert.deepEqual(fs.readdirSync(folder), ['model.json', 'weights.bin']);
  const [guesses, labels] = output.match(/(\d ){19}\d/g).map((line) => line.split(' '));
  assert.ok(guesses.filter((guess, i) => guess === labels[i]).length >= 16, output);
});

it('the fine-tuned model learns, keeps what it learnt, and has a saliency map', () => {
  const folder = temporaryFolder();
  const output = runExample('fine-tune/train.mjs', folder);
  const [before, after, loaded] = output.match(/[\d.]+(?=%)/g).map(Number);
  assert.ok(before < 40 && after >= 80 && loaded === after, output);

  const {width, height, data} = PNG.sync.read(fs.readFileSync(path.join(folder, 'saliency.png')));
  assert.deepEqual([width, height], [7 * 64, 64]);
  assert.ok(
    data.filter((red, i) => i % 4 === 0 && red >= 254).length >= 7,
    'each digit has a peak',
  );
});

it("the physics-informed network comes within 1% of the solution's range", () => {
  const output = runExample('pinn/oscillator.mjs');
  assert.ok(Number(/Largest error: ([\d.]+)%/.exec(output)[1]) < 1, output);
});

it("the synthesiser's settings are recovered to within 0.1%", () => {
  const output = runExample('synth/fit.mjs');
  assert.ok(Number(/Largest error: ([\d.]+)%/.exec(output)[1]) < 0.1, output);
});

it('the Gaussian process finds the level of the noise, and its band holds the true curve', () => {
  const picture = path.join(temporaryFolder(), 'fit.svg');
  const output = runExample('gaussian-process/fit.mjs', picture);
  assert.ok(Math.abs(/noise ([\d.]+)/.exec(output)[1] - 0.2) < 0.03, output);
  assert.ok(Number(/holds (\d+)%/.exec(output)[1]) >= 85, output);
  assert.match(fs.readFileSync(picture, 'utf8'), /<polygon points="(-?[\d.]+,-?[\d.]+ ?){402}"/);
});
