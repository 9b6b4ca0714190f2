// What `pure` does not replay. Such a function is deferred, with one warning that gives the reason.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import {createRequire} from 'node:module';
import {describe, it} from 'node:test';

import {transformSync} from 'esbuild';

import {range} from '../support/arrays.mjs';
import {tf, wasmgrad} from '../support/backend.mjs';
import {assertAsEager, pure, sample, WARM_UP, watchWarnings, withFlag} from '../support/replay.mjs';
import {withinBytes} from '../support/tensors.mjs';

const {layers} = createRequire(import.meta.url)('@tensorflow/tfjs');
const {jit, random} = wasmgrad;
const source = fs.readFileSync(new URL('../../js/jit/reasons.ts', import.meta.url), 'utf8');
const {code} = transformSync(source, {loader: 'ts'});
const {REASONS} = await import(`data:text/javascript,${encodeURIComponent(code)}`);

const tested = new Set();

/** Declares a test whose `check` must cause exactly one warning, which has this reason. */
function refusal(key, title, check, detail) {
  tested.add(key);
  it(`${key}: ${title}`, async (t) => {
    const warnings = watchWarnings(t);
    const f = await check();
    const reason = detail ? REASONS[key](detail) : REASONS[key];
    assert.equal(warnings().length, 1, warnings().join('\n'));
    for (const text of [warnings()[0], jit.explain(f)]) assert.ok(text.includes(reason), text);
    f.dispose();
  });
}

/** `make` returns a new function. `use` makes its call number i, and all results must be right. */
const asEager =
  (make, use = (f, x) => f(x)) =>
  async () => {
    let f;
    await assertAsEager(Infinity, (compile) => {
      f = compile(make());
      return range(12).map((i) => use(f, sample([3], i), i));
    });
    return f;
  };

/** Gives a new function a count of its runs as its second argument. */
const counting = (f) => () => {
  let count = 0;
  return (x) => f(x, count++);
};

describe('a function that needs values', () => {
  refusal(
    'read',
    'a result',
    asEager(() => (x) => (x.sum().arraySync() > 0 ? x.square() : x.neg())),
  );
  refusal(
    'read',
    'an argument, whose first values agree',
    asEager(
      () => (x) => tf.scalar(x.dataSync()[0]),
      (f, x, i) => f(i < 5 ? tf.ones([3]) : x),
    ),
  );
  refusal(
    'values',
    'unique',
    asEager(() => (x) => tf.unique(x.sign()).values),
    'Unique',
  );
  refusal(
    'strings',
    'a result',
    asEager(() => (x) => [x.neg(), tf.tile(['a'], [2])]),
  );
  refusal(
    'strings',
    'an argument',
    asEager(
      () => (words) => tf.string.stringToHashBucketFast(words, 1000),
      (f, _, i) => f(tf.tensor([`${i}`])),
    ),
  );
  refusal('strings', 'a variable', () => {
    const word = tf.variable(tf.tensor(['a']));
    const use = (f, _, i) => (word.assign(tf.tensor([i < 6 ? 'a' : `${i}`])), f());
    return asEager(() => () => tf.string.stringToHashBucketFast(word, 1000), use)();
  });
});

describe('a function that draws', () => {
  for (const draw of [
    () => tf.randomNormal([3]),
    () => tf.scalar(Math.random()),
    () => tf.multinomial([0, 0], 64),
  ]) {
    refusal('random', `${draw}`, () => {
      const f = pure(draw);
      assert.equal(new Set(range(8).map(() => `${f().dataSync()}`)).size, 8);
      return f;
    });
  }
  refusal(
    'seed',
    'random.seed',
    asEager(() => (x) => (random.seed(1), x.add(random.normal([3])))),
  );
});

describe('a function with other inputs than tensors', () => {
  const image = {width: 1, height: 1, data: new Uint8Array(4)};
  refusal(
    'pixels',
    'a still image that starts to move',
    asEager(
      () => () => tf.browser.fromPixels(image).toFloat(),
      (f, _, i) => (image.data.fill(i < 6 ? 0 : i), f()),
    ),
  );
  refusal(
    'data',
    'a frame',
    asEager(
      () => (frame) => tf.tensor(frame).sum(),
      (f, _, i) => f(new Uint8Array(1025).fill(i)),
    ),
  );
  refusal(
    'mask',
    'the result of a masking layer',
    asEager(
      () => (x) => x.mul(x.kerasMask.toFloat().expandDims(-1).neg().add(2)).add(x.kerasMask.sum()),
      (f, x) => f(layers.masking().apply(x.relu().reshape([1, 3, 1]))),
    ),
  );
  refusal(
    'mask',
    'a result that is returned with its mask',
    asEager(
      () => (x) => {
        const y = layers.masking().apply(x.relu().reshape([1, 3, 1]));
        return [y, y.kerasMask];
      },
      (f, x) => f(x)[0].kerasMask,
    ),
  );
  refusal('arguments', 'a number that never repeats', () => {
    const f = pure((n) => tf.scalar(n));
    for (const n of range(300)) assert.equal(f(n).arraySync(), n);
    assert.ok(jit.explain(f).match(/too few times/g).length <= 101, 'it remembers them all');
    return f;
  });
  refusal(
    'gradient',
    'tf.grad of it',
    asEager(
      () => (x) => x.exp().mul(x),
      (f, x) => [f(x), tf.grad(f)(x)],
    ),
  );
});

