// Configures and builds the CMake trees.
import fs from 'node:fs';
import path from 'node:path';

import {announce, jobs, root, run} from './process.mjs';
import {ensureSources} from './sources.mjs';

/** @typedef {'simd' | 'relaxed' | 'sanitize'} Tree */

/** @param {Tree} tree */
export const treeFolder = (tree) => path.join(root, 'build', tree);

/**
 * CMake would keep the compiler that a tree was first configured with.
 * @param {string} folder
 * @param {string} emscripten
 */
function removeIfOtherCompiler(folder, emscripten) {
  const stamp = path.join(folder, 'emscripten.txt');
  if (fs.existsSync(stamp) && fs.readFileSync(stamp, 'utf8') !== emscripten) {
    fs.rmSync(folder, {recursive: true});
  }
  fs.mkdirSync(folder, {recursive: true});
  fs.writeFileSync(stamp, emscripten);
}

/**
 * @param {import('./toolchain.mjs').Toolchain} toolchain
 * @param {Tree} tree
 * @param {string} [linkFlags] Of the binaries. Without them, a configured tree keeps its own.
 */
export async function configureTree({env, emscripten, xsimd, eigen}, tree, linkFlags) {
  removeIfOtherCompiler(treeFolder(tree), emscripten);
  const settings = Object.entries({
    CMAKE_C_COMPILER_LAUNCHER: 'ccache',
    CMAKE_CXX_COMPILER_LAUNCHER: 'ccache',
    WASMGRAD_SOURCES: await ensureSources(env),
    WASMGRAD_XSIMD: xsimd,
    WASMGRAD_EIGEN: eigen,
    WASMGRAD_RELAXED_SIMD: tree === 'relaxed',
    WASMGRAD_SANITIZE: tree === 'sanitize',
    ...(linkFlags && {WASMGRAD_LINK_FLAGS: linkFlags}),
  }).map(([name, value]) => `-D${name}=${value}`);
  const record = settings.map((setting) => `${setting}\n`).join('');
  const stamp = path.join(treeFolder(tree), 'settings.txt');
  if (fs.existsSync(stamp) && fs.readFileSync(stamp, 'utf8').startsWith(record)) return;
  await run('emcmake', ['cmake', '-G', 'Ninja', '-S', root, '-B', treeFolder(tree), ...settings], {
    env,
    quiet: true,
  });
  fs.writeFileSync(stamp, record);
}

/**
 * @param {import('./toolchain.mjs').Toolchain} toolchain
 * @param {Tree} tree
 * @param {string[]} targets
 * @param {string} [linkFlags]
 */
export async function buildTargets(toolchain, tree, targets, linkFlags) {
  announce(`Building ${targets.join(', ')} in build/${tree}`);
  await configureTree(toolchain, tree, linkFlags);
  await run('ninja', ['-C', treeFolder(tree), `-j${jobs}`, ...targets], {env: toolchain.env});
}
