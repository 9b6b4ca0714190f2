// Our random numbers. The op table compares the kernels with tests/support/philox.mjs.
import assert from 'node:assert/strict';
import {createRequire} from 'node:module';
import {describe, it} from 'node:test';

import {range, total} from '../support/arrays.mjs';
import {wasmgrad} from '../support/backend.mjs';
import {philox, uniformAt} from '../support/philox.mjs';
import {pure, WARM_UP, withFlag} from '../support/replay.mjs';
import {withoutLeaks} from '../support/tensors.mjs';

const tf = createRequire(import.meta.url)('@tensorflow/tfjs');
const {jit, random} = wasmgrad;
const COUNT = 100_003;
const valuesOf = (x) => Array.from(x.dataSync());
const mean = (values) => total(values) / values.length;
const seeded = (seed, draw) => (random.seed(seed), draw());

/** The mean of independent terms with this deviation lies within five standard errors. */
function assertMean(terms, expected, deviation) {
  const bound = (5 * deviation) / Math.sqrt(terms.length);
  assert.ok(
    Math.abs(mean(terms) - expected) < bound,
    `${mean(terms)} is not ${expected} ± ${bound}`,
  );
}

const assertShare = (values, isCounted, p) =>
  assertMean(values.map(isCounted), p, Math.sqrt(p * (1 - p)));

// From the known answers that Salmon, Moraes, Dror and Shaw publish with Random123.
it("the reference gives Philox4x32-10's known answers", () => {
  const all = 0xffffffff;
  assert.deepEqual(philox([0, 0, 0, 0], [0, 0]), [0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8]);
  assert.deepEqual(
    philox([all, all, all, all], [all, all]),
    [0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd],
  );
  assert.deepEqual(
    philox([0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344], [0xa4093822, 0x299f31d0]),
    [0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1],
  );
});

// The suite also runs with several threads, which share a draw of this size.
it('a draw depends only on the seed, its number and the position', () => {
  for (const [seed, key] of [
    [5 * 2 ** 32 + 7, [7, 5]],
    [-1, [-1, -1]],
  ]) {
    random.seed(seed);
    for (const draw of range(2)) {
      const values = random.uniform([10 * COUNT]).dataSync();
      for (let at = values.length - 1; at >= 0; at -= 4999)
        assert.equal(values[at], uniformAt([...key, draw, 0], at));
    }
  }
});

describe('distributions', () => {
  it('uniform fills its range evenly', () => {
    const values = valuesOf(seeded(1, () => random.uniform([COUNT], -3, 7)));
    assert.ok(values.every((x) => x >= -3 && x < 7));
    for (const bin of range(10)) assertShare(values, (x) => Math.floor(x + 3) === bin, 0.1);
  });

  it('uniform stays below max in the narrowest and the widest range', () => {
    assert.deepEqual([...new Set(random.uniform([999], 1, 1 + 2 ** -23).dataSync())], [1]);
    assert.ok(random.uniform([999], -3e38, 3e38).dataSync().every(Number.isFinite));
  });

  it('normal has the moments and the tails of a Gaussian, and independent neighbours', () => {
    const z = valuesOf(seeded(2, () => random.normal([COUNT], 5, 2))).map((x) => (x - 5) / 2);
    // The variance of z to the power k is (2k - 1)!!, less the square of its mean.
    for (const [k, moment, variance] of [
      [1, 0, 1],
      [2, 1, 2],
      [3, 0, 15],
      [4, 3, 96],
    ]) {
      assertMean(
        z.map((x) => x ** k),
        moment,
        Math.sqrt(variance),
      );
    }
    for (const [limit, p] of [
      [1, 0.3173],
      [2, 0.0455],
      [3, 0.0027],
    ])
      assertShare(z, (x) => Math.abs(x) > limit, p);
    assertMean(
      z.slice(1).map((x, i) => x * z[i]),
      0,
      1,
    );
  });

  it('dropout drops its share, scales the rest, and has that mask as its gradient', () => {
    const {value, grad} = seeded(3, () =>
      tf.valueAndGrad((x) => random.dropout(x, 0.75))(tf.ones([COUNT])),
    );
    assert.deepEqual(new Set(valuesOf(value)), new Set([0, 4]));
    assertShare(valuesOf(value), (x) => x === 0, 0.75);
    assert.deepEqual(grad.dataSync(), value.dataSync());
  });
});

