// V8's revectorizer widens pairs of vectors to 256 bits, and aborts the process on some code: see
// Pattern in src/core/byte_runs.h. Node 20 lacks it, so these tests run the newest Node.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import {it} from 'node:test';

import {ensureNodes} from '../../scripts/lib/toolchain.mjs';
import {runNode} from '../support/child.mjs';

const {newest: node} = await ensureNodes();
// The revectorizer is a part of the optimising compiler, which otherwise sees only hot functions.
const FLAGS = ['--experimental-wasm-revectorize', '--no-liftoff'];

const dist = new URL('../../dist/', import.meta.url);
for (const binary of fs.readdirSync(dist).filter((file) => file.endsWith('.wasm'))) {
  it(`every function of ${binary} compiles`, async () => {
    const flags = [...FLAGS, '--no-wasm-lazy-compilation', '--no-wasm-inlining'];
    const source = `new WebAssembly.Module(fs.readFileSync('dist/${binary}'))`;
    assert.match(await runNode([...flags, '--print', source], {node}), /Module/);
  });
}

for (const name of ['ops', 'tiles']) {
  it(`${name}.test.mjs passes`, async () => {
    const args = [...FLAGS, '--test-reporter=tap', `tests/node/${name}.test.mjs`];
    const report = await runNode(args, {node, env: {SAMPLES: '12'}});
    assert.match(report, /^# pass [1-9]\d*\n# fail 0$/m);
  });
}
