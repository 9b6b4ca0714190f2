// Starts the best binary that can run here, and notes why whenever it settles for less.
import {env} from '@tensorflow/tfjs-core';
import {platform} from '#platform';

import type {WasmModule} from '../module.js';
import {Pool} from '../threads/pool.js';
import {loadBinary} from './binary.js';
import {messageOf} from './failure.js';
import {BUILT, hasRelaxedSimd} from './features.js';
import {WORKER_FILE} from './files.js';
import type {BinaryFile, Places, Variant} from './files.js';
import {reserveMemory} from './memory.js';
import type {Reservation} from './memory.js';

const MOST_DEFAULT_THREADS = 4;
const NOT_BUILT = 'this quick build has no binary for it';

const RELAXED_FLAG = 'WASMGRAD_RELAXED_SIMD';
env().registerFlag(RELAXED_FLAG, () => true);

/** The reason for each thing that the backend goes without. */
export interface Fallbacks {
  /** Why multiply-adds are not fused. */
  relaxedSimd?: string;
  /** Why there is one thread, although more were wanted. */
  threads?: string;
  /** Why the heap cannot grow to 4 GiB. */
  memory?: string;
  /** Why tfjs's own gradients are used. */
  gradients?: string;
}

export interface Settings {
  places: Places;
  /** Undefined for the default. */
  threads?: number;
}

export interface Runtime {
  readonly module: WasmModule;
  readonly variant: Variant;
  readonly threads: number;
  readonly maxHeapBytes: number;
  readonly fallbacks: Fallbacks;
  /** Ends the workers. */
  readonly stop: () => void;
}

function relaxedObstacle(): string | undefined {
  if (!env().getBool(RELAXED_FLAG)) return `the flag ${RELAXED_FLAG} is false`;
  if (!hasRelaxedSimd()) return 'this engine has no relaxed SIMD';
  return BUILT.relaxed ? undefined : NOT_BUILT;
}

export function threadObstacle(): string | undefined {
  return platform.threadObstacle() ?? (BUILT.threads ? undefined : NOT_BUILT);
}

export async function startRuntime(
  {places, threads}: Settings,
  threadVeto?: string,
): Promise<Runtime> {
  const wanted = threads ?? Math.min(platform.cores(), MOST_DEFAULT_THREADS);
  const fallbacks: Fallbacks = {relaxedSimd: relaxedObstacle()};

  // The memory comes first, since it decides which binary to fetch.
  let shared: Reservation | undefined;
  if (wanted > 1) {
    fallbacks.threads = threadObstacle() ?? threadVeto;
    try {
      if (!fallbacks.threads) shared = reserveMemory(true);
    } catch (error) {
      fallbacks.threads = messageOf(error);
    }
  }
  const {memory, maxBytes, fallback} = shared ?? reserveMemory(false);
  fallbacks.memory = fallback;

  const variant: Variant = `${fallbacks.relaxedSimd ? 'simd' : 'relaxed'}${shared ? '-threads' : ''}`;
  const file: BinaryFile = `wasmgrad-${variant}.wasm`;
  const hiring = shared && Pool.hire(wanted, platform.spawners(places[WORKER_FILE]));
  const settled = hiring?.catch(() => undefined);
  const module = await loadBinary(file, places[file], memory).catch((error) => {
    void settled?.then((pool) => pool?.stop());
    throw error;
  });

  const alone = {module, variant, maxHeapBytes: maxBytes, fallbacks, threads: 1, stop: () => {}};
  if (!hiring) return alone;
  try {
    const pool = await hiring;
    await pool.serve(module);
    return {...alone, threads: wanted, stop: () => pool.stop()};
  } catch (error) {
    // A threaded binary runs as well without its pool, so no second one is fetched.
    fallbacks.threads = `the workers did not start: ${messageOf(error)}`;
    return alone;
  }
}
