// Installs the peers that are too large to be development dependencies, when they are first timed.
import fs from 'node:fs';
import path from 'node:path';

import {buildTargets} from '../lib/native.mjs';
import {announce, cacheFolder, ensureFolder, run} from '../lib/process.mjs';
import {ensureEnvironment, ensureToolchain} from '../lib/toolchain.mjs';

const PACKAGES = {
  onnx: ['onnxruntime-web@1.31.1', 'onnx-proto@8.0.1'],
  jax: ['@jax-js/jax@0.1.25'],
};

/**
 * @param {import('./measure.mjs').Library} library
 * @returns {Promise<string | undefined>} A folder whose node_modules holds it, if it needs one.
 */
export async function installPeer(library) {
  if (library === 'peak') {
    const toolchain = await ensureToolchain();
    await buildTargets(toolchain, 'simd', ['peak_flops']);
    await buildTargets(toolchain, 'relaxed', ['peak_flops']);
  }
  if (library !== 'onnx' && library !== 'jax') return undefined;
  const folder = path.join(cacheFolder, PACKAGES[library][0].replace('/', '-'));
  return ensureFolder(folder, async () => {
    announce(`Fetching ${PACKAGES[library][0]}`);
    fs.mkdirSync(folder);
    const install = ['install', '--prefix', folder, '--ignore-scripts', ...PACKAGES[library]];
    await run('npm', install, {cwd: folder, quiet: true});
    if (library !== 'onnx') return;
    // onnx-proto has no build for pages.
    const {build} = await import('esbuild');
    await build({
      absWorkingDir: folder,
      entryPoints: ['onnx-proto'],
      outfile: 'onnx-proto.js',
      bundle: true,
      globalName: 'onnxProto',
      logLevel: 'error',
    });
  });
}

/** A Python that has PyTorch. */
export async function ensurePython() {
  if (process.env.WASMGRAD_PYTHON) return process.env.WASMGRAD_PYTHON;
  return path.join(await ensureEnvironment('pytorch', ['pytorch-cpu=2.10', 'numpy']), 'bin/python');
}
