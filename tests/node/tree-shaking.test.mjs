// A page loads only those of the optional exports that it imports.
import assert from 'node:assert/strict';
import {it} from 'node:test';

import {build} from 'esbuild';

import {root} from '../../scripts/lib/process.mjs';

/** For each export, a text that is in its code. */
const MARKS = {
  loadSafetensors: 'expected the bytes of a file',
  saveSafetensors: 'its name is reserved',
  streamSafetensors: 'must give bytes',
  quantize: 'the format must be',
  adamw: 'adamw has no option',
  saveCheckpoint: 'which is not among the variables',
  loadCheckpoint: 'did not write this file',
  linalg: 'linalg.solveTriangular',
  sort: 'has no axis ${JSON',
  variableGradsWithMetrics: 'must return {loss, metrics}',
};
const NEEDS = {saveCheckpoint: ['saveSafetensors'], loadCheckpoint: ['loadSafetensors']};

async function bundled(entry, names) {
  const {outputFiles} = await build({
    stdin: {contents: `export {${names}} from './dist/${entry}.js';`, resolveDir: root},
    bundle: true,
    format: 'esm',
    minify: true,
    packages: 'external',
    write: false,
  });
  return outputFiles[0].text;
}

const marksIn = (code) => Object.keys(MARKS).filter((name) => code.includes(MARKS[name]));

for (const entry of ['index', 'compat']) {
  it(`${entry}.js brings none of them by itself`, async () => {
    const code = await bundled(entry, 'jit, random');
    assert.deepEqual(marksIn(code), []);
    assert.doesNotMatch(
      code,
      /safetensors|BF16|Git LFS|finalRate|weightDecay|wasmgrad_checkpoint|65520/i,
    );
  });
}

for (const name of Object.keys(MARKS)) {
  it(`${name} brings only what it needs`, async () =>
    assert.deepEqual(marksIn(await bundled('index', name)), [...(NEEDS[name] ?? []), name]));
}
