// Installs the compiler and the other programs of the build, from conda-forge.
import {createHash} from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';

import {
  announce,
  cacheFolder,
  ensureFolder,
  findOnPath,
  root,
  run,
  SetupError,
} from './process.mjs';

const COMPILER = [
  'emscripten=4.0.9',
  'nodejs=26',
  'cmake',
  'ninja',
  'ccache',
  'xsimd=14',
  'clang-tools=21',
];

/**
 * A conda environment in the cache, keyed by its packages.
 * @param {string} name
 * @param {string[]} packages
 */
export function ensureEnvironment(name, packages) {
  const key = createHash('sha256').update(packages.join()).digest('hex').slice(0, 8);
  const folder = path.join(cacheFolder, `${name}-${key}`);
  return ensureFolder(folder, () => {
    if (!findOnPath('micromamba')) {
      throw new SetupError(
        'micromamba is not on PATH, and the build installs its compiler with it. ' +
          'Install it: https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html',
      );
    }
    announce(`Installing ${packages.join(', ')} in ${folder}`);
    const channel = ['--override-channels', '--channel', 'conda-forge'];
    return run('micromamba', [
      'create',
      '--yes',
      '--quiet',
      '--prefix',
      folder,
      ...channel,
      ...packages,
    ]);
  });
}

/** A Python that has tensorflow, tf-keras and keras. */
export async function ensureKeras() {
  if (process.env.WASMGRAD_KERAS_PYTHON) return process.env.WASMGRAD_KERAS_PYTHON;
  const packages = ['tensorflow-cpu=2.19', 'tf-keras=2.19', 'keras=3'];
  return path.join(await ensureEnvironment('keras', packages), 'bin/python');
}

/** A Python that has PyTorch and transformers. */
export async function ensureTransformers() {
  if (process.env.WASMGRAD_PYTHON) return process.env.WASMGRAD_PYTHON;
  const packages = ['pytorch-cpu=2.10', 'transformers=5'];
  return path.join(await ensureEnvironment('transformers', packages), 'bin/python');
}

/** The folder of another Emscripten, if one is asked for. The build is tested with the pinned one. */
function requestedEmscripten() {
  const folder = process.env.WASMGRAD_EMSCRIPTEN;
  if (!folder) return undefined;
  if (fs.existsSync(path.join(folder, 'emcc'))) return path.resolve(folder);
  throw new SetupError(`WASMGRAD_EMSCRIPTEN is ${folder}, but that folder holds no emcc`);
}

/**
 * @typedef {object} Toolchain
 * @property {NodeJS.ProcessEnv} env Finds emcmake, cmake, ninja, ccache and the clang tools.
 * @property {string} emscripten The folder of the emcc that `env` finds.
 * @property {string} node Node 26, which has relaxed SIMD.
 * @property {string} xsimd An include folder with xsimd alone.
 * @property {string} eigen An include folder with Eigen alone.
 */

/** @returns {Promise<Toolchain>} */
export async function ensureToolchain() {
  const ownEmscripten = requestedEmscripten();
  const prefix = await ensureEnvironment('toolchain', COMPILER);
  const bin = path.join(prefix, 'bin');

  // The environment's include folder also holds native headers, which must not be seen.
  const xsimd = path.join(prefix, 'xsimd-include');
  await ensureFolder(xsimd, () =>
    fs.promises.cp(path.join(prefix, 'include/xsimd'), path.join(xsimd, 'xsimd'), {
      recursive: true,
    }),
  );

  const eigen = path.join(await ensureEnvironment('eigen', ['eigen=5.0.1']), 'include/eigen3');

  /** @type {NodeJS.ProcessEnv} */
  const env = {
    ...process.env,
    PATH: [ownEmscripten ?? [], bin, process.env.PATH ?? []].flat().join(path.delimiter),
    // With these, a clone in another folder reuses the compiled objects.
    CCACHE_DIR: path.join(cacheFolder, 'objects'),
    CCACHE_BASEDIR: root,
    CCACHE_NOHASHDIR: 'true',
    CCACHE_DEPEND: 'true',
    CCACHE_COMPILERTYPE: 'clang',
    CCACHE_MAXSIZE: '2G',
  };
  return {env, emscripten: ownEmscripten ?? bin, node: path.join(bin, 'node'), xsimd, eigen};
}

/** @typedef {{oldest: string, newest: string}} Nodes Node 20, without relaxed SIMD, and Node 26. */

/** @returns {Promise<Nodes>} */
export async function ensureNodes() {
  const [major, minor] = process.versions.node.split('.').map(Number);
  // The tests use options that early releases of Node 20 lack.
  const oldest =
    major === 20 && minor >= 19
      ? process.execPath
      : path.join(await ensureEnvironment('node', ['nodejs=20']), 'bin/node');
  return {oldest, newest: (await ensureToolchain()).node};
}
