// jit(f, {pure: true}): arguments, results, variables, guards and its surroundings.
import assert from 'node:assert/strict';
import {createRequire} from 'node:module';
import {describe, it} from 'node:test';

import {range} from '../support/arrays.mjs';
import {tf, wasmgrad} from '../support/backend.mjs';
import {assertAsEager, pure, sample, WARM_UP, watchWarnings, withFlag} from '../support/replay.mjs';
import {withoutLeaks} from '../support/tensors.mjs';

createRequire(import.meta.url)('@tensorflow/tfjs');
const {jit} = wasmgrad;
const calls = (f, count = 8) => range(count).map((i) => f(sample([3], i), i));

/** A jitted function that has been recorded, and counts its runs as JavaScript from then on. */
function warmed(f, ...args) {
  const jitted = pure((...given) => (jitted.runs++, f(...given)));
  for (let i = 0; i < WARM_UP; i++) tf.tidy(() => void jitted(...args));
  return Object.assign(jitted, {runs: 0});
}

describe('arguments and results', () => {
  it('may be nested, and hold other values', () => {
    const x = tf.tensor1d([3, 4]);
    const f = warmed(({a: [v]}) => ({same: v, list: [v.neg(), 'text', null, 7]}), {
      a: [tf.ones([2])],
    });
    const {same, list} = f({a: [x]});
    assert.equal(same, x);
    assert.deepEqual(
      [list[0].arraySync(), ...list.slice(1), f.runs],
      [[-3, -4], 'text', null, 7, 0],
    );
  });

  it('select a program by shape, dtype and plain value', () =>
    assertAsEager(8 * WARM_UP, (jit, counted) => {
      const f = jit(counted((x, {factor}) => x.mul(factor)));
      const argument = (i) =>
        sample([1 + (i & 1)], i)
          .mul(9)
          .cast(i & 2 ? 'int32' : 'float32');
      return range(48).map((i) => f(argument(i), {factor: i & 4 ? 2 : 3}));
    }));

  const KEYS = {
    'function, by its identity': [[tf.neg, tf.abs], (op) => op(tf.scalar(2))],
    'class instance, by its identity': [[new Date(1), new Date(2)], (date) => tf.scalar(+date)],
    'typed array, by its values': [[1, 2].map((n) => Float32Array.of(n)), tf.tensor1d],
    'zero, by its sign': [[0, -0], (zero) => tf.reciprocal(zero)],
    'string, apart from the number that it spells': [[1, '1'], (n) => tf.scalar(+(n + 1))],
    'bigint, apart from its number': [[1, 1n], (n) => tf.scalar((typeof n).length + (n === 1))],
  };
  for (const [name, [keys, f]] of Object.entries(KEYS)) {
    it(`select a program as a ${name}`, () =>
      assertAsEager(2 * WARM_UP, (jit, counted) => {
        const jitted = jit(counted(f));
        return range(10).map((i) => jitted(keys[i < 5 ? 0 : 1]));
      }));
  }

  it('that the function keeps outlive a tidy', () => {
    const f = warmed(() => tf.keep(tf.ones([2])));
    let result;
    tf.tidy(() => void (result = f()));
    assert.deepEqual([result.arraySync(), f.runs], [[1, 1], 0]);
  });

  it('may be one tensor twice while it records', () =>
    assertAsEager(2 * WARM_UP, (jit, counted) => {
      const f = jit(counted((a, b) => a.mul(2).sub(b)));
      return calls((x, i) => f(x, i < 5 ? x : x.square()), 10);
    }));

  it('may be a tensor that the function also captures', () =>
    assertAsEager(WARM_UP, (jit, counted) => {
      const captured = sample([3], 'captured');
      const f = jit(counted((x) => x.mul(2).sub(captured)));
      return calls((x, i) => f(i < 5 ? captured : x));
    }));

  it('may be variables, which the function assigns', () =>
    assertAsEager(2 * WARM_UP, (jit, counted) => {
      const variables = range(2).map((i) => tf.variable(sample([3], i)));
      const f = jit(counted((v, x) => v.assign(v.add(x))));
      calls((x, i) => f(variables[i % 2], x), 12);
      return variables;
    }));

  it('may be disposed by the function', () => {
    const f = pure((x) => [x.neg(), x.dispose()][0]);
    assert.ok(calls((x) => (f(x), x.isDisposed)).every(Boolean));
  });

  it('may be disposed already, if the function does not use them', () => {
    const [x, gone] = [tf.ones([1]), tf.ones([1])];
    gone.dispose();
    assert.deepEqual(warmed((v) => v.neg(), x, gone)(x, gone).arraySync(), [-1]);
  });

  it('may be complex, or empty', () =>
    assertAsEager(WARM_UP, (jit, counted) => {
      const f = jit(counted((z, none) => [z.mul(z).fft(), none.add(1), none.sum()]));
      return calls((x) => f(tf.complex(x, x.neg()), tf.zeros([0, 2])));
    }));

  it('that are constants are new tensors at each call', () => {
    const f = warmed(() => tf.tensor1d([1, 2]).add(1));
    f().dispose();
    const v = tf.variable(f());
    const step = pure(() => v.assign(v.mul(2)));
    range(8).forEach(() => step());
    assert.deepEqual([f().arraySync(), v.arraySync(), f.runs], [[2, 3], [512, 768], 0]);
  });

  it('get clear errors', () => {
    const cycle = {};
    cycle.self = cycle;
    assert.throws(() => jit(7), /jit takes a function, a layers model or a graph model/);
    assert.throws(() => jit.explain(() => {}), /that jit has returned/);
    assert.throws(() => pure((x) => x)(cycle), /contains itself/);
    assert.throws(() => warmed(() => cycle), /contains itself/);
    const x = tf.ones([2]);
    const f = warmed((v) => v.neg(), x);
    x.dispose();
    assert.throws(() => f(x), /disposed/);
  });

  it('must not be promises', (t) => {
    t.mock.method(console, 'error', () => {});
    assert.throws(() => jit(async (x) => x)(1), /must not be asynchronous/);
  });
});

