// The test of a patch: it shows the fault with the patch off, and the right value with it on.
import assert from 'node:assert/strict';
import {it} from 'node:test';

import {floats} from './arrays.mjs';
import {tf} from './node-entry.mjs';
import {assertClose} from './tensors.mjs';

async function check(scenario, expected) {
  const outcome = await scenario();
  if (!(outcome instanceof tf.Tensor)) return assert.deepEqual(outcome, expected);
  assertClose(floats(Array.from(outcome.dataSync())), floats(expected), 1e-5, 'the result');
}

/** Runs `action`, which may be async, while the patch is off. */
export async function without(name, action) {
  assert.ok(tf.backendInfo().patches.includes(name), `there is no patch ${name}`);
  tf.env().set('WASMGRAD_SKIP_PATCHES', name);
  try {
    return await action();
  } finally {
    tf.env().set('WASMGRAD_SKIP_PATCHES', '');
  }
}

/** A test whose `check` must pass with the patch, and fail without it. */
export function itNeeds(name, title, check) {
  it(`${name}: ${title}`, async () => {
    await check();
    await without(name, () => assert.rejects(async () => check(), 'it passes without the patch'));
  });
}

/** `scenario` gives a plain value, or a tensor whose elements `expected` lists. */
export function mends(patch, title, scenario, expected) {
  itNeeds(patch, title, () => check(scenario, expected));
}

/** How many more tensors are alive after a second round than after the first. */
export async function growthOf(round) {
  await round();
  const before = tf.memory().numTensors;
  await round();
  return tf.memory().numTensors - before;
}
