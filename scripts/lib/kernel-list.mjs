// What the built package says of its kernels: their inputs, and their gradients.
import {createRequire} from 'node:module';
import path from 'node:path';
import {pathToFileURL} from 'node:url';
import vm from 'node:vm';

import {build} from 'esbuild';

import {readManifest} from './manifest.mjs';
import {root} from './process.mjs';

/**
 * @typedef {object} KernelEntry
 * @property {string} name
 * @property {Map<string, string[]>} inputs The dtypes that each input takes.
 * @property {boolean} standard Whether tfjs-core names this kernel.
 * @property {'native' | 'zero' | undefined} gradient
 * @property {string | undefined} noGradient The op table's reason why it has none.
 */

/** @typedef {{dtype: string} | undefined} Sampled */

/**
 * @typedef {object} Row Of the op table.
 * @property {string} kernel
 * @property {string} [noGradient]
 * @property {(random: object) => {inputs: Record<string, Sampled | Sampled[]>}} sample
 */

export const DTYPES = readManifest().dtypes;
const SAMPLES = 100;

// Under the name `require`, tsc would follow the calls into dist/.
const load = createRequire(import.meta.url);
const fromTests = (/** @type {string} */ file) =>
  import(pathToFileURL(path.join(root, 'tests/support', file)).href);

/**
 * The package does not export its gradient table, so this reads it from the source.
 * @returns {Promise<{RULES: Record<string, object>, ZERO: object}>}
 */
export async function loadGradientTable() {
  const {outputFiles} = await build({
    stdin: {
      contents: "export {RULES} from './table.ts'; export {ZERO} from './rule.ts';",
      resolveDir: path.join(root, 'js/gradients'),
    },
    bundle: true,
    format: 'cjs',
    packages: 'external',
    write: false,
  });
  const module = {exports: {RULES: {}, ZERO: {}}};
  vm.compileFunction(outputFiles[0].text, ['require', 'module'])(load, module);
  return module.exports;
}

/** @returns {Map<string, KernelEntry['inputs']>} */
function declaredInputs() {
  return new Map(
    readManifest().kernels.map(({name, inputs}) => [
      name,
      new Map(inputs.map((input) => [input.name, input.dtypes])),
    ]),
  );
}

/**
 * A kernel in the glue declares nothing, so its inputs are those that the op table tests.
 * @param {Row[]} rows
 * @param {object} random
 * @returns {KernelEntry['inputs']}
 */
function sampledInputs(rows, random) {
  const seen = rows
    .flatMap((row) => Array.from({length: SAMPLES}, () => row.sample(random).inputs))
    .flatMap((inputs) => Object.entries(inputs));
  const isSeen = (/** @type {string} */ name, /** @type {string} */ dtype) =>
    seen.some(([other, input]) => other === name && [input].flat().some((x) => x?.dtype === dtype));
  const names = [...new Set(seen.map(([name]) => name))];
  return new Map(names.map((name) => [name, DTYPES.filter((dtype) => isSeen(name, dtype))]));
}

/** @returns {Promise<KernelEntry[]>} Sorted by name. */
export async function listKernels() {
  /** @type {typeof import('@tensorflow/tfjs-core')} */
  const tf = load('@tensorflow/tfjs-core');
  load('tfjs-backend-wasmgrad');
  const {RULES, ZERO} = await loadGradientTable();
  /** @type {{rows: Row[]}} */
  const {rows} = await fromTests('table.mjs');
  const {Random} = await fromTests('random.mjs');
  const declared = declaredInputs();
  /** @type {Set<unknown>} */
  const standard = new Set(Object.values(tf));

  const names = tf.getKernelsForBackend('wasmgrad').map(({kernelName}) => kernelName);
  return names.sort().map((name) => {
    const own = rows.filter(({kernel}) => kernel === name);
    const sampled = sampledInputs(own, new Random(name));
    const native = declared.get(name);
    // The glue may take named inputs, and hand them to the native kernel as one list.
    const isRenamed = native?.has('tensors') && !sampled.has('0');
    return {
      name,
      inputs: native && !isRenamed ? native : sampled,
      standard: standard.has(name),
      gradient: name in RULES ? (RULES[name] === ZERO ? 'zero' : 'native') : undefined,
      noGradient: own.find((row) => row.noGradient)?.noGradient,
    };
  });
}
