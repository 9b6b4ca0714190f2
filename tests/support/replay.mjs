// Compares jit's two ways with eager execution.
import assert from 'node:assert/strict';

import {readManifest} from '../../scripts/lib/manifest.mjs';
import {floats, range} from './arrays.mjs';
import {tf, wasmgrad} from './backend.mjs';
import {RandomProgram} from './programs.mjs';
import {Random} from './random.mjs';
import {assertClose, toArray, toTensor} from './tensors.mjs';

/** A function runs once, and is recorded twice, before it replays. */
export const WARM_UP = 3;
/** Passes reorder the sums of a product, and fold scales into its weights. */
const ROUNDING = 1e-4;

export const PASSES = readManifest().passes;

export const pure = (target) => wasmgrad.jit(target, {pure: true});

export function assertAllClose(actual, expected, label, tolerance = ROUNDING) {
  assert.equal(actual.length, expected.length, `${label}: the number of values`);
  actual.forEach((array, i) => assertClose(array, expected[i], tolerance, `${label}, value ${i}`));
}

/** It tells -0 from 0, but no NaN from another. */
export function assertAllSame(actual, expected, label) {
  assertAllClose(actual, expected, label, 0);
  assert.deepEqual(actual, expected, `${label}: a zero has the wrong sign`);
}

export function withFlag(flag, value, action) {
  const before = tf.env().get(flag);
  tf.env().set(flag, value);
  try {
    return action();
  } finally {
    tf.env().set(flag, before);
  }
}

/** Runs an asynchronous action with the flag WASMGRAD_JIT off. */
export async function withoutJit(action) {
  tf.env().set('WASMGRAD_JIT', false);
  try {
    return await action();
  } finally {
    tf.env().set('WASMGRAD_JIT', true);
  }
}

/** Calls action(program, jitted), and frees both. */
export function withProgram(seed, action) {
  const program = new RandomProgram(seed);
  const jitted = pure(program.f);
  try {
    return action(program, jitted);
  } finally {
    jitted.dispose();
    tf.dispose(program.variables);
  }
}

/** Checks a random program once for each list of skipped passes. Returns each one's listing. */
export function checkProgram(seed, skips) {
  return withProgram(seed, (program, jitted) => {
    const expected = range(WARM_UP + 2).map((call) => program.outcome(program.f, call));
    const assertAgree = program.isExact ? assertAllSame : assertAllClose;
    return skips.map((skip) =>
      withFlag('WASMGRAD_JIT_SKIP', skip, () => {
        const label = `program '${seed}', skipping '${skip}'`;
        jitted.dispose();
        program.runs = 0;
        expected.forEach((outcome, call) =>
          assertAgree(program.outcome(jitted, call), outcome, `${label}, call ${call}`),
        );
        const listing = wasmgrad.jit.explain(jitted);
        assert.equal(program.runs, WARM_UP, `${label}: ${listing}`);
        return listing;
      }),
    );
  });
}

/**
 * Runs scenario(jit, counted) three times: eagerly, deferred, and under `pure`. The tensors or
 * numbers that it returns must agree. `counted` wraps a function whose runs show that the steps were
 * not replayed. Deferring must skip none of them, and `pure` may leave no more than `mostRuns`.
 */
export async function assertAsEager(mostRuns, scenario) {
  const outcome = async (jit) => {
    let runs = 0;
    const counted =
      (f) =>
      (...args) => (runs++, f(...args));
    const results = [await scenario(jit, counted)].flat(Infinity);
    return {runs, values: results.map((x) => (typeof x === 'number' ? floats([x]) : toArray(x)))};
  };
  const plain = (f) => (typeof f === 'function' ? (...args) => tf.tidy(() => f(...args)) : f);
  const eager = await withoutJit(() => outcome(plain));
  assert.ok(eager.values.length > 0, 'the scenario returns nothing');
  assert.ok(
    mostRuns === Infinity || eager.runs > mostRuns,
    'the scenario is too short to show a replay',
  );

  const deferred = await outcome(wasmgrad.jit);
  assertAllClose(deferred.values, eager.values, 'deferred');
  assert.equal(deferred.runs, eager.runs, 'deferring has skipped JavaScript');

  const replayed = await outcome(pure);
  assertAllClose(replayed.values, eager.values, 'under pure');
  assert.ok(replayed.runs <= mostRuns, `it ran ${replayed.runs} times as JavaScript`);
}

/** Seeded floats in [-1, 1). */
export const sample = (shape, seed) => toTensor(new Random(`${seed}`).floats(shape, -1, 1));

/** Silences the warnings during the test `t`, and returns a function that lists them. */
export function watchWarnings(t) {
  const {mock} = t.mock.method(console, 'warn', () => {});
  return () => mock.calls.map((call) => call.arguments[0]);
}

/** Gives a layers model the same weights each time. They are positive, since some are variances. */
export function seedWeights(model) {
  const seeded = ({shape}, i) => tf.mul(tf.abs(sample(shape, i)), 0.7);
  tf.tidy(() => model.setWeights(model.weights.map(seeded)));
  return model;
}
