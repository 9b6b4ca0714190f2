// Starts the built package on tfjs-core alone, so that no stock gradient can stand in for ours.
//
//   WASMGRAD_TEST_SIMD     simd or relaxed; by default the best that this Node and build have
//   WASMGRAD_TEST_THREADS  the thread count; by default 1
//   WASMGRAD_TEST_DIRECT   1 dispatches kernels as in a user's program, without the check for leaks
import assert from 'node:assert/strict';
import {createRequire} from 'node:module';

const require = createRequire(import.meta.url);
export const tf = require('@tensorflow/tfjs-core');
export const wasmgrad = require('tfjs-backend-wasmgrad');

const simd = process.env.WASMGRAD_TEST_SIMD;
const threads = Number(process.env.WASMGRAD_TEST_THREADS ?? 1);
tf.env().set('WASMGRAD_RELAXED_SIMD', simd !== 'simd');
wasmgrad.setThreadsCount(threads);

// With this flag the engine runs every kernel, and checks it for leaked dataIds.
tf.env().set('IS_TEST', process.env.WASMGRAD_TEST_DIRECT !== '1');
assert.ok(await tf.setBackend('wasmgrad'), wasmgrad.backendInfo().error);

// A fallback must not let a run pass for the binary that it was meant to test.
const info = wasmgrad.backendInfo();
assert.equal(info.threads, threads, info.fallbacks.threads);
if (simd) assert.equal(info.variant.split('-')[0], simd, info.fallbacks.relaxedSimd);
