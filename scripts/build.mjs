// Builds dist/: the four binaries and the glue.
//
//   --quick    only the plain SIMD binary, linked without optimisation: for the edit-and-test loop
//   --profile  keep function names in the binaries
import fs from 'node:fs';
import path from 'node:path';
import {parseArgs} from 'node:util';

import {bundleGlue} from './lib/bundle.mjs';
import {generateManifest} from './lib/manifest.mjs';
import {buildTargets, treeFolder} from './lib/native.mjs';
import {main, root} from './lib/process.mjs';
import {ensureToolchain} from './lib/toolchain.mjs';

await main(async () => {
  const {quick, profile} = parseArgs({
    options: {quick: {type: 'boolean'}, profile: {type: 'boolean'}},
  }).values;
  const toolchain = await ensureToolchain();
  /** @type {import('./lib/native.mjs').Tree[]} */
  const trees = quick ? ['simd'] : ['simd', 'relaxed'];
  const targets = quick ? ['plain'] : ['plain', 'threaded'];
  const linkFlags = [
    quick ? '-O1' : '-O3',
    ...(quick || profile ? ['--profiling-funcs'] : []),
  ].join(';');
  for (const tree of trees) await buildTargets(toolchain, tree, targets, linkFlags);

  const dist = path.join(root, 'dist');
  fs.rmSync(dist, {recursive: true, force: true});
  fs.mkdirSync(dist);
  for (const tree of trees) {
    for (const target of targets) {
      const name = `wasmgrad-${tree}${target === 'threaded' ? '-threads' : ''}.wasm`;
      fs.writeFileSync(
        path.join(dist, name),
        fs.readFileSync(path.join(treeFolder(tree), `${target}.wasm`)),
      );
    }
  }
  generateManifest(path.join(treeFolder('simd'), 'plain.wasm'));
  await bundleGlue();
});
