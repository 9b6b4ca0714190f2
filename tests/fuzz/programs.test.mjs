// jit's random programs under ASan and UBSan, also with failing allocations. scripts/fuzz.mjs runs it.
import assert from 'node:assert/strict';
import {after, it} from 'node:test';

import {range} from '../support/arrays.mjs';
import {tf, wasmgrad} from '../support/backend.mjs';
import {
  assertAllClose,
  checkProgram,
  PASSES,
  WARM_UP,
  watchWarnings,
  withProgram,
} from '../support/replay.mjs';
import {toArray} from '../support/tensors.mjs';
import {guarded} from './guard.mjs';

const PROGRAMS = Number(process.env.FUZZ_PROGRAMS ?? 60);
const SEED = process.env.FUZZ_SEED ?? '';
/** The allocator tries twice before it gives up. */
const FAILURES = 2;

const counts = {compile: 0, replay: 0};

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

/** Fails one allocation within an export, during `action`. Returns whether it made that many. */
function withFailure(exports, name, successes, action) {
  const original = exports[name];
  let hasFailed = false;
  exports[name] = (...args) => {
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

function failEachOfReplay(probe, program, jitted) {
  range(WARM_UP).forEach((call) => program.outcome(jitted, call));
  const expected = program.outcome(program.f, WARM_UP);
  const attempt = () => {
    const args = program.prepare(WARM_UP);
    const [state, bytes] = [program.state(args), probe.bytesInUse];
    let results;
    try {
      results = jitted(args);
    } catch (error) {
      assert.match(error.message, /^\w+: out of memory/);
      assert.deepEqual(program.state(args), state, 'a variable or an argument has changed');
      assert.equal(probe.bytesInUse, bytes, 'bytes leaked');
      counts.replay++;
      return;
    }
    assertAllClose([...results.map(toArray), ...program.state(args)], expected, 'the replay');
  };
  for (let n = 0; withFailure(probe.exports, 'replay_program', n, () => tf.tidy(attempt)); n++);
}

/** The call that compiles has already run as JavaScript, so it must give its results anyway. */
function failEachOfCompile(probe, program) {
  const args = program.prepare(0);
  const call = (f) => tf.tidy(() => f(args).length);
  const expected = call(program.f);
  for (let n = 0, more = true; more; n++) {
    const jitted = wasmgrad.jit(program.f);
    more = withFailure(probe.exports, 'compile_program', n, () => {
      range(WARM_UP).forEach(() => assert.equal(call(jitted), expected));
    });
    assert.match(wasmgrad.jit.explain(jitted), more ? /out of memory|^return/m : /^return/m);
    jitted.dispose();
    counts.compile += more;
  }
  tf.dispose(args);
}

it('random programs replay as they run, on one thread and on three', async () => {
  for (const i of range(PROGRAMS)) {
    const seed = `${SEED} fuzz ${i}`;
    await onProbe(seed, i % 2 ? 3 : 1, () => checkProgram(seed, ['', PASSES[i % PASSES.length]]));
  }
});

it('a failed replay names its kernel, leaks nothing and changes no variable', async () => {
  for (const i of range(PROGRAMS / 3)) {
    const seed = `${SEED} replay ${i}`;
    await onProbe(seed, i % 2 ? 3 : 1, (probe) =>
      withProgram(seed, (...made) => failEachOfReplay(probe, ...made)),
    );
  }
  assert.ok(counts.replay > 0);
});

it('a failed compilation gives its reason, and leaks nothing', async (t) => {
  watchWarnings(t);
  for (const i of range(PROGRAMS / 30)) {
    const seed = `${SEED} compile ${i}`;
    await onProbe(seed, 1, (probe) =>
      withProgram(seed, (program) => failEachOfCompile(probe, program)),
    );
  }
  assert.ok(counts.compile > 0);
});

after(() =>
  console.log(`${counts.compile} allocations failed in compiling, ${counts.replay} in replay`),
);
