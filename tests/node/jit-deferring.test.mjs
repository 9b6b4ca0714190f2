// Deferring: the JavaScript always runs, and the kernels wait until a value is needed.
import assert from 'node:assert/strict';
import {createRequire} from 'node:module';
import {describe, it} from 'node:test';

import {activityOf} from '../support/activity.mjs';
import {range} from '../support/arrays.mjs';
import {tf, wasmgrad} from '../support/backend.mjs';
import {outcomeOfSource} from '../support/child.mjs';
import {sample, watchWarnings, withFlag} from '../support/replay.mjs';

createRequire(import.meta.url)('@tensorflow/tfjs');
const {checkpoint, jit} = wasmgrad;
const x = tf.tensor1d([1, 2, 3]);
const cube = (v) => v.square().mul(v);

/** A jitted function that has its optimised program. */
function steady(f, ...args) {
  const jitted = jit(f);
  range(3).forEach(() => tf.tidy(() => void jitted(...args)));
  return jitted;
}

describe('JavaScript state', () => {
  it('is followed, and never warned of', (t) => {
    const warnings = watchWarnings(t);
    let weight = 0;
    const [online, target] = [0, 0].map((n) => tf.variable(tf.scalar(n)));
    const step = jit((i) => {
      online.assign(online.add(weight));
      if (i % 10 === 9) target.assign(online);
    });
    for (const i of range(30)) {
      weight = i < 15 ? 0 : 2;
      step(i);
      if (i === 25) assert.equal(target.arraySync(), 10);
    }
    assert.deepEqual([online.arraySync(), target.arraySync(), warnings()], [30, 30, []]);
  });

  it('may be a class instance, as an argument and as a result', () => {
    class Box {
      constructor(value) {
        this.value = value;
      }
    }
    const f = jit((box) => new Box(box.value.add(1)));
    const last = range(8).reduce((box) => f(box), new Box(x));
    assert.deepEqual([last instanceof Box, last.value.arraySync()], [true, [9, 10, 11]]);
  });

  it("may be JavaScript's random numbers", () => {
    let drawn;
    const f = jit(() => tf.scalar((drawn = Math.fround(Math.random()))).neg());
    range(8).forEach(() => assert.equal(f().arraySync(), -drawn));
  });

  it('may be read by the function that a checkpoint runs again', () => {
    let factor;
    const f = jit(tf.grad(checkpoint((v) => v.square().mul(factor))));
    for (const n of range(10)) {
      factor = n < 6 ? 1 : n;
      assert.deepEqual(f(x).arraySync(), [2 * factor, 4 * factor, 6 * factor]);
    }
  });
});

it('strings are computed at once', async () => {
  const f = jit((word) => [tf.equal(['a', 'b'], word), tf.fill([2], word)]);
  const check = (word) => {
    const [matches, words] = f(word).map((y) => y.arraySync());
    assert.deepEqual(matches, word === 'a' ? [1, 0] : [0, 1]);
    assert.deepEqual(words, [word, word]);
  };
  assert.equal((await activityOf(() => [...'ababab'].forEach(check))).programs, 0);
});

it('a gather from a table that is there needs no dry run, which would clear a table of its own', async () => {
  const f = steady((ids) => x.gather(ids), [2, 0]);
  const {dryRuns} = await activityOf(() => assert.deepEqual(f([1]).arraySync(), [2]));
  assert.equal(dryRuns, 0);
});

it('a dry run leaves nothing in the cache of packed weights', () => {
  const product = (w, rows) => tf.ones([rows, 512]).matMul(w).min();
  const f = jit((w, rows) => range(3).map((n) => product(w, rows + n)));
  f(tf.ones([512, 8]), 1);
  for (const y of f(tf.fill([512, 512], 3), 40)) assert.equal(y.arraySync(), 1536);
});

