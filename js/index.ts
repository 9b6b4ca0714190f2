// The package's entry. Importing it registers the backend `wasmgrad`, and starts nothing.
import './runtime/memory-types.js';

import type {io} from '@tensorflow/tfjs-core';

import type {BackendInfo} from './api/info.js';
import {kerasHandler} from './api/keras-file.js';
import type {KerasOptions, KerasSource} from './formats/keras/host.js';
import type {WasmPaths} from './runtime/loader/files.js';
import {checkedThreadCount, mainLauncher, placesOf, shared, VERSION} from './api/shared.js';

export * from './api/optional.js';
export type {JitOptions, Jitted} from './api/jit.js';
export type {WasmgradMemoryInfo} from './runtime/backend.js';
export type {BackendInfo, KerasOptions, KerasSource, WasmPaths};
export type {WeightFilter} from './patches/graph-model/trainable.js';

const launcher = mainLauncher();

export const {checkpoint, jacobian, jit, jvp, nn, random, stopGradient, trainable} =
  shared.features;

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
  return shared.infoOf(launcher);
}

/**
 * The IOHandler with which `tf.loadLayersModel` reads a .keras or .h5 file, or the model.json of
 * Keras 3. It fetches the reader's code at its first use.
 */
export function kerasFile(source: KerasSource, options: KerasOptions = {}): io.IOHandler {
  return kerasHandler(launcher, source, options);
}
