// Fails each allocation of each kernel in turn, under ASan. scripts/fuzz.mjs runs it.
import assert from 'node:assert/strict';
import {after, it} from 'node:test';

import {range} from '../support/arrays.mjs';
import {Random} from '../support/random.mjs';
import {titleOf} from '../support/table.mjs';
import {guarded} from './guard.mjs';
import {sameBits} from '../support/probe.mjs';
import {selectedRows} from './registry.mjs';

/** How many of a row's samples, and of its cases, are tried. */
const CALLS_PER_ROW = Number(process.env.FUZZ_ALLOCATION_CALLS ?? 4);
const SEED = process.env.FUZZ_SEED ?? '';
const OUT_OF_MEMORY = /out of memory: asked for \d+ bytes, with \d+ bytes in use/;

// The allocator asks malloc again after it has dropped the caches. So one failure must go unseen,
// although it takes the caches from under a running kernel, and two make an error.
const [PASSING, LASTING] = [1, 2];

const counts = {failures: 0, withCaches: 0};

/**
 * Each takes run(), which makes the call, to the point where the caches are in the named state.
 * Weights are packed into scratch at their first use, cached at the second, and found at the third.
 */
const STATES = {
  'first use': () => {},
  'filling the cache': (run, probe) => (run(), probe.dropCaches()),
  'using the cache': (run) => (run(), run()),
};

/** False once the call makes no more than `successes` allocations. */
function failOne(probe, run, expected, successes, failures) {
  const before = probe.bytesInUse;
  probe.exports.fail_allocations(successes, failures);
  const {outputs, error} = run();
  if (probe.exports.fail_allocations(0, 0) === failures) return false;
  assert.equal(probe.bytesInUse, before, 'bytes leaked');
  if (error) {
    assert.equal(failures, LASTING, error);
    assert.match(error.message, OUT_OF_MEMORY);
  }
  assert.ok(sameBits(outputs ?? run().outputs, expected), 'the result has changed');
  counts.failures++;
  return true;
}

async function checkCall(kernel, call, threads) {
  const withRun = (label, action) =>
    guarded(label, (probe, note) => {
      probe.exports.pretend_threads(threads);
      return probe.withTensors(note(call).inputs, (tensors) =>
        action(() => probe.call(kernel, tensors, call.attrs), probe),
      );
    });
  const [expected, caches] = await withRun('with no failure', (run, probe) => {
    assert.ifError(run().error);
    return [run().outputs, probe.exports.cached_bytes() > 0];
  });
  counts.withCaches += caches;

  for (const [state, prepare] of Object.entries(STATES).slice(0, caches ? undefined : 1)) {
    // On a first use there is no cache to lose.
    for (const failures of state === 'first use' ? [LASTING] : [LASTING, PASSING]) {
      for (let successes = 0, more = true; more; successes++) {
        const label = `${state}, with ${failures} failures after ${successes} allocations`;
        more = await withRun(label, (run, probe) => {
          prepare(run, probe);
          return failOne(probe, run, expected, successes, failures);
        });
      }
    }
  }
}

for (const row of selectedRows) {
  it(titleOf(row), async () => {
    const random = new Random(`${SEED} ${titleOf(row)} allocations`);
    const cases = random.shuffle(row.cases ?? []).slice(0, CALLS_PER_ROW);
    for (const call of [...cases, ...range(CALLS_PER_ROW).map(() => row.sample(random))]) {
      await checkCall(row.kernel, call, random.pick([1, 3]));
    }
  });
}

after(() => {
  console.log(`${counts.failures} allocations failed; ${counts.withCaches} calls used the cache`);
  assert.ok(process.env.OPS || counts.withCaches > 0, 'no call reached the cache');
});
