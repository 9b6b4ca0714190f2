// Chooses the best binary that can run here, and notes why whenever it settles for less.
import {platform} from '#platform';

import {messageOf} from '../errors.js';
import {flag} from '../flags.js';
import {BUILT, hasRelaxedSimd} from './features.js';
import {binaryFile, variantOf} from './files.js';
import type {Places, Variant} from './files.js';
import {reserveMemory} from './memory.js';
import type {Reservation} from './memory.js';

const MAX_DEFAULT_THREADS = 4;
const NOT_BUILT = 'this quick build has no binary for it';
const NOT_GIVEN = 'setWasmPaths was given no compiled module for it';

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

export interface Plan {
  readonly places: Places;
  /** Above 1 if and only if the memory is shared. */
  readonly threads: number;
  readonly memory: WebAssembly.Memory;
  readonly maxHeapBytes: number;
  readonly fallbacks: Fallbacks;
}

function whyNoRelaxedSimd(): string | undefined {
  if (!flag('WASMGRAD_RELAXED_SIMD')) return 'the flag WASMGRAD_RELAXED_SIMD is false';
  if (!hasRelaxedSimd()) return 'this engine has no relaxed SIMD';
  return BUILT.relaxed ? undefined : NOT_BUILT;
}

export function whyNoThreads(): string | undefined {
  return platform.whyNoThreads() ?? (BUILT.threads ? undefined : NOT_BUILT);
}

/** An app that gives compiled modules may be unable to compile others, so only those are used. */
function whyNotGiven(places: Places, ...variants: Variant[]): string | undefined {
  const isCompiled = (place: unknown): boolean => typeof place === 'object';
  if (!Object.values(places).some(isCompiled)) return undefined;
  return variants.some((variant) => isCompiled(places[binaryFile(variant)]))
    ? undefined
    : NOT_GIVEN;
}

/** Reserves the memory too, since a refused shared memory changes the choice. */
export function makePlan({places, threads}: Settings, whyThreadsAreOff?: string): Plan {
  const wanted = threads ?? Math.min(platform.availableCores(), MAX_DEFAULT_THREADS);
  const fallbacks: Fallbacks = {};
  let shared: Reservation | undefined;
  if (wanted > 1) {
    fallbacks.threads =
      whyNoThreads() ?? whyThreadsAreOff ?? whyNotGiven(places, 'simd-threads', 'relaxed-threads');
    try {
      if (!fallbacks.threads) shared = reserveMemory(true);
    } catch (error) {
      fallbacks.threads = messageOf(error);
    }
  }
  const {memory, maxBytes, fallback} = shared ?? reserveMemory(false);
  fallbacks.memory = fallback;
  fallbacks.relaxedSimd = whyNoRelaxedSimd() ?? whyNotGiven(places, variantOf(true, !!shared));
  return {places, threads: shared ? wanted : 1, memory, maxHeapBytes: maxBytes, fallbacks};
}

export function plannedVariant({fallbacks, threads}: Plan): Variant {
  return variantOf(!fallbacks.relaxedSimd, threads > 1);
}

/**
 * An engine with only a part of relaxed SIMD passes our probe, and then refuses the binary. If that
 * may be the error, this changes the plan to the plain SIMD binary. Otherwise it throws the error.
 */
export function dropRelaxedSimd({fallbacks}: Plan, error: unknown): void {
  const {cause} = error as Error;
  if (fallbacks.relaxedSimd || !(cause instanceof WebAssembly.CompileError)) throw error;
  fallbacks.relaxedSimd = `this engine did not compile the binary with it: ${cause.message}`;
}
