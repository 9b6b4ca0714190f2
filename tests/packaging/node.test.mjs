// The installed package under Node.
import assert from 'node:assert/strict';
import {describe, it} from 'node:test';

import {ensureNodes} from '../../scripts/lib/toolchain.mjs';
import {outcomeOfNode} from '../support/child.mjs';
import {assertWorks, DEFAULT_THREADS} from '../support/outcome.mjs';
import {app, installed} from './app.mjs';

const {oldest, newest} = await ensureNodes();

for (const [title, node, simd] of [
  ['Node 20', oldest, 'simd'],
  ['Node 26', newest, 'relaxed'],
]) {
  const run = (file, ...args) => outcomeOfNode([`node/${file}`, ...args], {node, cwd: app});

  describe(title, () => {
    for (const [form, file] of [
      ['as an ES module', 'esm.mjs'],
      ['as CommonJS', 'commonjs.cjs'],
      ['inside worker_threads', 'in-worker.mjs'],
    ]) {
      it(`trains ${form}, and then exits`, async () => {
        const outcome = await run(file);
        assertWorks(outcome, {threads: DEFAULT_THREADS});
        assert.equal(outcome.info.variant.split('-')[0], simd);
      });
    }

    it('has one backend for import and require', async () => {
      const outcome = await run('both.mjs');
      assertWorks(outcome, {threads: 3});
      assert.deepEqual(outcome.names[0], outcome.names[1]);
    });

    // A server-side bundle may hold either.
    for (const [build, specifier] of [
      ["Node's", 'tfjs-backend-wasmgrad'],
      ["the browsers'", `${installed}/dist/index.js`],
    ]) {
      it(`starts and fetches nothing on importing ${build} build with no DOM`, async () => {
        assert.deepEqual(await run('server-side.mjs', specifier), {
          calls: [],
          registered: true,
          info: {threads: 0, heapBytes: 0, maxHeapBytes: 0, fallbacks: {}},
        });
      });
    }
  });
}