describe('variables', () => {
  it('that share their data while it records are told apart', () =>
    assertAsEager(WARM_UP, (jit, counted) => {
      const a = tf.variable(tf.ones([3]));
      const b = tf.variable(a);
      const f = jit(counted(() => a.mul(5).sub(b)));
      return calls((x, i) => (i > 4 && a.assign(x), f()));
    }));

  it('may be copied into one another, as into a target network', () =>
    assertAsEager(2 * WARM_UP, (jit, counted) => {
      const [online, target] = range(2).map((i) => tf.variable(sample([3], i)));
      const learn = jit(counted((x) => online.assign(online.mul(0.5).add(x).add(target))));
      const copy = jit(counted(() => target.assign(online)));
      return calls((x, i) => (learn(x), i % 2 && copy(), [online.add(0), target.add(0)]), 16);
    }));

  for (const isThawed of [false, true]) {
    it(`are followed when they are ${isThawed ? 'thawed' : 'frozen'}`, () =>
      assertAsEager(2 * WARM_UP, (jit, counted) => {
        const [a, b] = range(2).map((i) => tf.variable(sample([3], i)));
        const adam = tf.train.adam(0.1);
        const step = jit(
          counted((x) => void adam.minimize(() => a.mul(b).mul(x).sum(), false, [a, b])),
        );
        calls((x, i) => ((b.trainable = isThawed ? i > 6 : i <= 6), step(x)), 14);
        return [a, b];
      }));
  }

  it('and captured tensors give an error once they are disposed', () => {
    for (const source of [tf.variable(tf.ones([2])), tf.ones([2])]) {
      const f = warmed(() => source.neg());
      source.dispose();
      assert.throws(f, /disposed/);
    }
  });

  it('do not change when a replay fails, and the error names the kernel', () => {
    const [steps, table] = [tf.variable(tf.scalar(0)), tf.range(0, 4)];
    const [inside, outside] = [3, 4].map((i) => tf.tensor1d([i], 'int32'));
    const f = warmed((i) => (steps.assign(steps.add(1)), table.gather(i)), inside);
    withoutLeaks(() => assert.throws(() => f(outside), /^Error: GatherV2: /));
    assert.deepEqual([steps.arraySync(), f(inside).arraySync(), f.runs], [WARM_UP, [3], 0]);
  });
});

