// Runs the examples of docs/differences.md, on the cpu backend and on ours.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import {createRequire} from 'node:module';
import {it} from 'node:test';
import vm from 'node:vm';

import {EXCEPTIONS} from '../specs/exceptions.mjs';
import {wasmgrad} from '../support/backend.mjs';

const tf = createRequire(import.meta.url)('@tensorflow/tfjs');
tf.env().set('IS_TEST', false); // The examples show what a user sees.
tf.enableProdMode();

const page = fs.readFileSync(new URL('../../docs/differences.md', import.meta.url), 'utf8');
const [helpers, ...blocks] = [...page.matchAll(/```js\n(.*?)\n```/gs)].map(([, code]) => code);

const examples = blocks
  .flatMap((block) => block.split('\n\n'))
  .map((code) => {
    const parts = /^\/\/ ([^:\n]+).*\n\/\/ tfjs (.+?), ours (.+)$/s.exec(code);
    assert.ok(parts, `this lacks a reason or the two answers:\n${code}`);
    return {code, name: parts[1], cpu: parts[2], wasmgrad: parts[3]};
  });

/** The page gives four digits, or all of those before the point. */
const printed = (value) =>
  Math.abs(value) >= 1000 ? Math.round(value) : Number(value.toPrecision(4));

function answerTo(code) {
  const run = vm.compileFunction(`${helpers}\nreturn eval(code);`, ['tf', 'code']);
  try {
    return tf.tidy(() => `[${Array.from(run(tf, code).dataSync(), printed).join(', ')}]`);
  } catch (error) {
    if (tf.getBackend() !== 'cpu' && error.constructor !== Error) throw error;
    return 'throws';
  }
}

for (const example of examples) {
  it(example.name, async () => {
    assert.notEqual(example.cpu, example.wasmgrad);
    for (const backend of ['cpu', 'wasmgrad']) {
      await tf.setBackend(backend);
      const answer = answerTo(example.code);
      assert.equal(answer, example[backend], `${backend} gives ${answer}`);
    }
  });
}

it("every exception among tfjs-core's specs has its example or its patch", () => {
  const {patches} = wasmgrad.backendInfo();
  const unpinned = EXCEPTIONS.filter(
    ({pinnedBy, mendedBy}) =>
      !examples.some(({name}) => name === pinnedBy) && !patches.includes(mendedBy),
  );
  assert.deepEqual(unpinned, []);
});
