// Starts the built package on tfjs-core alone, so that no stock gradient can stand in for ours.
import assert from 'node:assert/strict';
import {createRequire} from 'node:module';

const require = createRequire(import.meta.url);
export const tf = require('@tensorflow/tfjs-core');
export const wasmgrad = require('tfjs-backend-wasmgrad');

tf.env().set('IS_TEST', true); // The engine then checks every kernel for leaked dataIds.
assert.ok(await tf.setBackend('wasmgrad'), 'the backend did not start');