it('a tensor that is replaced at every tenth call is followed', () =>
  assertAsEager(3 * WARM_UP, (jit, counted) => {
    let table;
    const f = jit(counted((x) => x.add(table)));
    return calls((x, i) => {
      if (i % 10 === 0) [table] = [sample([3], -i), table?.dispose()];
      return f(x);
    }, 30);
  }));

it('a tensor that is replaced twice in a row, now and then, is followed', () =>
  assertAsEager(1 + 8 * 2 + 2, (jit, counted) => {
    let table;
    const f = jit(counted((x) => x.add(table)));
    return calls((x, i) => {
      if ([0, 3].includes(i % 12)) [table] = [sample([3], -i), table?.dispose()];
      return f(x);
    }, 48);
  }));

it('a function may make its state in its second call', () =>
  assertAsEager(WARM_UP + 1, (jit, counted) => {
    let [total, isFirst] = [undefined, true];
    const f = jit(
      counted((x) => {
        if (!isFirst) (total ??= tf.variable(tf.zeros([3]))).assign(total.add(x));
        isFirst = false;
      }),
    );
    return (calls((x) => f(x)), total);
  }));

it('a function may use a variable of its own, and dispose it', () =>
  assertAsEager(WARM_UP, (jit, counted) => {
    const f = jit(
      counted((x) => {
        const v = tf.variable(x.neg());
        v.assign(v.add(1));
        return [v.mul(2), v.dispose()][0];
      }),
    );
    return calls((x) => f(x));
  }));

it('a function that replays on its own becomes part of a later one', () =>
  assertAsEager(WARM_UP, (jit, counted) => {
    const inner = jit((x) => x.sin());
    const f = jit(counted((x) => inner(x).neg()));
    return [calls((x) => inner(x)), calls((x) => f(x))];
  }));

it('a function may time a part of itself', (t) => {
  watchWarnings(t);
  return assertAsEager(Infinity, (jit) => {
    const f = jit((x) => [x.neg(), void tf.time(() => x.abs())][0].add(1));
    return calls((x, i) => f(i < 5 ? tf.ones([3]) : x));
  });
});

it('a string variable is assigned', (t) => {
  watchWarnings(t);
  const word = tf.variable(tf.scalar('old'));
  const f = warmed(() => word.assign(tf.scalar('new')));
  word.assign(tf.scalar('old'));
  f();
  assert.equal(word.arraySync(), 'new');
});

it('gradients of any order, custom gradients and nested jitted functions replay', () =>
  assertAsEager(WARM_UP, (jit, counted) => {
    const halved = tf.customGrad((x) => ({value: x.clone(), gradFunc: (dy) => dy.div(2)}));
    const inner = jit((x) => x.sin().mul(x));
    const f = jit(counted((x) => [tf.grad(tf.grad(tf.grad(inner)))(x), tf.grad(halved)(x)]));
    return calls((x) => f(x));
  }));

it('an error while it records leaves nothing behind, and it replays later', () => {
  const x = tf.ones([3]);
  withoutLeaks(() => {
    let runs = 0;
    const f = pure((v) => v.add(2).reshape([++runs === 3 ? 4 : 3]));
    range(2).forEach(() => f(x));
    assert.throws(() => f(x), /size|shape/i);
    range(6).forEach(() => assert.deepEqual(f(x).arraySync(), [3, 3, 3]));
    assert.equal(runs, 4);
    f.dispose();
  });
});