describe('a function with effects', () => {
  const kept = [];
  refusal(
    'kept',
    'tf.keep',
    asEager(
      () => (x) => (kept.push(tf.keep(x.neg())), x.abs()),
      (f, x) => [f(x), kept.pop()],
    ),
  );
  refusal(
    'kept',
    'a new variable',
    asEager(
      () => (x) => (kept.push(tf.variable(x)), x.abs()),
      (f, x) => [f(x), kept.pop()],
    ),
  );
  refusal(
    'kept',
    'an argument that it keeps',
    asEager(
      () => tf.keep,
      (f, x) => (tf.tidy(() => void kept.push(f(x.neg()))), kept.pop()),
    ),
  );
  let variable;
  refusal(
    'kept',
    'a variable that it disposes',
    asEager(
      () => (x) => [x.add(variable), variable.dispose()][0],
      (f, x) => ((variable = tf.variable(x.neg().exp())), f(x)),
    ),
  );
  const state = {};
  refusal(
    'mutation',
    'a member of an argument',
    asEager(
      () => {
        state.sum = tf.zeros([3]);
        return (given, x) => void (given.sum = tf.keep(given.sum.add(x)));
      },
      (f, x) => (f(state, x), state.sum),
    ),
  );
  refusal(
    'learningRate',
    'a schedule',
    asEager(() => {
      const [adam, v] = [tf.train.adam(), tf.variable(tf.ones([3]))];
      return (x) => ((adam.learningRate *= 2), adam.minimize(() => v.mul(x).sum(), true, [v]));
    }),
  );
  refusal(
    'iterations',
    'a rate that drops later',
    asEager(() => {
      const [sgd, v] = [tf.train.sgd(0.1), tf.variable(tf.ones([3]))];
      return (x) =>
        sgd.minimize(
          () =>
            v
              .mul(x)
              .mul(sgd.iterations < 8 ? 1 : 2)
              .sum(),
          true,
          [v],
        );
    }),
  );
});

describe('a function whose runs differ is told how', () => {
  const [variables, tensors] = [tf.variable, tf.keep].map((make) =>
    range(2).map((i) => make(sample([3], i))),
  );
  const DIFFERENCES = {
    'a number was 5, and then 6': (x, n) => x.add(n),
    'kernel 1 was Neg, and then Abs': (x, n) => (n % 2 ? x.neg() : x.abs()),
    'kernel 1, LeakyRelu, got other shapes or attributes': (x, n) => x.leakyRelu(n / 16),
    'kernel 3, Sub, got other inputs'(x, n) {
      const [a, b] = [x.neg(), x.abs()];
      return n % 2 ? a.sub(b) : b.sub(a);
    },
    'it used other variables, or another optimizer': (x, n) => x.add(variables[n % 2]),
    'a tensor that is no argument had other values': (x, n) => x.add([n, 0, 0]),
    'it returned something else': (x, n) => [x.neg(), n],
  };
  for (const [difference, f] of Object.entries(DIFFERENCES)) {
    refusal('unsteady', difference, asEager(counting(f)), difference);
  }
  refusal(
    'unsteady',
    'two captured tensors in turn',
    asEager(counting((x, n) => x.add(tensors[n % 2]))),
    'a tensor that is no argument had other values',
  );

  let table;
  refusal(
    'unsteady',
    'it disposes what it captures',
    asEager(
      () => (x) => [x.add(table), table.dispose()][0],
      (f, x) => ((table = tf.ones([3])), f(x)),
    ),
    'it disposed a tensor that is no argument',
  );
  refusal(
    'unsteady',
    'what it captures is replaced as soon as it replays',
    asEager(
      () => (x) => x.add(table),
      (f, x) => {
        table = x.neg();
        return [range(WARM_UP).map(() => f(x.abs())), table.dispose()][0];
      },
    ),
    'a field or a tensor that it reads was replaced',
  );
});

describe('a function that has no program', () => {
  refusal('large', 'a constant of more than 256 MiB', () => {
    const large = tf.fill([2 ** 26 + 1], 1);
    const f = pure(() => large.add(1));
    range(WARM_UP + 1).forEach(() => tf.tidy(() => assert.equal(f().min().arraySync(), 2)));
    large.dispose();
    return f;
  });

  tested.add('compile');
  it('compile: an unknown pass', (t) => {
    const warnings = watchWarnings(t);
    const f = pure((x) => x.neg());
    withFlag('WASMGRAD_JIT_SKIP', 'chians', () => {
      for (const n of range(6)) assert.equal(f(tf.scalar(n + 1)).arraySync(), -n - 1);
    });
    assert.match(warnings().join('\n'), /^.*could not be compiled: .*no pass named 'chians'.*$/);
  });

  it('for lack of memory gets one when there is room again', (t) => {
    const warnings = watchWarnings(t);
    const [large, x] = [tf.ones([2 ** 18]), tf.scalar(1)];
    const f = pure((v) => large.neg().add(v).sum());
    range(2).forEach(() => f(x));
    assert.throws(() => withinBytes(2 ** 18, () => f(x)), /out of memory/);
    range(WARM_UP).forEach(() => assert.equal(f(x).arraySync(), 0));
    assert.match(jit.explain(f), /^return/m);
    assert.deepEqual(warnings(), []);
  });
});

it('every reason has a test', () => {
  assert.deepEqual([...tested].sort(), Object.keys(REASONS).sort());
});
