// What `backendInfo()` reports.
import {version_core} from '@tensorflow/tfjs-core';

import {overriddenKernels} from '../autodiff/registry.js';
import {activePatches} from '../patches/install.js';
import {IS_KNOWN_ENGINE} from '../runtime/engine.js';
import {flag} from '../runtime/flags.js';
import type {Launcher} from '../runtime/launcher.js';
import type {Variant} from '../runtime/loader/files.js';
import type {Fallbacks} from '../runtime/loader/plan.js';
import {readText} from '../runtime/module.js';

export interface BackendInfo {
  /** The binary that runs. Undefined, like the numbers 0, while the backend is not running. */
  variant: Variant | undefined;
  /** The rows and columns of the matrix product's tile. '6x16' means that wide vectors are in use. */
  tile: string | undefined;
  threads: number;
  heapBytes: number;
  /** How far the heap can grow. */
  maxHeapBytes: number;
  /** Empty if the backend has all that it wanted. */
  fallbacks: Fallbacks;
  /** The names of the patches that are in place: see docs/patches.md. */
  patches: string[];
  /** The kernels whose gradient comes from `tf.registerGradient` instead of this package, if any. */
  overriddenGradients?: string[];
  /** Why the last start-up failed. tfjs itself only logs that, and resolves setBackend to false. */
  error?: string;
}

/** Why tfjs's own backward pass is in use, if it is. */
function gradientFallback(): string | undefined {
  if (!IS_KNOWN_ENGINE) {
    return `the engine of tfjs-core ${version_core} differs from the one that this package knows`;
  }
  return flag('WASMGRAD_NATIVE_GRADIENTS')
    ? undefined
    : 'the flag WASMGRAD_NATIVE_GRADIENTS is off';
}

export function infoOf({runtime, threads, error}: Launcher): BackendInfo {
  const reasons = Object.entries({...runtime?.fallbacks, gradients: gradientFallback()});
  const overriddenGradients = overriddenKernels();
  return {
    variant: runtime?.variant,
    tile: runtime && readText(runtime.module, runtime.module.exports.tile_name()),
    threads,
    heapBytes: runtime?.module.heap.bytes.length ?? 0,
    maxHeapBytes: runtime?.maxHeapBytes ?? 0,
    fallbacks: Object.fromEntries(reasons.filter(([, reason]) => reason)),
    patches: activePatches(),
    ...(overriddenGradients.length > 0 && {overriddenGradients}),
    ...(error && {error}),
  };
}
