// What jit keeps, frees and overwrites.
import assert from 'node:assert/strict';
import {it} from 'node:test';

import {range} from '../support/arrays.mjs';
import {tf, wasmgrad} from '../support/backend.mjs';
import {WARM_UP, watchWarnings, withFlag} from '../support/replay.mjs';
import {withinBytes, withoutLeaks} from '../support/tensors.mjs';

const {checkpoint, jit, random} = wasmgrad;
const [KIB, MIB] = [2 ** 10, 2 ** 20];
const inUse = () => tf.memory().heapBytesInUse;
const call = (f, ...args) => tf.tidy(() => void f(...args));
const warm = (f, ...args) => (range(WARM_UP).forEach(() => call(f, ...args)), f);

/** The least room in which `f` runs, to within 16 KiB. */
function peakOf(f) {
  let [low, high] = [0, 16 * MIB];
  while (high - low > 16 * KIB) {
    const middle = (low + high) / 2;
    try {
      withinBytes(middle, () => call(f));
      high = middle;
    } catch (error) {
      assert.match(error.message, /out of memory/);
      low = middle;
    }
  }
  return high;
}

it('dispose frees everything, at any stage', () => {
  const x = tf.ones([100]);
  for (const count of range(WARM_UP + 3)) {
    withoutLeaks(() => {
      const f = jit((v) => tf.add(tf.range(0, 100), tf.mul(v, tf.tensor(range(100)))));
      range(count).forEach(() => f(x));
      f.dispose();
    });
  }
});

it('tf.memory counts only the results of a replay', () => {
  const x = tf.ones([100]);
  const f = warm(
    jit((v) => tf.exp(tf.add(v, 1))),
    x,
  );
  const before = tf.memory();
  const y = f(x);
  const growth = ['numTensors', 'numBytes', 'numDataBuffers'].map(
    (key) => tf.memory()[key] - before[key],
  );
  assert.deepEqual(growth, [1, 400, 1]);
  y.dispose();
  withoutLeaks(() => f(x));
});

it('the cache keeps 256 programs, and drops the least recently used', (t) => {
  watchWarnings(t);
  const runs = range(300).fill(0);
  const f = jit((n) => (runs[n]++, tf.scalar(n)));
  for (const n of range(300)) [0, n].forEach((k) => warm(f, k));
  assert.equal(jit.explain(f).match(/^return/gm).length, 256);
  [0, 1, 299].forEach((n) => call(f, n));
  assert.deepEqual([runs[0], runs[1], runs[299]], [WARM_UP, WARM_UP + 1, WARM_UP]);
  f.dispose();
});

it('the cache keeps at most 256 MiB', () => {
  // The program folds the sum into a constant of its own, as large as the captured tensor.
  const large = tf.fill([24 * MIB], 1);
  const before = inUse();
  const f = jit((n) => tf.add(large, n));
  for (const n of range(3)) warm(f, n);
  assert.equal(Math.round((inUse() - before) / MIB), 2 * 96);
  f.dispose();
  large.dispose();
});

it('an update in place needs no room', () => {
  const v = tf.variable(tf.ones([256 * KIB]));
  const peak = () => peakOf(warm(jit(() => v.assign(tf.add(tf.mul(v, 0.5), 1)))));
  assert.ok(peak() < 64 * KIB);
  assert.ok(withFlag('WASMGRAD_JIT_SKIP', 'in-place', peak) >= MIB);
});

const SHARERS = {
  clone: (v) => tf.clone(v),
  reshape: (v) => tf.reshape(v, [8, 8]),
  'other variable': (v) => tf.variable(v),
  'whole slice': (v) => tf.slice(v, 0, 64),
  'first power': (v) => tf.pow(v, 1),
  'result of a replay': (v) => warm(jit(() => tf.clone(v)))(),
  'source of an assignment'(v) {
    const source = tf.add(v, 0);
    v.assign(source);
    return source;
  },
};
for (const [name, share] of Object.entries(SHARERS)) {
  it(`an update in place leaves alone a variable's ${name}`, () => {
    const v = tf.tidy(() => tf.variable(tf.zeros([64])));
    const step = warm(jit(() => v.assign(tf.add(v, 1))));
    const sharer = share(v);
    range(2).forEach(() => step());
    assert.deepEqual(
      [...new Set(sharer.dataSync()), ...new Set(v.dataSync())],
      [WARM_UP, WARM_UP + 2],
    );
  });
}

it('weights that are updated in place are packed anew', () => {
  const [w, x] = [tf.tidy(() => tf.variable(tf.zeros([64, 64]))), tf.ones([32, 64])];
  const step = jit(() => w.assign(tf.add(w, 1)));
  for (const i of range(8)) {
    range(3).forEach(() => assert.equal(tf.matMul(x, w).dataSync()[0], 64 * i));
    step();
  }
});

/** A training step of 16 layers, each with activations of 128 KiB. `wrap` gets four at a time. */
function deepStep(wrap = (f) => f, activate = tf.tanh) {
  const x = random.normal([1024, 32]);
  const weights = range(16).map(() => tf.tidy(() => tf.variable(random.normal([32, 32], 0, 0.2))));
  const layer = (h, w) => activate(tf.matMul(h, w));
  const blocks = range(4).map((i) => wrap((h) => weights.slice(4 * i, 4 * i + 4).reduce(layer, h)));
  const adam = tf.train.adam(1e-4);
  const loss = () => tf.mean(tf.square(blocks.reduce((h, block) => block(h), x)));
  return () => void adam.minimize(loss, false, weights);
}

const ACTIVATIONS = {
  tanh: tf.tanh,
  relu: tf.relu,
  swish: (h) => tf.mul(h, tf.sigmoid(h)),
  'normalisation and dropout'(h) {
    const {mean, variance} = tf.moments(h, 1, true);
    return random.dropout(tf.mul(tf.sub(h, mean), tf.rsqrt(tf.add(variance, 0.1))), 0.1);
  },
};
for (const [name, activate] of Object.entries(ACTIVATIONS)) {
  it(`a step with ${name} peaks no higher under jit`, () => {
    const step = deepStep(undefined, activate);
    const [replayed, eager] = [peakOf(warm(jit(step))), peakOf(step)];
    assert.ok(replayed <= eager, `${replayed} bytes against ${eager}`);
  });
}

it('a checkpoint saves memory under jit', () => {
  const [saving, plain] = [checkpoint, undefined].map((wrap) => warm(jit(deepStep(wrap))));
  assert.match(jit.explain(saving), /^return/m);
  // It holds 4 activations between the blocks and 4 within one, in place of 16.
  assert.ok(peakOf(saving) <= peakOf(plain) - 6 * 128 * KIB);
});
