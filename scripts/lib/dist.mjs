// Builds dist/: the binaries, the glue and its types.
import fs from 'node:fs';
import path from 'node:path';

import {writeCompileCommands} from './compile-commands.mjs';
import {generateManifest} from './manifest.mjs';
import {buildTargets, treeFolder} from './native.mjs';
import {ensureNpmPackages} from './packages.mjs';
import {announce, root} from './process.mjs';
import {ensureToolchain} from './toolchain.mjs';

/**
 * scripts/build.mjs describes the options.
 * @param {{quick?: boolean, relaxed?: boolean, threads?: boolean, profile?: boolean}} [options]
 */
export async function buildDist({quick = false, relaxed = !quick, threads = !quick, profile} = {}) {
  await ensureNpmPackages();
  const toolchain = await ensureToolchain();
  /** @type {import('./native.mjs').Tree[]} */
  const trees = relaxed ? ['simd', 'relaxed'] : ['simd'];
  const targets = threads ? ['plain', 'threaded'] : ['plain'];
  const linkFlags = quick || profile ? '--profiling-funcs' : '-g0';
  for (const tree of trees) await buildTargets(toolchain, tree, targets, linkFlags);
  await writeCompileCommands(toolchain);

  announce('Bundling dist/');
  const dist = path.join(root, 'dist');
  fs.rmSync(dist, {recursive: true, force: true});
  fs.mkdirSync(dist);
  for (const tree of trees) {
    for (const target of targets) {
      const name = `wasmgrad-${tree}${target === 'threaded' ? '-threads' : ''}.wasm`;
      // Unlike a copy, this drops the linker's executable bit.
      fs.writeFileSync(
        path.join(dist, name),
        fs.readFileSync(path.join(treeFolder(tree), `${target}.wasm`)),
      );
    }
  }
  generateManifest(path.join(treeFolder('simd'), 'plain.wasm'));
  // It imports esbuild, which may have been installed only just now.
  const {bundleGlue, emitTypes} = await import('./bundle.mjs');
  await bundleGlue(dist, {relaxed, threads});
  if (!quick) await emitTypes(dist);
}
