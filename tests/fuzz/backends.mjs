// The backends that tests/fuzz runs on. A trap or a sanitizer's report spoils one for good.
import assert from 'node:assert/strict';
import {createRequire} from 'node:module';

import {tf} from '../support/backend.mjs';

const require = createRequire(import.meta.url);
const {WasmgradBackend} = require('../../dist/shared.cjs').shared;

/** On the ASan and UBSan build, which scripts/fuzz.mjs makes. `printErr` gets its reports. */
export async function startSanitized(printErr) {
  const wasm = await require('../../build/sanitize/sanitized.cjs')({printErr});
  const exports = Object.fromEntries(
    Object.keys(wasm)
      .filter((name) => name.startsWith('_'))
      .map((name) => [name.slice(1), wasm[name]]),
  );
  assert.equal(
    exports.fingerprint(),
    tf.backend().module.exports.fingerprint(),
    'dist/ and build/sanitize have different kernels: build both again',
  );
  // Emscripten replaces its views when the heap grows.
  const heap = {
    get bytes() {
      return wasm.HEAPU8;
    },
    get words() {
      return wasm.HEAPU32;
    },
    get doubles() {
      return wasm.HEAPF64;
    },
  };
  return new WasmgradBackend({exports, heap});
}

/** On a binary of dist/, with its real threads: tests/support/backend.mjs chooses which. */
export async function startShipped() {
  const factory = tf.findBackendFactory('wasmgrad');
  tf.removeBackend('wasmgrad');
  tf.registerBackend('wasmgrad', factory);
  assert.ok(await tf.setBackend('wasmgrad'));
  return tf.backend();
}
