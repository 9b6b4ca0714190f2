// Compares jit's replay with eager execution.
import assert from 'node:assert/strict';
import fs from 'node:fs';

import {floats, range} from './arrays.mjs';
import {tf, wasmgrad} from './backend.mjs';
import {RandomProgram} from './programs.mjs';
import {Random} from './random.mjs';
import {assertClose, toArray, toTensor} from './tensors.mjs';

/** A function runs once, and is recorded twice, before it replays. */
export const WARM_UP = 3;
/** Passes reorder sums and fold scales into weights. */
const ROUNDING = 1e-4;

const stages = fs.readFileSync(new URL('../../src/graph/passes.cc', import.meta.url), 'utf8');
export const PASSES = [
  ...new Set(Array.from(stages.matchAll(/\{"([\w-]+)", /g), ([, name]) => name)),
];

export function assertAllClose(actual, expected, label, tolerance = ROUNDING) {
  assert.equal(actual.length, expected.length, `${label}: the number of values`);
  actual.forEach((array, i) => assertClose(array, expected[i], tolerance, `${label}, value ${i}`));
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

/** Calls action(program, jitted), and frees both. */
export function withProgram(seed, action) {
  const program = new RandomProgram(seed);
  const jitted = wasmgrad.jit(program.f);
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
    return skips.map((skip) =>
      withFlag('WASMGRAD_JIT_SKIP', skip, () => {
        const label = `program '${seed}', skipping '${skip}'`;
        jitted.dispose();
        program.runs = 0;
        expected.forEach((outcome, call) =>
          assertAllClose(program.outcome(jitted, call), outcome, `${label}, call ${call}`),
        );
        const listing = wasmgrad.jit.explain(jitted);
        assert.equal(program.runs, WARM_UP, `${label}: ${listing}`);
        return listing;
      }),
    );
  });
}

/**
 * Runs scenario(jit, counted) twice: with jit, and with a stand-in that only calls the function.
 * The tensors or numbers that it returns must agree. `counted` wraps a function whose runs show
 * that the steps were not replayed. Under jit, there must be no more than `mostRuns`.
 */
export async function assertAsEager(mostRuns, scenario) {
  let runs = 0;
  const counted =
    (f) =>
    (...args) => (runs++, f(...args));
  const plain = (f) => (typeof f === 'function' ? (...args) => tf.tidy(() => f(...args)) : f);
  const outcome = async (jit) => {
    runs = 0;
    const values = [await scenario(jit, counted)].flat(Infinity);
    return values.map((x) => (typeof x === 'number' ? floats([x]) : toArray(x)));
  };
  const expected = await outcome(plain);
  assert.ok(expected.length > 0, 'the scenario returns nothing');
  assert.ok(mostRuns === Infinity || runs > mostRuns, 'the scenario is too short to show a replay');
  assertAllClose(await outcome(wasmgrad.jit), expected, 'under jit');
  assert.ok(runs <= mostRuns, `it ran ${runs} times as JavaScript`);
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
