// For tests of start-up itself: starts the backend afresh, and removes it when the test ends.
import assert from 'node:assert/strict';
import {createRequire} from 'node:module';

const require = createRequire(import.meta.url);
export const tf = require('@tensorflow/tfjs-core');
export const wasmgrad = require('tfjs-backend-wasmgrad');
export const factory = tf.findBackendFactory('wasmgrad');

tf.env().set('IS_TEST', true); // Also keeps tfjs from logging the failures that tests provoke.
tf.env().set('WASMGRAD_RELAXED_SIMD', process.env.WASMGRAD_TEST_SIMD !== 'simd');

/** Removes the backend, and leaves it registered and ready to start again. */
export function stop() {
  if (tf.findBackendFactory('wasmgrad')) tf.removeBackend('wasmgrad');
  tf.registerBackend('wasmgrad', factory, 1.5);
}

/** Resolves to backendInfo(), whether or not the backend started. */
export async function start(t, {threads = 1, paths = {}} = {}) {
  stop();
  t?.after(stop);
  wasmgrad.setThreadsCount(threads);
  wasmgrad.setWasmPaths(paths);
  await tf.setBackend('wasmgrad');
  return wasmgrad.backendInfo();
}

/** Doubles a million ones: enough for the thread pool, and for the heap to grow. */
export function assertComputes() {
  tf.tidy(() => {
    const values = tf.mul(tf.fill([1e6], 1), 2).dataSync();
    assert.equal(
      values.findIndex((value) => value !== 2),
      -1,
    );
  });
}
