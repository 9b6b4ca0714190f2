// The examples in the README and the docs. The browser and packaging tests run the other recipes.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import {describe, it} from 'node:test';

import {exampleFolder, examplesOf, runExample} from '../support/docs.mjs';
import {graphTopology} from '../support/graphs.mjs';
import {bytesOf} from '../support/keras-files.mjs';
import {tf} from '../support/node-entry.mjs';

const numbersIn = (output) => output.match(/-?\d+(\.\d+)?/g).map(Number);

describe('the README', () => {
  const [first, ...others] = examplesOf('README.md');

  it('starts with a program that fits 2 x + 1', async () => {
    const output = await runExample(first);
    assert.ok(Math.abs(numbersIn(output).at(-1) - 21) < 0.05, output);
  });

  for (const [i, code] of others.entries()) it(`runs example ${i + 2}`, () => runExample(code));
});

for (const page of [
  'docs/attention.md',
  'docs/gradients.md',
  'docs/jit.md',
  'docs/linalg.md',
  'docs/nn.md',
  'docs/quantize.md',
  'docs/safetensors.md',
  'docs/training-loops.md',
]) {
  it(`${page} prints what its comments say`, async () => {
    const code = examplesOf(page)
      .filter((example) => !/WASMGRAD_NATIVE_GRADIENTS|jit\.explain/.test(example))
      .map((example) => `{${example}}`)
      .join('\n');
    const promised = [...code.matchAll(/; \/\/ (.*)/g)].map(([, result]) => result);
    const squeeze = (text) => text.replace(/Tensor|\s/g, '');
    assert.equal(squeeze(await runExample(code)), squeeze(promised.join('')));
  });
}

it('the sample of jit.explain is real', async () => {
  const [[code], [text]] = ['js', 'text'].map((kind) =>
    examplesOf('docs/jit.md', 'jit.explain', kind),
  );
  assert.equal(await runExample(code), text);
});

describe('the recipes', () => {
  it('resume a training loop as if it had not stopped', async () => {
    const [code] = examplesOf(
      'docs/recipes.md',
      'A training loop with clipping, a schedule and resuming',
    );
    const run = async (steps, cwd) =>
      numbersIn(await runExample(code.replace('i < 100', `i < ${steps}`), {cwd}));
    // It stops early on, while the optimizer's state still matters.
    const cwd = exampleFolder();
    await run(10, cwd);
    const [resumed, unbroken] = [await run(10, cwd), await run(20)];
    assert.equal(resumed[0], 20);
    assert.ok(Math.abs(resumed[1] - unbroken[1]) < 1e-4, `${resumed}; ${unbroken}`);
    const [steps, atTen] = await run(180, cwd);
    assert.ok(steps === 200 && Math.abs(atTen - 21) < 0.05, `${steps}, ${atTen}`);
  });

  it('train on from a Keras file', async () => {
    const cwd = exampleFolder();
    fs.writeFileSync(`${cwd}/model.keras`, bytesOf('example.keras'));
    const [code] = examplesOf('docs/recipes.md', 'Training on from a Keras file');
    const [steps, loss] = numbersIn(await runExample(code, {cwd}));
    // Python took 480 steps.
    assert.ok(steps === 680 && loss < 0.05, `${steps}, ${loss}`);
  });

  it('fine-tune a converted model', async () => {
    const cwd = exampleFolder();
    await tf.io.fileSystem(`${cwd}/converted`).save({
      modelTopology: graphTopology(['w'], [['y', 'MatMul', ['x', 'w']]]),
      weightSpecs: [{name: 'w', shape: [1, 1], dtype: 'float32'}],
      weightData: Float32Array.of(1).buffer,
    });
    await runExample(examplesOf('docs/recipes.md', 'Fine-tuning a converted model')[0], {cwd});
    // The gradient of (w - 5)² is -8, and the rate is 1/4.
    const tuned = await tf.loadGraphModel(`file://${cwd}/tuned`);
    assert.deepEqual(tuned.weights.w[0].arraySync(), [[3]]);
  });
});
