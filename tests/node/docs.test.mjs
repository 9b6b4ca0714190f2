// The examples in the README and the docs. The browser and packaging tests run the other recipes.
import assert from 'node:assert/strict';
import {describe, it} from 'node:test';

import {exampleFolder, examplesOf, runExample} from '../support/docs.mjs';
import {graphTopology} from '../support/graphs.mjs';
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

for (const page of ['docs/gradients.md', 'docs/jit.md']) {
  it(`${page} prints what its comments say`, async () => {
    const code = examplesOf(page)
      .filter((example) => !example.includes('WASMGRAD_NATIVE_GRADIENTS'))
      .map((example) => `{${example}}`)
      .join('\n');
    const promised = [...code.matchAll(/; \/\/ (.*)/g)].map(([, result]) => result);
    const squeeze = (text) => text.replace(/Tensor|\s/g, '');
    assert.equal(squeeze(await runExample(code)), squeeze(promised.join('')));
  });
}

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
