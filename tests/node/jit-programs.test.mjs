// Replay gives the results of eager execution: for random programs, and for the op table's samples.
import assert from 'node:assert/strict';
import {describe, it} from 'node:test';

import {readManifest} from '../../scripts/lib/manifest.mjs';
import {range} from '../support/arrays.mjs';
import {tf, wasmgrad} from '../support/backend.mjs';
import {Random} from '../support/random.mjs';
import {
  assertAllClose,
  checkProgram,
  PASSES,
  pure,
  WARM_UP,
  watchWarnings,
} from '../support/replay.mjs';
import {rows, titleOf, VALUE_TOLERANCE} from '../support/table.mjs';
import {mapInputs, toArray, toTensor, withoutLeaks} from '../support/tensors.mjs';

const {jit} = wasmgrad;
const PROGRAMS = Number(process.env.JIT_PROGRAMS ?? 120);
const FEWEST_CHANGED = 3;
const SAMPLES = 6;

describe('random programs', () => {
  it('with all passes', () => {
    for (const i of range(PROGRAMS)) withoutLeaks(() => checkProgram(`all ${i}`, ['']));
  });

  it('with no pass', () => {
    for (const i of range(PROGRAMS / 4)) checkProgram(`none ${i}`, [PASSES.join()]);
  });

  for (const pass of PASSES) {
    it(`without the pass ${pass}`, () => {
      let changed = 0;
      for (let i = 0; i < PROGRAMS / 8 || changed < FEWEST_CHANGED; i++) {
        assert.ok(i < PROGRAMS, `the pass changed only ${changed} programs`);
        const [all, others] = checkProgram(`${pass} ${i}`, ['', pass]);
        // Writing in place does not show in a listing. jit-memory.test.mjs measures it.
        if (all !== others || pass === 'in-place') changed++;
      }
    });
  }
});

it('an infinity stays one through a weight that its scale would round to zero', () => {
  const f = pure((x) => tf.mul(tf.matMul(x, [[1e-30], [1]]), 1e-20));
  const results = range(WARM_UP + 1).map(() => f(tf.tensor([[Infinity, 1]])).dataSync()[0]);
  assert.deepEqual([...new Set(results)], [Infinity]);
  assert.match(jit.explain(f), /^return/m);
});

/** Other values of the same shape. Integers are mostly indices, so they stay within their range. */
function otherValues(random, x) {
  if (x.dtype === 'int32')
    return x.map((n) => (random.chance() ? n : random.pick(x.data)), x.dtype);
  return random.array(x.shape, x.dtype);
}

/** The outputs, or undefined if the kernel refuses these values. */
function outputsOf(f, inputs) {
  let outputs;
  tf.tidy(() => {
    try {
      outputs = [f(mapInputs(inputs, toTensor))].flat().map(toArray);
    } catch (error) {
      assert.doesNotMatch(error.message, /another shape than when it was recorded/);
    }
  });
  return outputs;
}

function checkSample({kernel}, {inputs, attrs}, random) {
  let runs = 0;
  const call = (tensors) => tf.engine().runKernel(kernel, tensors, attrs);
  const jitted = pure((tensors) => (runs++, call(tensors)));
  for (let i = 0; i < WARM_UP; i++) tf.tidy(() => void jitted(mapInputs(inputs, toTensor)));
  for (const values of [
    inputs,
    ...range(3).map(() => mapInputs(inputs, (x) => otherValues(random, x))),
  ]) {
    const [actual, expected] = [outputsOf(jitted, values), outputsOf(call, values)];
    assert.equal(Boolean(actual), Boolean(expected), 'only one of the two failed');
    if (expected) assertAllClose(actual, expected, kernel, VALUE_TOLERANCE);
  }
  if (runs > WARM_UP)
    assert.match(
      jit.explain(jitted),
      kernel === 'Draw' ? /reads/ : /needs the values|string tensor/,
    );
  jitted.dispose();
}

describe('a kernel replays on other values than it was recorded with', () => {
  for (const row of rows) {
    it(titleOf(row), (t) => {
      watchWarnings(t);
      const random = new Random(`${titleOf(row)} under jit`);
      for (let i = 0; i < SAMPLES; i++) checkSample(row, row.sample(random), random);
    });
  }
});

const isFloat = (x) => x?.dtype === 'float32';

/** The sum of the squares of the float tensors. */
const energyOf = (tensors) => tf.addN(tensors.filter(isFloat).map((y) => tf.sum(tf.square(y))));

/** Whether f(...xs) stops running as JavaScript. */
function isReplayed(f, xs) {
  let runs = 0;
  const jitted = pure((...args) => (runs++, f(...args)));
  for (let i = 0; i <= WARM_UP; i++) jitted(...xs);
  jitted.dispose();
  return runs === WARM_UP;
}

describe('if a kernel replays, so do its first and second derivatives', () => {
  // A gradient kernel follows its own kernel, so it need not replay where that does not.
  const unneeded = readManifest()
    .kernels.filter(({traits}) => traits.dataDependentShape)
    .map(({name}) => `${name}Grad`);
  for (const row of rows.filter(
    ({kernel, noGradient}) => !noGradient && !unneeded.includes(kernel),
  )) {
    const random = new Random(`${titleOf(row)} derivatives under jit`);
    const call = range(SAMPLES)
      .map(() => row.sample(random))
      .find(
        ({inputs, attrs = {}}) =>
          Object.values(inputs).some((x) => isFloat(x) && x.size > 0) &&
          [row.reference(inputs, attrs)].flat().some(isFloat),
      );
    if (!call) continue;
    it(titleOf(row), (t) => {
      const warnings = watchWarnings(t);
      const names = Object.keys(call.inputs).filter((name) => isFloat(call.inputs[name]));
      const value = (...xs) => {
        const inputs = mapInputs(call.inputs, (x, name) => xs[names.indexOf(name)] ?? toTensor(x));
        return energyOf([tf.engine().runKernel(row.kernel, inputs, call.attrs)].flat());
      };
      const derivative =
        (f) =>
        (...xs) =>
          energyOf(tf.grads(f)(xs));
      tf.tidy(() => {
        const xs = names.map((name) => toTensor(call.inputs[name]));
        const expected = isReplayed(value, xs);
        assert.equal(isReplayed(derivative(value), xs), expected, warnings().join());
        assert.equal(isReplayed(derivative(derivative(value)), xs), expected, warnings().join());
      });
    });
  }
});
