// Creates the memory that a binary imports.
import {messageOf} from '../errors.js';

const PAGE_BYTES = 65536;
/** INITIAL_MEMORY in wasm/modules.cmake. */
const INITIAL_PAGES = 32;
const MAX_PAGES = 65536;
const SMALLEST_MAX_PAGES = 4096;

export interface Reservation {
  memory: WebAssembly.Memory;
  maxBytes: number;
  /** Why the maximum is under 4 GiB. */
  fallback?: string;
}

/** A phone reserves the whole maximum at once. While it refuses, this halves it, down to 256 MiB. */
export function reserveMemory(shared: boolean): Reservation {
  let fallback: string | undefined;
  for (let maximum = MAX_PAGES; maximum >= SMALLEST_MAX_PAGES; maximum /= 2) {
    const maxBytes = maximum * PAGE_BYTES;
    try {
      const memory = new WebAssembly.Memory({initial: INITIAL_PAGES, maximum, shared});
      return {memory, maxBytes, fallback};
    } catch (error) {
      const kind = shared ? 'a shared memory' : 'a memory';
      fallback = `the engine refused ${kind} of up to ${maxBytes / 2 ** 20} MiB: ${messageOf(error)}`;
    }
  }
  throw new Error(fallback);
}