describe('under jit', () => {
  const ones = tf.ones([20_000]);

  it('a seed gives the same numbers as without it, between other draws too', () => {
    let runs = 0;
    const draw = () =>
      tf.stack([
        random.uniform([5]),
        random.uniform([5]),
        random.normal([5]),
        random.dropout(tf.ones([5]), 0.5),
      ]);
    const f = pure(() => (runs++, random.normal([2]), draw()));
    const sequence = (g) =>
      [7, 8].flatMap((seed) =>
        seeded(seed, () => range(6).flatMap(() => [g(), random.uniform([1])].map(valuesOf))),
      );
    const replayed = sequence(f);
    assert.deepEqual(
      replayed,
      sequence(() => (random.normal([2]), draw())),
    );
    assert.deepEqual([new Set(replayed.map(String)).size, runs], [24, WARM_UP]);
  });

  const inTraining = (layer) => (x) => layer.apply(x, {training: true});
  // Of two values, the more frequent one lies nearer to the mean.
  const keptBy = (y) => y.sub(y.mean()).square().less(tf.moments(y).variance).toFloat();
  // On ones, each gives the mean 1 and the variance 0.25.
  const NOISES = {
    'tf.dropout': (x) => tf.dropout(x, 0.2),
    dropout: inTraining(tf.layers.dropout({rate: 0.2})),
    gaussianNoise: inTraining(tf.layers.gaussianNoise({stddev: 0.5})),
    gaussianDropout: inTraining(tf.layers.gaussianDropout({rate: 0.2})),
    alphaDropout: (x) => keptBy(inTraining(tf.layers.alphaDropout({rate: 0.2}))(x)).div(0.8),
  };
  for (const [name, noise] of Object.entries(NOISES)) {
    it(`${name} replays, with new numbers of the right distribution`, () => {
      let runs = 0;
      const f = pure((x) => (runs++, noise(x)));
      const draws = () => seeded(5, () => range(WARM_UP + 2).map(() => f(ones).dataSync()));
      const results = draws();
      assert.equal(runs, WARM_UP);
      assert.notDeepEqual(results.at(-1), results.at(-2));
      const values = Array.from(results.at(-1));
      assertMean(values, 1, 0.5);
      assertMean(
        values.map((v) => (v - 1) ** 2),
        0.25,
        0.4,
      );
      const eager = withFlag('WASMGRAD_JIT', false, draws).at(-1);
      assert.ok(values.every((v, i) => Math.abs(v - eager[i]) < 1e-5));
    });
  }

  it('a checkpoint draws the same masks when it runs again', () => {
    const noisy = wasmgrad.checkpoint((x) => random.dropout(tf.dropout(x, 0.5), 0.5));
    const f = pure(tf.valueAndGrad(noisy));
    const results = range(WARM_UP + 2).map(() => f(ones));
    for (const {value, grad} of results) assert.deepEqual(grad.dataSync(), value.dataSync());
    assert.notDeepEqual(results.at(-1).value.dataSync(), results.at(-2).value.dataSync());
    assert.match(jit.explain(f), /^return/m);
  });

  it('tf.dropout keeps its noise shape, and its own seed', () => {
    const x = tf.ones([2, 64]);
    const f = pure(() => [tf.dropout(x, 0.5, [1, 64]), tf.dropout(x, 0.5, undefined, 9)]);
    const [shared, fixed] = range(WARM_UP + 1)
      .map(() => f())
      .at(-1)
      .map((y) => y.arraySync());
    assert.deepEqual(shared[0], shared[1]);
    assert.deepEqual(fixed, tf.dropout(x, 0.5, undefined, 9).arraySync());
  });
});

it('bad arguments get an error, leak nothing, and use no draw', () => {
  const x = tf.ones([2]);
  const first = valuesOf(seeded(6, () => random.uniform([2])));
  random.seed(6);
  for (const [name, ...args] of [
    ['seed', 0.5],
    ['seed', '1'],
    ['seed'],
    ['uniform', 3],
    ['uniform', [-1]],
    ['uniform', [1.5]],
    ['uniform', [1], 1, 0],
    ['uniform', [1], 0, 1e39],
    ['normal', [1], NaN],
    ['normal', [1], 0, -1],
    ['normal', [1], x],
    ['dropout', x, 1],
    ['dropout', x, -0.1],
    ['dropout', x],
    ['dropout', [1], 0.5],
    ['dropout', x.toInt(), 0.5],
  ]) {
    withoutLeaks(() =>
      assert.throws(() => random[name](...args), new RegExp(`^Error: random.${name}: `)),
    );
  }
  withoutLeaks(() =>
    assert.throws(() => random.normal([2 ** 20, 2 ** 20]), /^Error: PhiloxNormal: /),
  );
  assert.deepEqual(valuesOf(random.uniform([2])), first);
});

it('on another backend a seed repeats too', async (t) => {
  t.mock.method(console, 'warn', () => {});
  await tf.setBackend('cpu');
  const draws = () =>
    [
      random.uniform([999], 2, 4),
      random.uniform([999], 2, 4),
      random.normal([999], 3, 1),
      random.dropout(tf.fill([999], 3), 0.1),
    ].map(valuesOf);
  const values = seeded(8, draws);
  assert.deepEqual(seeded(8, draws), values);
  assert.notDeepEqual(values[0], values[1]);
  for (const draw of values) assertMean(draw, 3, 1);
  await tf.setBackend('wasmgrad');
});
