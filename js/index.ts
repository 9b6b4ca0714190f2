// The package's entry. Importing it registers the backend `wasmgrad`, and starts nothing.
import './memory-types.js';

import type {BackendInfo} from './launcher.js';
import type {WasmPaths} from './loader/files.js';
import {checkedThreadCount, mainLauncher, placesOf, VERSION} from './shared.js';

export type {Jitted} from './jit/index.js';
export type {WasmgradMemoryInfo} from './backend.js';
export type {BackendInfo, WasmPaths};
export type {WeightFilter} from './trainable.js';

const launcher = mainLauncher();

export const {checkpoint, jacobian, jit, jvp, random, stopGradient, trainable} = launcher.features;

export const version: string = VERSION;

/**
 * Sets the number of threads, the calling one included. The default is one per core, up to 4.
 * It cannot be changed once the backend has started.
 */
export function setThreadsCount(count: number): void {
  launcher.configure('setThreadsCount', 'threads', checkedThreadCount(count));
}

/** The number of threads that really run. Throws until the backend has started. */
export function getThreadsCount(): number {
  return launcher.getThreadsCount();
}

/**
 * Says where the files `dist/wasmgrad-*` are, if they are not beside the package's script: in one
 * folder, or each by its name. A binary may also be given as a compiled WebAssembly.Module. The
 * places cannot be changed once the backend has started.
 */
export function setWasmPaths(paths: WasmPaths): void {
  launcher.configure('setWasmPaths', 'places', placesOf(paths));
}

/** Caps the bytes allocated, at any time. An op that needs more throws. Infinity lifts the cap. */
export function setMemoryLimit(bytes: number): void {
  launcher.setMemoryLimit(bytes);
}

/** Which binary runs, on how many threads and how much heap, and the reason for each fallback. */
export function backendInfo(): BackendInfo {
  return launcher.info();
}
