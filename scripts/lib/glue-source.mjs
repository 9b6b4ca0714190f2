// Loads parts of the glue that the package does not export.
import {createRequire} from 'node:module';
import path from 'node:path';
import vm from 'node:vm';

import {build} from 'esbuild';

import {root} from './process.mjs';

/**
 * @template T
 * @param {string} contents A module that re-exports from the files of js/.
 * @returns {Promise<T>}
 */
export async function loadFromGlue(contents) {
  const {outputFiles} = await build({
    stdin: {contents, resolveDir: path.join(root, 'js')},
    bundle: true,
    format: 'cjs',
    packages: 'external',
    write: false,
  });
  const module = {exports: /** @type {T} */ ({})};
  const run = vm.compileFunction(outputFiles[0].text, ['require', 'module']);
  run(createRequire(import.meta.url), module);
  return module.exports;
}