describe('a trace', () => {
  it('is optimised at its second sight, and needs no dry run after its first', async () => {
    const f = jit((v) => v.leakyRelu(0.125).square());
    const counts = [];
    for (let i = 0; i < 4; i++) {
      const {kernels, dryRuns, compilations, programs} = await activityOf(() => f(x));
      counts.push([kernels, dryRuns > 0, compilations, programs, /chain</.test(jit.explain(f))]);
    }
    assert.deepEqual(counts, [
      [2, false, 0, 0, false],
      [0, true, 1, 1, false],
      [0, false, 1, 1, true],
      [0, false, 0, 1, true],
    ]);
  });

  it('has a number as a constant until that changes', async () => {
    let factor = 3;
    const f = steady((v) => v.mul(factor).add(7), x);
    const inputs = () => jit.explain(f).match(/= input/g).length;
    assert.equal(inputs(), 1);
    factor = 4;
    assert.deepEqual([f(x).arraySync(), inputs()], [[11, 15, 19], 2]);
    factor = -0.5;
    const {compilations} = await activityOf(() =>
      assert.deepEqual(f(x).arraySync(), [6.5, 6, 5.5]),
    );
    assert.equal(compilations, 0);
  });

  it('tells 0 from -0', () => {
    let zero = 0;
    const f = steady(() => tf.reciprocal(tf.scalar(zero)));
    zero = -0;
    assert.equal(f().arraySync(), -Infinity);
  });

  it('sees a scalar variable that a replay has updated in place', () => {
    const v = tf.tidy(() => tf.variable(tf.scalar(0)));
    const increment = jit(() => v.assign(v.add(1)), {pure: true});
    range(4).forEach(() => increment());
    tf.tidy(() => v.assign(tf.scalar(5)));
    const f = steady(() => v.mul(2));
    increment();
    assert.equal(f().arraySync(), 12);
  });

  it('has a program for each branch, and for each set of kept tensors', async () => {
    let last;
    const f = jit((v, i) => {
      const square = v.square();
      if (i % 2) last = tf.keep(square);
      return square.add(1);
    });
    for (const i of range(48)) f(x, i);
    const {compilations, kernels} = await activityOf(() => range(2).forEach((i) => f(x.neg(), i)));
    assert.deepEqual([compilations, kernels, last.arraySync()], [0, 2, [1, 4, 9]]);
  });

  it('is compiled again when WASMGRAD_JIT_SKIP changes', () => {
    const f = steady(cube, x);
    withFlag('WASMGRAD_JIT_SKIP', 'chains', () => range(2).forEach(() => f(x)));
    assert.match(jit.explain(f), /= Square\(/);
  });

  it('is dropped when a function has seen 32 newer ones', () => {
    const f = jit(cube);
    for (const n of range(40)) range(4).forEach(() => tf.tidy(() => f(tf.ones([n + 1]))));
    assert.equal(jit.explain(f).match(/^return/gm).length, 32);
    f.dispose();
  });

  it('runs before it holds more than 256 MiB of uploads', async () => {
    const frame = new Float32Array(2 ** 22);
    const add = (total) => tf.tidy(() => total.add(tf.tensor(frame).max()));
    const f = steady((count) => range(count).reduce(add, tf.scalar(1)), 1);
    assert.equal((await activityOf(() => f(18))).programs, 2);
    assert.match(jit.explain(f), /too long for one program/);
  });

  it('runs before it has more than 2¹⁷ calls, unless it is recorded', async () => {
    const {kernelFunc} = tf.getKernel('Neg', 'wasmgrad');
    const backend = tf.backend();
    // Past the engine, since its check for leaks would take most of the time.
    const negate = (v, count) =>
      range(count).forEach(() => backend.disposeData(kernelFunc({backend, inputs: {x: v}}).dataId));
    const f = steady(negate, x, 1);
    assert.equal((await activityOf(() => f(x, 2 ** 17 + 1))).programs, 2);
    let count = 0;
    const recorded = jit((v) => negate(v, count), {pure: true});
    recorded(x);
    count = 2 ** 17 + 1;
    assert.equal((await activityOf(() => recorded(x))).programs, 1);
  });
});

describe('the kernels run early', () => {
  const CAUSES = {
    'it reads a float32 tensor of size 1, after 2 kernels': (v) =>
      v.mul(v.square().sum().arraySync()),
    'Unique needs the values of its inputs, after 1 kernels': (v) =>
      tf.unique(v.square()).values.div(v).mul(14),
    'GatherV2 needs the values of its inputs': (v) => v.mul(14).gather(v.sub(1).toInt()),
  };
  for (const [cause, f] of Object.entries(CAUSES)) {
    it(`if ${cause}`, () => {
      const jitted = steady(f, x);
      assert.deepEqual(jitted(x).arraySync(), [14, 28, 42]);
      assert.ok(jit.explain(jitted).includes(`parts, because ${cause}`), jit.explain(jitted));
      assert.doesNotMatch(jit.explain(jitted), /pure/);
    });
  }

  it('but not for a read of an argument, a gather by known indices or a strided slice', async () => {
    const ids = tf.tensor1d([2, 0], 'int32');
    const slope = tf.grad((v) => v.square().gather(ids.reverse()).stridedSlice([1], [2], [1]));
    const f = steady((v) => slope(v.add(v.dataSync()[0])), x);
    const {programs} = await activityOf(() => assert.deepEqual(f(x).arraySync(), [0, 0, 8]));
    assert.equal(programs, 1);
  });

  it('before and after what tf.time measures', async () => {
    const f = steady((v) => [v.neg(), void tf.time(() => v.square()), v.abs()], x);
    assert.equal((await activityOf(() => f(x))).programs, 3);
  });
});

it('shapes that keep changing run eagerly, and deferring is tried again later', async () => {
  const f = jit(cube);
  const callOn = (n) => tf.tidy(() => void f(tf.ones([n])));
  const {programs} = await activityOf(() => range(100).forEach((i) => callOn(i + 1)));
  assert.equal(programs, 8);
  assert.match(jit.explain(f), /keep changing/);
  range(16).forEach(() => callOn(1));
  assert.equal((await activityOf(() => callOn(1))).programs, 1);
});

describe('without jit', () => {
  const slope = tf.grad((v) => range(8).reduce((h) => h.tanh(), v));
  const minimize = (v) => {
    const w = tf.variable(v);
    tf.train.sgd(0.1).minimize(
      () =>
        range(8)
          .reduce((h) => h.tanh(), w)
          .sum(),
      false,
      [w],
    );
    w.dispose();
  };
  for (const [name, run] of Object.entries({'a gradient': slope, minimize})) {
    it(`${name} is deferred, as one program, only if it is large`, async () => {
      const programsAt = async (size) =>
        (await activityOf(() => tf.tidy(() => void run(tf.ones([size]))))).programs;
      assert.deepEqual([await programsAt(2 ** 13), await programsAt(2 ** 18)], [0, 1]);
    });
  }

  it('many small tensors do not make a gradient large', async () => {
    const long = tf.grad((v) => range(150).reduce((h) => h.tanh(), v));
    assert.equal((await activityOf(() => long(tf.ones([2 ** 13])))).programs, 0);
  });

  it('other code is never deferred', async () => {
    const run = () => tf.tidy(() => void range(8).reduce((h) => h.tanh(), tf.ones([2 ** 18])));
    assert.equal((await activityOf(run)).programs, 0);
  });

  it('a large gradient is eager while WASMGRAD_JIT is off', async () => {
    const run = () => withFlag('WASMGRAD_JIT', false, () => slope(tf.ones([2 ** 18])));
    assert.equal((await activityOf(run)).programs, 0);
  });
});

it('an inner jitted function joins the outer trace', async () => {
  for (const pure of [false, true]) {
    const inner = jit(cube, {pure});
    range(4).forEach(() => inner(x));
    const f = steady((v) => inner(v.neg()).add(1), x);
    const {programs} = await activityOf(() => assert.deepEqual(f(x).arraySync(), [0, -7, -26]));
    assert.equal(programs, 1);
  }
});

describe('explain', () => {
  it('points to pure only where the tensors are small', () => {
    const texts = [x, sample([2 ** 14], 'large')].map((v) => jit.explain(steady(cube, v)));
    for (const text of texts) assert.match(text, /^cube is deferred: its JavaScript runs/);
    assert.deepEqual(
      texts.map((text) => text.includes('{pure: true} would be faster')),
      [true, false],
    );
  });

  it('says why each kernel runs at once', async (t) => {
    watchWarnings(t);
    const f = steady(cube, x);
    t.mock.method(console, 'log', () => {});
    for (const [flag, value, reason] of [
      ['WASMGRAD_JIT', false, /WASMGRAD_JIT is off/],
      ['DEBUG', true, /debug mode/],
    ]) {
      const run = () => withFlag(flag, value, () => (f(x), assert.match(jit.explain(f), reason)));
      assert.equal((await activityOf(run)).programs, 0);
      // The debug mode logs each kernel a little later.
      await new Promise((resolve) => setTimeout(resolve));
    }
  });

  it('says that a tfjs with an unknown engine runs eagerly', async () => {
    const outcome = await outcomeOfSource(`
      import tf from '@tensorflow/tfjs-core';
      // The probe runs at the import.
      const engine = tf.engine();
      engine.nextTensorId = undefined;
      const {jit} = await import('tfjs-backend-wasmgrad');
      delete engine.nextTensorId;
      await tf.setBackend('wasmgrad');
      const f = jit(tf.neg, {pure: true});
      const values = [1, 2, 3, 4].map((n) => f(tf.scalar(n)).arraySync());
      console.log('outcome', JSON.stringify([values, jit.explain(f)]));
    `);
    assert.deepEqual(outcome[0], [-1, -2, -3, -4]);
    assert.match(outcome[1], /unknown engine/);
  });
});