describe('its surroundings', () => {
  const x = tf.tensor1d([1, 2]);
  const cube = (v) => v.square().mul(v);

  it('explain gives the state, and then the program', () => {
    const f = pure(cube);
    assert.equal(jit.explain(f), 'It has not run yet.');
    f(x);
    assert.match(jit.explain(f), /too few times/);
    range(WARM_UP).forEach(() => f(x));
    assert.match(
      jit.explain(f),
      /^cube\(float32\[2\]\):\n%0 float32\[2\] = input\n.*\nreturn %\d+$/,
    );
  });

  it('the flag WASMGRAD_JIT turns replay off and on', () => {
    const f = warmed(cube, x);
    withFlag('WASMGRAD_JIT', false, () => {
      assert.deepEqual(f(x).arraySync(), [1, 8]);
      assert.match(jit.explain(f), /WASMGRAD_JIT is off/);
    });
    assert.deepEqual([f(x).arraySync(), f.runs], [[1, 8], 1]);
  });

  it('WASMGRAD_JIT_SKIP applies to a compiled function', () => {
    const f = warmed(cube, x);
    withFlag('WASMGRAD_JIT_SKIP', 'chains', () => range(3).forEach(() => f(x)));
    assert.match(jit.explain(f), /= Square\(/);
  });

  for (const [flag, value] of Object.entries({
    WASMGRAD_FORCE_GRADIENTS: true,
    WASMGRAD_NATIVE_GRADIENTS: false,
    WASMGRAD_SKIP_PATCHES: 'qr',
  })) {
    it(`it records again when ${flag} changes`, () => {
      const f = warmed(cube, x);
      withFlag(flag, value, () => range(4).forEach(() => f(x)));
      assert.equal(f.runs, 2);
    });
  }

  it('it follows a kernel that is registered for a view', (t) => {
    watchWarnings(t);
    const f = warmed((v) => v.clone(), x);
    const ours = tf.getKernel('Identity', 'wasmgrad');
    t.after(() => tf.registerKernel(ours));
    tf.registerKernel({...ours, kernelFunc: tf.getKernel('Neg', 'wasmgrad').kernelFunc});
    assert.deepEqual(f(x).arraySync(), [-1, -2]);
  });

  it('it may read a captured tensor, and a small constant that it computes', () => {
    const sizes = tf.tensor1d([1, 2]);
    const f = warmed((v) => v.tile([sizes.sum().arraySync() - sizes.dataSync()[0]]), x);
    assert.deepEqual([f(x).arraySync(), f.runs], [[1, 2, 1, 2], 0]);
  });

  it('it replays beside a string variable that shares its data', () => {
    const word = tf.variable(tf.scalar('word'));
    const f = warmed(cube, x);
    assert.deepEqual([f(x).arraySync(), f.runs], [[1, 8], 0]);
    word.dispose();
  });

  it('tf.profile lists the kernels, and tf.time counts a replay', async () => {
    const f = warmed(cube, x);
    const {kernelNames, newTensors} = await tf.profile(() => f(x));
    assert.deepEqual([kernelNames, newTensors], [['Square', 'Multiply'], 1]);
    assert.ok((await tf.time(() => f(x))).kernelMs > 0);
  });

  it('on another backend it only calls the function, and takes its tensors later', async (t) => {
    const warnings = watchWarnings(t);
    const v = tf.variable(tf.zeros([2]));
    const f = warmed((u) => (v.assign(v.add(u)), v.neg()), x);
    await tf.setBackend('cpu');
    const foreign = tf.tensor1d([10, 20]);
    assert.deepEqual(f(foreign).arraySync(), [-13, -26]);
    assert.match(jit.explain(f), /another backend/);
    await tf.setBackend('wasmgrad');
    assert.deepEqual([f(foreign).arraySync(), v.arraySync(), f.runs], [[-23, -46], [23, 46], 1]);
    assert.deepEqual(
      warnings().filter((text) => text.includes('jit')),
      [],
    );
  });

  it('it records again after the backend was removed', async () => {
    const f = warmed((u) => cube(u).add(1), x);
    const halfway = pure((u) => u.add(1));
    range(2).forEach(() => halfway(x));
    const deferred = jit(cube);
    range(3).forEach(() => deferred(x));
    const factory = tf.findBackendFactory('wasmgrad');
    tf.removeBackend('wasmgrad');
    tf.registerBackend('wasmgrad', factory);
    await tf.setBackend('wasmgrad');
    assert.equal(jit.explain(f), 'It has not run yet.');
    halfway.dispose();
    for (const n of range(6)) assert.deepEqual(f(tf.tensor1d([n, 2])).arraySync(), [n ** 3 + 1, 9]);
    assert.equal(f.runs, WARM_UP);
    range(2).forEach(() => assert.deepEqual(deferred(tf.tensor1d([2, 3])).arraySync(), [8, 27]));
    assert.match(jit.explain(deferred), /^return/m);
  });
});
