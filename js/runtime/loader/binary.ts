// Loads a binary, and makes sure that it belongs to this glue.
import {platform} from '#platform';

import {FINGERPRINT, VERSION} from '../generated/manifest.js';
import {Heap} from '../module.js';
import type {Exports, WasmModule} from '../module.js';
import {messageOf} from '../errors.js';
import {within} from './failure.js';
import {mayCompile} from './features.js';
import {binaryFile} from './files.js';
import type {BinaryFile} from './files.js';
import {plannedVariant} from './plan.js';
import type {Plan} from './plan.js';

/** Enough for a binary at 20 kbit/s. */
const DOWNLOAD_SECONDS = 120;
const SET_PATHS = 'If that file is elsewhere, call setWasmPaths before the backend starts.';
const FOREIGN = 'it is a binary of another version or build';

export interface Binary extends WasmModule {
  readonly compiled: WebAssembly.Module;
}

interface Source {
  file: BinaryFile;
  /** A URL, a path, or the module that setWasmPaths was given. */
  place: string | WebAssembly.Module;
}

function sourceOf(plan: Plan): Source {
  const file = binaryFile(plannedVariant(plan));
  const given = plan.places[file];
  if (typeof given === 'object') return {file, place: given};
  if (!mayCompile()) {
    throw new Error(
      'This host forbids compiling WebAssembly. If it has a Content Security Policy, add ' +
        "'wasm-unsafe-eval' to script-src. In Cloudflare Workers, import " +
        `tfjs-backend-wasmgrad/dist/${file}, and pass that module to setWasmPaths.`,
    );
  }
  return {file, place: platform.locate(file, given)};
}

function loadError({file, place}: Source, cause: unknown): Error {
  const expected = `It must be dist/${file} of tfjs-backend-wasmgrad ${VERSION}.`;
  let advice = `${expected} ${platform.adviceForMissingFile ?? SET_PATHS}`;
  let problem = messageOf(cause);
  if (cause instanceof WebAssembly.CompileError) {
    advice = 'Either the file is damaged, or this engine lacks a feature that it needs.';
  } else if (cause instanceof WebAssembly.LinkError) {
    problem = FOREIGN;
  }
  const name = typeof place === 'string' ? place : 'the module that setWasmPaths was given';
  return new Error(`Could not load ${name}: ${problem}. ${advice}`, {cause});
}

/** Instantiating with a missing import would throw a TypeError that names no cause. */
function importsFor(compiled: WebAssembly.Module, heap: Heap): WebAssembly.Imports {
  const imports = heap.imports();
  const isKnown = WebAssembly.Module.imports(compiled).every(({module}) => module in imports);
  if (!isKnown) throw new Error(FOREIGN);
  return imports;
}

function initialize(
  compiled: WebAssembly.Module,
  instance: WebAssembly.Instance,
  heap: Heap,
): Binary {
  const exports = instance.exports as Partial<Exports>;
  if (exports.fingerprint) exports._initialize?.();
  // Kernel ids and messages mean nothing across builds.
  if (exports.fingerprint?.() !== FINGERPRINT) throw new Error(FOREIGN);
  return {exports: exports as Exports, heap, compiled};
}

export async function loadBinary(plan: Plan): Promise<Binary> {
  const source = sourceOf(plan);
  const {place} = source;
  try {
    const compiled =
      typeof place === 'string' ? await within(DOWNLOAD_SECONDS, platform.compile(place)) : place;
    const heap = new Heap(plan.memory);
    const instance = await WebAssembly.instantiate(compiled, importsFor(compiled, heap));
    return initialize(compiled, instance, heap);
  } catch (error) {
    throw loadError(source, error);
  }
}

export function loadBinarySync(plan: Plan): Binary {
  const source = sourceOf(plan);
  const {place} = source;
  try {
    const compiled = typeof place === 'string' ? platform.compileSync(place) : place;
    const heap = new Heap(plan.memory);
    const instance = new WebAssembly.Instance(compiled, importsFor(compiled, heap));
    return initialize(compiled, instance, heap);
  } catch (error) {
    throw loadError(source, error);
  }
}
