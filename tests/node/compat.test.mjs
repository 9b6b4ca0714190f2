// tfjs-backend-wasmgrad/compat, against the package that it stands in for.
import assert from 'node:assert/strict';
import {describe, it} from 'node:test';

import {outcomeOfSource} from '../support/child.mjs';
import {assertWorks} from '../support/outcome.mjs';

const COMPAT = 'tfjs-backend-wasmgrad/compat';
const INCUMBENT = '@tensorflow/tfjs-backend-wasm';

const run = (body) =>
  outcomeOfSource(`
    import {createRequire} from 'node:module';
    import {exercise, publish} from './tests/support/exercise.mjs';
    const require = createRequire(process.cwd() + '/');
    const tf = require('@tensorflow/tfjs-core');
    ${body}`);

describe('the compat entry', () => {
  it('has every export and flag of tfjs-backend-wasm, and its name and priority', async () => {
    const surfaceOf = (name) =>
      run(`
        const api = require('${name}');
        publish({
          exports: Object.keys(api).map((key) => key + ':' + typeof api[key]),
          flags: Object.keys(tf.env().flagRegistry).filter((flag) => flag.startsWith('WASM_')).sort(),
          backends: Object.entries(tf.engine().registryFactory).map(([n, {priority}]) => [n, priority]),
        });`);
    const [ours, theirs] = [await surfaceOf(COMPAT), await surfaceOf(INCUMBENT)];
    const main = await surfaceOf('tfjs-backend-wasmgrad');
    const extras = main.exports.filter((name) => name !== 'version:string');
    assert.deepEqual(ours.exports.sort(), [...new Set([...theirs.exports, ...extras])].sort());
    assert.deepEqual([ours.flags, ours.backends], [theirs.flags, theirs.backends]);
  });

  it("trains, whatever it is told about that package's binaries", async () => {
    const outcome = await run(`
      const api = require('${COMPAT}');
      api.setWasmPaths('absent/', true);
      api.setWasmPaths({'tfjs-backend-wasm-simd.wasm': 'absent.wasm'});
      api.setWasmPath('absent.wasm');
      api.setThreadsCount(3);
      const outcome = await exercise(tf, api, 'wasm');
      api.setWasmPaths('absent/');
      publish({...outcome, checks: [
        tf.backend() instanceof api.BackendWasm,
        api.getThreadsCount() === 3,
        await tf.env().getAsync('WASM_HAS_SIMD_SUPPORT'),
        await tf.env().getAsync('WASM_HAS_MULTITHREAD_SUPPORT'),
      ]});`);
    assertWorks(outcome, {threads: 3, backend: 'wasm'});
    assert.deepEqual(outcome.checks, [true, true, true, true]);
  });

  it("heeds a map that names this package's binaries", async () => {
    const {info} = await run(`
      const api = require('${COMPAT}');
      api.setThreadsCount(1);
      api.setWasmPaths({'wasmgrad-simd.wasm': 'absent.wasm', 'wasmgrad-relaxed.wasm': 'absent.wasm'});
      publish(await exercise(tf, api, 'wasm'));`);
    assert.match(info.error, /absent\.wasm/);
  });

  it('turns threads off by the flag', async () => {
    const outcome = await run(`
      const api = require('${COMPAT}');
      api.setThreadsCount(2);
      tf.env().set('WASM_HAS_MULTITHREAD_SUPPORT', false);
      publish(await exercise(tf, api, 'wasm'));`);
    assertWorks(outcome, {threads: 1, backend: 'wasm'});
    assert.match(outcome.info.fallbacks.threads, /WASM_HAS_MULTITHREAD_SUPPORT is false/);
  });

  for (const order of [
    [COMPAT, INCUMBENT],
    [INCUMBENT, COMPAT],
    [COMPAT, 'tfjs-backend-wasmgrad'],
  ]) {
    it(`runs after importing ${order.join(' and then ')}`, async () => {
      const outcome = await run(`
        ${order.map((name) => `require('${name}');`).join('')}
        const api = require('${COMPAT}');
        api.setThreadsCount(1);
        publish(await exercise(tf, api, 'wasm'));`);
      assertWorks(outcome, {threads: 1, backend: 'wasm'});
    });
  }

  it('leaves a running tfjs-backend-wasm alone', async () => {
    const outcome = await run(`
      require('${INCUMBENT}');
      await tf.setBackend('wasm');
      const x = tf.tensor([1, 2]);
      const {backendInfo} = require('${COMPAT}');
      publish({sum: tf.add(x, x).arraySync(), threads: backendInfo().threads});`);
    assert.deepEqual(outcome, {sum: [2, 4], threads: 0});
  });
});
