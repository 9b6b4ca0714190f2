// Loads a binary, and makes sure that it belongs to this glue.
import {platform} from '#platform';

import {FINGERPRINT, VERSION} from '../generated/manifest.js';
import {Heap} from '../module.js';
import type {Exports, WasmModule} from '../module.js';
import {messageOf, within} from './failure.js';
import type {BinaryFile} from './files.js';

/** Enough for a binary at 20 kbit/s. */
const DOWNLOAD_SECONDS = 120;

export interface Binary extends WasmModule {
  readonly compiled: WebAssembly.Module;
}

export async function loadBinary(
  file: BinaryFile,
  given: string | undefined,
  memory: WebAssembly.Memory,
): Promise<Binary> {
  const location = platform.locate(file, given);
  const failure = (problem: string, cause?: unknown): Error =>
    new Error(
      `Could not load ${location}: ${problem}. It must be dist/${file} of tfjs-backend-wasmgrad ` +
        `${VERSION}. If that file is elsewhere, call setWasmPaths before the backend starts.`,
      {cause},
    );
  const foreign = 'it is a binary of another version or build';

  const compiled = await within(DOWNLOAD_SECONDS, platform.compile(location)).catch((error) => {
    throw failure(messageOf(error), error);
  });
  const heap = new Heap(memory);
  const instance = await WebAssembly.instantiate(compiled, heap.imports()).catch((error) => {
    throw failure(error instanceof RangeError ? error.message : foreign, error);
  });
  const exports = instance.exports as Partial<Exports>;
  if (exports.fingerprint) exports._initialize?.();
  // Kernel ids and messages mean nothing across builds.
  if (exports.fingerprint?.() !== FINGERPRINT) throw failure(foreign);
  return {exports: exports as Exports, heap, compiled};
}
