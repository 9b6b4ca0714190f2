// Installs the peers that are too large to be development dependencies, when they are first timed.
import {createHash} from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';

import {buildTargets} from '../../lib/native.mjs';
import {announce, cacheFolder, ensureFolder, root, run} from '../../lib/process.mjs';
import {ensureEnvironment, ensureKeras, ensureToolchain} from '../../lib/toolchain.mjs';

/** @typedef {import('../measure.mjs').Contender['library']} Library */

/** @type {Partial<Record<Library, string>>} */
const NPM_PACKAGES = {
  'jax-js': '@jax-js/jax@0.1.25',
  litert: '@litertjs/core@2.5.3',
  'ml-matrix': 'ml-matrix@6.15.1',
  onnx: 'onnxruntime-web@1.31.1',
};

/** From PyPI. What they depend on comes with TensorFlow. */
const ONNX_EXPORTER = ['tf2onnx==1.17.0', 'onnx==1.24.0'];

/**
 * @param {Library} library
 * @returns {Promise<string | undefined>} A folder whose node_modules holds it, if it needs one.
 */
export async function installPeer(library) {
  if (library === 'peak') await buildTargets(await ensureToolchain(), 'relaxed', ['peak_flops']);
  const name = NPM_PACKAGES[library];
  if (!name) return undefined;
  const folder = path.join(cacheFolder, name.replace('/', '-'));
  return ensureFolder(folder, () => {
    announce(`Fetching ${name}`);
    fs.mkdirSync(folder);
    const install = ['install', '--prefix', folder, '--ignore-scripts', name];
    return run('npm', install, {cwd: folder, quiet: true});
  });
}

/** A Python that has JAX or PyTorch. @param {Library} library */
export async function ensurePython(library) {
  if (library === 'torch' && process.env.WASMGRAD_PYTHON) return process.env.WASMGRAD_PYTHON;
  const environment = await (library === 'jax'
    ? ensureEnvironment('jax', ['jax=0.10', 'jaxlib=0.10=cpu*'])
    : ensureEnvironment('pytorch', ['pytorch-cpu=2.10', 'numpy']));
  return path.join(environment, 'bin/python');
}

/** @returns {Promise<string>} The folder of what export_networks.py writes. */
export function exportNetworks() {
  const script = path.join(root, 'scripts/bench/peers/export_networks.py');
  const key = createHash('sha256').update(fs.readFileSync(script)).digest('hex').slice(0, 8);
  const folder = path.join(cacheFolder, `networks-${key}`);
  return ensureFolder(folder, async () => {
    const python = await ensureKeras();
    announce('Exporting the networks for tfjs, LiteRT and ONNX Runtime');
    const packages = path.join(folder, 'packages');
    const install = ['-m', 'pip', 'install', '--no-deps', '--target', packages, ...ONNX_EXPORTER];
    await run(python, install, {quiet: true});
    await run(python, [script, folder], {quiet: true, env: {...process.env, PYTHONPATH: packages}});
    fs.rmSync(packages, {recursive: true});
  });
}
