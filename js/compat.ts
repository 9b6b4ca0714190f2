// A stand-in for @tensorflow/tfjs-backend-wasm: the same backend under the name `wasm`, with that
// package's exports, flags and priority. Like that package, it never refuses a late setting.
import {env} from '@tensorflow/tfjs-core';
import type {io} from '@tensorflow/tfjs-core';

import './runtime/memory-types.js';

import type {BackendInfo} from './api/info.js';
import {kerasHandler} from './api/keras-file.js';
import {
  checkedThreadCount,
  hasSimd,
  isPackageFile,
  placesOf,
  shared,
  whyNoThreads,
  VERSION,
} from './api/shared.js';
import type {KerasOptions, KerasSource} from './formats/keras/host.js';

export * from './api/optional.js';

export const BackendWasm = shared.WasmgradBackend;
export type BackendWasm = InstanceType<typeof BackendWasm>;

const THREADS_FLAG = 'WASM_HAS_MULTITHREAD_SUPPORT';
env().registerFlag('WASM_HAS_SIMD_SUPPORT', () => Promise.resolve(hasSimd()));
env().registerFlag(THREADS_FLAG, () => Promise.resolve(!whyNoThreads()));

const launcher = shared.Launcher.register('wasm', 2, () =>
  env().getFlags()[THREADS_FLAG] === false ? `the flag ${THREADS_FLAG} is false` : undefined,
);

export const {checkpoint, jacobian, jit, jvp, nn, random, stopGradient, trainable} =
  shared.features;

export const version_wasm: string = VERSION;

/** Takes effect at the next start-up. A count below 1 asks for the default. */
export function setThreadsCount(count: number): void {
  launcher.settings.threads = count < 1 ? undefined : checkedThreadCount(count);
}

/** The number of threads that really run. Throws until the backend has started. */
export function getThreadsCount(): number {
  return launcher.getThreadsCount();
}

/**
 * Callers name the place of tfjs-backend-wasm's binaries, which are of no use here. So this ignores
 * a folder, and heeds only those entries of a map that name a file `wasmgrad-*`.
 */
export const setWasmPaths: (
  prefixOrFileMap: string | Record<string, string | WebAssembly.Module | undefined>,
  usePlatformFetch?: boolean,
) => void = (paths) => {
  const own = Object.entries(paths ?? {}).filter(([file]) => isPackageFile(file));
  Object.assign(launcher.settings.places, placesOf(Object.fromEntries(own)));
};

/** Ignored, since it names a binary of tfjs-backend-wasm. */
export const setWasmPath: (path: string, usePlatformFetch?: boolean) => void = () => {};

/** As in the main entry. */
export function setMemoryLimit(bytes: number): void {
  launcher.setMemoryLimit(bytes);
}

/** As in the main entry. */
export function backendInfo(): BackendInfo {
  return shared.infoOf(launcher);
}

/** As in the main entry. */
export function kerasFile(source: KerasSource, options: KerasOptions = {}): io.IOHandler {
  return kerasHandler(launcher, source, options);
}
