// What the built package says of its kernels: their inputs, and their gradients.
import {createRequire} from 'node:module';

import {GLUE_INPUTS} from './glue-inputs.mjs';
import {loadFromGlue} from './glue-source.mjs';
import {readManifest} from './manifest.mjs';

/**
 * @typedef {object} KernelEntry
 * @property {string} name
 * @property {Map<string, string[]>} inputs The dtypes that each input takes.
 * @property {boolean} standard Whether tfjs-core names this kernel.
 * @property {'native' | 'zero' | undefined} gradient
 * @property {string | undefined} noGradient The op table's reason why it has none.
 */

export const DTYPES = readManifest().dtypes;

// Under the name `require`, tsc would follow the calls into dist/.
const load = createRequire(import.meta.url);

/**
 * The package does not export its gradient table, so this reads it from the source.
 * @returns {Promise<{RULES: Record<string, object>, ZERO: object}>}
 */
export function loadGradientTable() {
  return loadFromGlue(
    "export {RULES} from './autodiff/table.ts'; export {ZERO} from './autodiff/rule.ts';",
  );
}

/**
 * @param {{kernel: string, noGradient?: string}[]} rows Those of the op table.
 * @returns {Promise<KernelEntry[]>} Sorted by name.
 */
export async function listKernels(rows) {
  /** @type {typeof import('@tensorflow/tfjs-core')} */
  const tf = load('@tensorflow/tfjs-core');
  load('tfjs-backend-wasmgrad');
  const {RULES, ZERO} = await loadGradientTable();
  const natives = readManifest().kernels;
  /** @type {Set<unknown>} */
  const standard = new Set(Object.values(tf));

  const inputsOf = (/** @type {string} */ name) => {
    const inGlue = GLUE_INPUTS[name];
    if (inGlue) return new Map(Object.entries(inGlue));
    const native = natives.find((kernel) => kernel.name === name);
    if (!native) throw new Error(`Declare the inputs of ${name} in scripts/lib/glue-inputs.mjs`);
    return new Map(native.inputs.map((input) => [input.name, input.dtypes]));
  };
  const names = tf.getKernelsForBackend('wasmgrad').map(({kernelName}) => kernelName);
  return names.sort().map((name) => ({
    name,
    inputs: inputsOf(name),
    standard: standard.has(name),
    gradient: name in RULES ? (RULES[name] === ZERO ? 'zero' : 'native') : undefined,
    noGradient: rows.find((row) => row.kernel === name && row.noGradient)?.noGradient,
  }));
}
