// Builds the Catch2 tests and runs them under Node: with ASan and UBSan on SIMD, and as shipped on
// relaxed SIMD.
//
//   --tree NAME   only this build tree: sanitize, relaxed or simd
//   FILTER...     Catch2 test filters
import path from 'node:path';
import {parseArgs} from 'node:util';

import {buildTargets, treeFolder} from './lib/native.mjs';
import {main, run} from './lib/process.mjs';
import {ensureToolchain} from './lib/toolchain.mjs';

await main(async () => {
  const {values, positionals} = parseArgs({
    options: {tree: {type: 'string'}},
    allowPositionals: true,
  });
  const trees = /** @type {import('./lib/native.mjs').Tree[]} */ (
    values.tree ? [values.tree] : ['sanitize', 'relaxed']
  );
  const toolchain = await ensureToolchain();
  for (const tree of trees) {
    await buildTargets(toolchain, tree, ['unit_tests']);
    await run(toolchain.node, [
      path.join(treeFolder(tree), 'tests/cpp/unit_tests.cjs'),
      '--rng-seed=1',
      '--colour-mode=none',
      ...positionals,
    ]);
  }
});
