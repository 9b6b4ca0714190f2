// What jit keeps, frees and overwrites.
import assert from 'node:assert/strict';
import {it} from 'node:test';

import {activityOf} from '../support/activity.mjs';
import {range} from '../support/arrays.mjs';
import {tf, wasmgrad} from '../support/backend.mjs';
import {pure, WARM_UP, watchWarnings, withFlag} from '../support/replay.mjs';
import {withinBytes, withoutLeaks} from '../support/tensors.mjs';

const {checkpoint, jit, random} = wasmgrad;
const [KIB, MIB] = [2 ** 10, 2 ** 20];
const inUse = () => tf.memory().heapBytesInUse;
const call = (f, ...args) => tf.tidy(() => void f(...args));
const warm = (f, ...args) => (range(WARM_UP).forEach(() => call(f, ...args)), f);

/**
 * The least room in which `f` runs, to within 16 KiB. A program that does not fit gives way, and the
 * step then runs in some other way. So the replay is recorded before each try, and must not give way.
 */
function peakOf(f, {isReplayed = true} = {}) {
  let runs = 0;
  const step = isReplayed ? pure(() => (runs++, f())) : f;
  let [low, high] = [0, 16 * MIB];
  while (high - low > 16 * KIB) {
    const middle = (low + high) / 2;
    if (isReplayed) warm(step);
    runs = 0;
    if (fitsIn(middle, step) && runs === 0) high = middle;
    else low = middle;
  }
  step.dispose?.();
  assert.ok(high < 16 * MIB, 'it never fits');
  return high;
}

function fitsIn(bytes, f) {
  try {
    withinBytes(bytes, () => call(f));
    return true;
  } catch (error) {
    assert.match(error.message, /out of memory/);
    return false;
  }
}

it('dispose frees everything, at any stage', () => {
  const x = tf.ones([100]);
  for (const count of range(WARM_UP + 3)) {
    withoutLeaks(() => {
      const f = pure((v) => tf.add(tf.range(0, 100), tf.mul(v, tf.tensor(range(100)))));
      range(count).forEach(() => f(x));
      f.dispose();
    });
  }
});

