// Judges what exercise.mjs returned.
import assert from 'node:assert/strict';
import os from 'node:os';

const DERIVATIVES = [
  (x) => 1 / Math.sqrt(x * x - 1),
  (x) => (2 / Math.sqrt(Math.PI)) * Math.exp(-x * x),
  (x) => -1 / (x * x),
];

export const DEFAULT_THREADS = Math.min(os.availableParallelism(), 4);

/** Undefined unless the text holds a published outcome. */
export function parseOutcome(text) {
  const json = /^outcome (.*)$/m.exec(text)?.[1];
  return json && JSON.parse(json);
}

export function assertWorks(outcome, {threads, backend = 'wasmgrad'}) {
  const {info, x, gradients, productValues, losses} = outcome;
  assert.equal(info.error, undefined);
  assert.equal(outcome.backend, backend);
  assert.equal(info.threads, threads, info.fallbacks.threads);
  assert.equal(info.fallbacks.gradients, undefined);
  DERIVATIVES.forEach((derivative, op) =>
    x.forEach((value, i) => {
      const error = Math.abs(gradients[op][i] / derivative(value) - 1);
      assert.ok(error < 1e-5, `gradient ${op} at ${value} is ${gradients[op][i]}`);
    }),
  );
  assert.deepEqual(productValues, [48]);
  assert.ok(losses.at(-1) < losses[0] / 10, `the loss went from ${losses[0]} to ${losses.at(-1)}`);
}
