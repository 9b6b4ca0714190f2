// jit's random programs under ASan and UBSan, also with failing allocations. scripts/fuzz.mjs runs it.
import assert from 'node:assert/strict';
import {after, it} from 'node:test';

import {range} from '../support/arrays.mjs';
import {tf, wasmgrad} from '../support/backend.mjs';
import {outcomesOf} from '../support/changing-programs.mjs';
import {
  assertAllClose,
  checkProgram,
  PASSES,
  pure,
  WARM_UP,
  withProgram,
} from '../support/replay.mjs';
import {guarded} from './guard.mjs';

const PROGRAMS = Number(process.env.FUZZ_PROGRAMS ?? 60);
const SEED = process.env.FUZZ_SEED ?? '';
/** The allocator tries twice before it gives up. */
const FAILURES = 2;

const counts = {compile_program: 0, replay_program: 0};

/** Runs check(probe) with the probe's backend as tfjs's active one. Nothing may leak. */
function onProbe(label, threads, check) {
  return guarded(label, (probe) => {
    if (tf.backend() !== probe.backend) {
      tf.removeBackend('wasmgrad');
      tf.registerBackend('wasmgrad', () => probe.backend);
      void tf.setBackend('wasmgrad');
    }
    assert.equal(tf.backend(), probe.backend);
    probe.exports.pretend_threads(threads);
    const census = () => [probe.bytesInUse, probe.backend.numDataIds()];
    const before = census();
    check(probe);
    assert.deepEqual(census(), before, 'bytes or dataIds leaked');
  });
}

/**
 * Fails one allocation within the first call of an export, during `action`. Returns whether that
 * call made so many.
 */
function withFailure(exports, name, successes, action) {
  const original = exports[name];
  let hasFailed = false;
  exports[name] = (...args) => {
    exports[name] = original;
    exports.fail_allocations(successes, FAILURES);
    const result = original(...args);
    hasFailed = exports.fail_allocations(0, 0) < FAILURES;
    return result;
  };
  try {
    action();
  } finally {
    exports[name] = original;
  }
  return hasFailed;
}

/**
 * Fails each allocation that an export makes in one of a function's calls. The call must find
 * another way to its results, which it can only if the failure has changed no variable.
 */
function failEach(probe, program, compile, name, call) {
  const expected = program.outcome(program.f, call);
  for (let n = 0, more = true; more; n++) {
    const jitted = compile(program.f);
    range(call).forEach((i) => program.outcome(jitted, i));
    more = withFailure(probe.exports, name, n, () =>
      assertAllClose(program.outcome(jitted, call), expected, `after ${n} allocations`),
    );
    jitted.dispose();
    counts[name] += more;
  }
}

it('random programs replay as they run, on one thread and on three', async () => {
  for (const i of range(PROGRAMS)) {
    const seed = `${SEED} fuzz ${i}`;
    await onProbe(seed, i % 2 ? 3 : 1, () => checkProgram(seed, ['', PASSES[i % PASSES.length]]));
  }
});

it('deferred programs that change their state leak nothing', async (t) => {
  t.mock.method(console, 'error', () => {});
  for (const i of range(PROGRAMS / 3)) {
    const seed = `${SEED} changing ${i}`;
    await onProbe(seed, 1, () => outcomesOf(seed, wasmgrad.jit));
  }
});

for (const [way, compile] of Object.entries({replayed: pure, deferred: wasmgrad.jit})) {
  // The third call is the one that optimises.
  for (const [name, call, count] of [
    ['replay_program', WARM_UP, PROGRAMS / 6],
    ['compile_program', WARM_UP - 1, PROGRAMS / 30],
  ]) {
    it(`a ${way} call gives its results although ${name} fails, and leaks nothing`, async () => {
      const before = counts[name];
      for (const i of range(count)) {
        const seed = `${SEED} ${way} ${name} ${i}`;
        await onProbe(seed, i % 2 ? 3 : 1, (probe) =>
          withProgram(seed, (program) => failEach(probe, program, compile, name, call)),
        );
      }
      assert.ok(counts[name] > before);
    });
  }
}

after(() => {
  const {compile_program: compiling, replay_program: running} = counts;
  console.log(`${compiling} allocations failed in compiling, ${running} in running`);
});