it('tf.memory counts only the results of a replay', () => {
  const x = tf.ones([100]);
  const f = warm(
    pure((v) => tf.exp(tf.add(v, 1))),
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
  const warnings = watchWarnings(t);
  const runs = range(300).fill(0);
  const f = pure((n) => (runs[n]++, tf.scalar(n)));
  for (const n of range(300)) [0, n].forEach((k) => warm(f, k));
  assert.equal(jit.explain(f).match(/^return/gm).length, 256);
  [0, 1, 299].forEach((n) => call(f, n));
  assert.deepEqual([runs[0], runs[1], runs[299]], [WARM_UP, WARM_UP + 1, WARM_UP]);
  assert.deepEqual(warnings(), []);
  f.dispose();
});

it('the cache keeps at most 256 MiB', () => {
  // The program folds the sum into a constant of its own, as large as the captured tensor.
  const large = tf.fill([24 * MIB], 1);
  const before = inUse();
  const f = pure((n) => tf.add(large, n));
  for (const n of range(3)) warm(f, n);
  assert.equal(Math.round((inUse() - before) / MIB), 2 * 96);
  f.dispose();
  large.dispose();
});

it('an update in place needs no room', () => {
  const v = tf.variable(tf.ones([256 * KIB]));
  const peak = () => peakOf(() => v.assign(tf.add(tf.mul(v, 0.5), 1)));
  assert.ok(peak() < 64 * KIB);
  assert.ok(withFlag('WASMGRAD_JIT_SKIP', 'in-place', peak) >= MIB);
});

const SHARERS = {
  clone: (v) => tf.clone(v),
  reshape: (v) => tf.reshape(v, [8, 8]),
  'other variable': (v) => tf.variable(v),
  'whole slice': (v) => tf.slice(v, 0, 64),
  'first power': (v) => tf.pow(v, 1),
  'result of a replay': (v) => warm(pure(() => tf.clone(v)))(),
  'source of an assignment'(v) {
    const source = tf.add(v, 0);
    v.assign(source);
    return source;
  },
};
for (const [name, share] of Object.entries(SHARERS)) {
  it(`an update in place leaves alone a variable's ${name}`, () => {
    const v = tf.tidy(() => tf.variable(tf.zeros([64])));
    const step = warm(pure(() => v.assign(tf.add(v, 1))));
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
  const step = pure(() => w.assign(tf.add(w, 1)));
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
    const replayed = peakOf(step);
    const eager = withFlag('WASMGRAD_JIT', false, () => peakOf(step, {isReplayed: false}));
    assert.ok(replayed <= eager, `${replayed} bytes against ${eager}`);
  });
}

it('a checkpoint saves memory under jit', () => {
  const [saving, plain] = [checkpoint, undefined].map((wrap) => peakOf(deepStep(wrap)));
  // It holds 4 activations between the blocks and 4 within one, in place of 16.
  assert.ok(saving <= plain - 6 * 128 * KIB);
});

it('Adam replays on a million weights, with room for the gradient alone', () => {
  const w = tf.tidy(() => tf.variable(tf.ones([MIB])));
  const adam = tf.train.adam(0.125, 0.9, 0.999, 0);
  let runs = 0;
  const step = warm(pure(() => void (runs++, adam.minimize(() => tf.sum(tf.abs(w)), false, [w]))));
  withinBytes(4 * MIB + 64 * KIB, step);
  // Under a constant gradient, each of Adam's steps is as long as its rate.
  tf.test_util.expectArraysClose([tf.min(w).arraySync(), tf.max(w).arraySync()], [0.5, 0.5], 1e-4);
  assert.equal(runs, WARM_UP);
  [step, adam, w].forEach((part) => part.dispose());
});

it('a large gradient holds only what it needs, from its first call and with no tidy', () => {
  const x = tf.ones([256 * KIB]);
  // The gradient needs none of these 36 tensors of 1 MiB.
  const f = (v) => tf.sum(range(12).reduce((h) => tf.neg(tf.sub(tf.add(h, 2), 1)), v));
  const run = () => assert.equal(tf.mean(tf.grad(f)(x)).arraySync(), 1);
  assert.ok(fitsIn(8 * MIB, run));
  assert.ok(!withFlag('WASMGRAD_JIT', false, () => fitsIn(32 * MIB, run)));
});

for (const [way, compile] of Object.entries({deferred: jit, replayed: pure})) {
  it(`a ${way} function keeps no disposed tensor`, () => {
    const [before, x] = [inUse(), tf.ones([1, 512])];
    const weights = tf.ones([512, 512]);
    const f = compile((v) => tf.mul(tf.matMul(v, weights), 2));
    warm(warm(f, x), x);
    tf.dispose([weights, x]);
    assert.ok(inUse() - before < 16 * KIB, `${inUse() - before} bytes are left`);
  });

  it(`a ${way} program gives way to a tensor, and to a kernel`, () => {
    const x = tf.ones([MIB / 4]);
    const f = compile((v) => range(300).reduce((h) => tf.reverse(tf.cumsum(h)), v));
    for (const allocate of [() => tf.tensor(new Float32Array(x.size)), () => tf.neg(x)]) {
      const v = tf.ones([1]);
      // Nothing else is left that could give way.
      assert.ok(!fitsIn(0, allocate));
      const before = inUse();
      warm(f, v);
      assert.match(jit.explain(f), /^return/m);
      assert.ok(fitsIn(before - inUse() + MIB + KIB, allocate));
      assert.doesNotMatch(jit.explain(f), /^return/m);
      assert.equal(f(v).arraySync()[0], 1);
    }
    f.dispose();
  });
}

it('a deferred program that has never had room to run gives way too', () => {
  const f = jit((v) => range(3).map((n) => tf.cumsum(tf.add(v, n))));
  const x = tf.ones([MIB / 4]);
  range(2).forEach(() => call(f, x));
  assert.ok(!fitsIn(2.5 * MIB, () => f(x)));
  assert.doesNotMatch(jit.explain(f), /^return/m);
});

it('a step that fits eagerly fits after its replay has run out of memory', async () => {
  // The program folds the scale into a copy of the weights, for which there is then no room.
  const [weights, x] = [tf.ones([512, 512]), tf.ones([512, 512])];
  const product = (v) => tf.max(tf.mul(tf.matMul(v, weights), 2));
  const room = withFlag('WASMGRAD_JIT', false, () => peakOf(() => product(x), {isReplayed: false}));
  const before = inUse();
  const f = warm(pure(product), x);
  const run = () => assert.equal(f(x).arraySync(), 1024);
  const {ops, programs} = await activityOf(() => assert.ok(fitsIn(before - inUse() + room, run)));
  assert.deepEqual([programs, ops > 0], [1, true], 'the replay is tried, and then the eager ops');
});

it('a deferred step needs no more room than an eager one for a tensor that it uploads', () => {
  const frame = new Float32Array(MIB / 4);
  const f = jit(() => {
    const first = tf.tidy(() => tf.max(tf.tensor(frame)));
    return tf.max(tf.cumsum(tf.tile(tf.reshape(tf.add(first, 1), [1]), [frame.length])));
  });
  warm(f);
  // The trace holds the upload while the two later tensors are made.
  assert.ok(fitsIn(2.5 * MIB, () => assert.equal(f().arraySync(), frame.length)));
});

it('the programs for several shapes share their folded weights', () => {
  const weights = tf.ones([512, 512]);
  const f = pure((v) => tf.mul(tf.matMul(v, weights), 2));
  const before = inUse();
  for (const rows of range(6)) tf.tidy(() => void warm(f, tf.ones([rows + 1, 512])));
  assert.equal(jit.explain(f).match(/^return/gm).length, 6);
  assert.equal(Math.round((inUse() - before) / MIB), 1);
  f.dispose();
});
