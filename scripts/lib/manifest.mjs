// Generates the glue's tables from the manifest in a built binary: see wasm/manifest.cc.
import fs from 'node:fs';
import path from 'node:path';

import {root} from './process.mjs';

/**
 * These mirror the declarations of src/core/kernel.h.
 *
 * @typedef {object} Input
 * @property {string} name
 * @property {'one' | 'optional' | 'list'} arity
 * @property {string[]} dtypes
 * @property {{kernel: string, reads: string[]}} [gradient]
 *
 * @typedef {object} Kernel
 * @property {string} name
 * @property {Input[]} inputs
 * @property {string[]} attributes
 * @property {boolean} multiple Whether it returns an array of tensors.
 * @property {Record<'elementwise' | 'random' | 'dataDependentShape' | 'zeroGradient' | 'checksValues' | 'partialWrite', boolean>} traits
 *
 * @typedef {object} Manifest
 * @property {string} version
 * @property {Record<string, number>} constants
 * @property {string[]} dtypes In the order of their numbers.
 * @property {Record<string, string>} activationKernels By the name that a fused product takes.
 * @property {string[]} passes Those of jit, in the order in which they first run.
 * @property {Kernel[]} kernels In the order of their ids.
 */

const MANIFEST_FILE = path.join(root, 'build/manifest.json');

/** @returns {Manifest} That of the last build. */
export const readManifest = () => JSON.parse(fs.readFileSync(MANIFEST_FILE, 'utf8'));

/**
 * @param {string} binary A plain binary that this Node can run.
 * @returns {{manifest: Manifest, fingerprint: number}}
 */
function askBinary(binary) {
  const memory = new WebAssembly.Memory({initial: 32, maximum: 1024});
  const instance = new WebAssembly.Instance(new WebAssembly.Module(fs.readFileSync(binary)), {
    env: {memory, emscripten_notify_memory_growth: () => undefined},
    clock: {now_ms: () => 0},
  });
  const wasm = /** @type {Record<string, () => number>} */ (instance.exports);
  wasm._initialize();
  const start = wasm.manifest();
  const heap = Buffer.from(memory.buffer);
  return {
    manifest: JSON.parse(heap.toString('utf8', start, heap.indexOf(0, start))),
    fingerprint: wasm.fingerprint(),
  };
}

/** @param {Kernel} kernel */
function signatureOf({name, inputs, attributes, multiple}) {
  const names = inputs[0]?.arity === 'list' ? null : inputs.map((input) => input.name);
  return [name, names, attributes, multiple];
}

/**
 * The kernel's declared gradients, in the form of DeclaredGradient. Throws on a bad declaration.
 * @param {Kernel} forward
 * @param {Kernel[]} kernels
 */
export function declaredGradients(forward, kernels) {
  const namesOf = (/** @type {Kernel} */ {inputs}) => inputs.map(({name}) => name);
  return forward.inputs.flatMap(({name: of, gradient}) => {
    if (!gradient) return [];
    const problem = (/** @type {string} */ text) =>
      new Error(`${forward.name} declares the gradient kernel ${gradient.kernel}, which ${text}`);
    const kernel = kernels.find(({name}) => name === gradient.kernel);
    if (!kernel) throw problem('is not registered');
    if (kernel.inputs.length !== gradient.reads.length + 1) {
      throw problem(`does not take dy and ${gradient.reads.length} more inputs`);
    }
    const reads = gradient.reads.map((name) => {
      if (namesOf(forward).includes(name)) return name;
      if (name === 'y') return null;
      throw problem(`reads ${name}: that is neither an input nor y`);
    });
    return {of, kernel: kernel.name, inputs: namesOf(kernel), reads};
  });
}

/**
 * Writes js/runtime/generated/manifest.ts for the glue, and build/manifest.json for tests and docs.
 * @param {string} binary
 */
export function generateManifest(binary) {
  const {manifest, fingerprint} = askBinary(binary);
  const {version, constants, activationKernels, dtypes, kernels} = manifest;
  const twice = kernels.find(({name}, id) => name === kernels[id - 1]?.name);
  if (twice) throw new Error(`The kernel ${twice.name} is registered twice`);

  const namesWith = (/** @type {keyof Kernel['traits']} */ trait) =>
    kernels.filter(({traits}) => traits[trait]).map(({name}) => name);
  const gradients = kernels.flatMap((kernel) => {
    const declared = declaredGradients(kernel, kernels);
    return declared.length > 0 || kernel.traits.zeroGradient ? [[kernel.name, declared]] : [];
  });
  /** Each constant's name, type and value. */
  const exported = [
    ['VERSION', 'string', version],
    ['FINGERPRINT', 'number', fingerprint],
    ...Object.entries(constants).map(([name, value]) => [name, 'number', value]),
    ['DTYPES', 'readonly DataType[]', dtypes],
    ['SIGNATURES', 'readonly Signature[]', kernels.map(signatureOf)],
    ['ACTIVATION_KERNELS', 'Partial<Record<string, string>>', activationKernels],
    ['DATA_DEPENDENT_SHAPE_KERNELS', 'readonly string[]', namesWith('dataDependentShape')],
    ['VALUE_CHECKING_KERNELS', 'readonly string[]', namesWith('checksValues')],
    ['PARTIAL_WRITE_KERNELS', 'readonly string[]', namesWith('partialWrite')],
    ['PASSES', 'readonly string[]', manifest.passes],
    ['DECLARED_GRADIENTS', 'Record<string, DeclaredGradient[]>', Object.fromEntries(gradients)],
  ];
  fs.mkdirSync(path.join(root, 'js/runtime/generated'), {recursive: true});
  fs.writeFileSync(
    path.join(root, 'js/runtime/generated/manifest.ts'),
    `// Generated by scripts/lib/manifest.mjs.
import type {DataType} from '@tensorflow/tfjs-core';

/** A native kernel's declaration. Without input names it takes an array of tensors. */
export type Signature = readonly [
  name: string,
  inputs: readonly string[] | null,
  attributes: readonly string[],
  returnsArray: boolean,
];

/** The kernel that computes the gradient of one input. */
export interface DeclaredGradient {
  readonly of: string;
  readonly kernel: string;
  /** The names of that kernel's inputs. The first is for dy. */
  readonly inputs: readonly string[];
  /** The forward call's tensors that go into the other inputs. Null stands for its output. */
  readonly reads: readonly (string | null)[];
}

${exported.map(([name, type, value]) => `export const ${name}: ${type} = ${JSON.stringify(value)};`).join('\n')}
`,
  );
  fs.writeFileSync(MANIFEST_FILE, JSON.stringify(manifest, null, 1));
}
