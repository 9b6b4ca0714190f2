// The error bounds of docs/accuracy.md, against double precision over the whole range of float32.
// POINTS=N takes more points, and prints the largest errors.
import assert from 'node:assert/strict';
import {describe, it} from 'node:test';

import {range} from '../support/arrays.mjs';
import {tf} from '../support/backend.mjs';
import {SMOOTH} from '../support/functions.mjs';
import {Random} from '../support/random.mjs';

const POINTS = Number(process.env.POINTS ?? 20_000);

// In ulps: the value, and the gradient.
const BOUNDS = {
  Acos: [1.5, 2.5],
  Acosh: [3, 3],
  Asin: [2.5, 2.5],
  Asinh: [3, 2.5],
  Atan: [3, 1],
  Atanh: [3.5, 3],
  Cos: [2, 2],
  Cosh: [2, 2],
  Elu: [1.5, 1],
  Erf: [3, 2],
  Exp: [1.5, 1.5],
  Expm1: [2, 1.5],
  Log: [1.5, 0.5],
  Log1p: [2, 2],
  Reciprocal: [0.5, 2.5],
  Rsqrt: [1.5, 6],
  Selu: [2.5, 2.5],
  Sigmoid: [3, 1],
  Sin: [2, 2],
  Sinh: [2, 2],
  Softplus: [3, 3],
  Sqrt: [0.5, 1.5],
  Tan: [4, 7],
  Tanh: [3, 3],
};

// These slopes lose relative precision as they vanish, so their error is in ulps of 1.
const ABSOLUTE_SLOPES = ['Elu', 'Erf', 'Sigmoid', 'Tanh'];

const FLOAT_MAX = 2 ** 128 - 2 ** 104;
const fromBits = (bits) => Array.from(new Float32Array(Uint32Array.from(bits).buffer));
const bitsOf = (x) => new Uint32Array(Float32Array.of(x).buffer)[0];

/** Where a function has a pole, a zero or a limit, or changes its method. */
const LANDMARKS = [
  ...[0, 2 ** -126, 2 ** -30, 2 ** -24, 0.5, Math.SQRT1_2, 1, Math.SQRT2, 4, 18, 2 ** 27, 2 ** 30],
  ...[2 ** 64, FLOAT_MAX, Math.log(FLOAT_MAX), Math.log(2 * FLOAT_MAX), 150 * Math.LN2],
  ...range(8).map((i) => ((i + 1) * Math.PI) / 4),
];

/** The landmarks' neighbours, a walk through all bit patterns, and a dense cover of [-12, 12]. */
function points(seed) {
  const random = new Random(seed);
  const near = fromBits(LANDMARKS.flatMap((x) => range(9).map((i) => bitsOf(x) + i - 4)));
  return [
    ...near.flatMap((x) => [x, -x]),
    ...fromBits(range(POINTS).map((i) => ((i + random.real()) * 2 ** 32) / POINTS)),
    ...range(POINTS).map(() => Math.fround(12 * random.real(-1, 1) * random.real())),
  ];
}

/** In units of the spacing of float32 at `scale`. An infinity counts as the step after FLOAT_MAX. */
function ulps(got, want, scale = want) {
  if (Number.isNaN(got) || Number.isNaN(want)) return Object.is(got, want) ? 0 : Infinity;
  const limited = (x) => Math.min(Math.max(x, -(2 ** 128)), 2 ** 128);
  const exponent = Math.min(Math.max(Math.floor(Math.log2(Math.abs(scale))), -126), 127);
  return Math.abs(limited(got) - limited(want)) / 2 ** (exponent - 23);
}

const evaluate = (f, ...inputs) =>
  Array.from(tf.tidy(() => f(...inputs.map((x) => tf.tensor(Float32Array.from(x)))).dataSync()));

function assertWithin(label, bound, f, reference, inputs, scale) {
  let worst = {error: 0};
  evaluate(f, ...inputs).forEach((got, i) => {
    const at = inputs.map((input) => input[i]);
    const want = reference(...at);
    const error = ulps(got, want, scale);
    if (error > worst.error) worst = {error, at, got, want};
  });
  const report = `${label}(${worst.at}) is ${worst.got}, want ${worst.want}: ${worst.error} ulps`;
  if (process.env.POINTS) console.log(report);
  assert.ok(worst.error <= bound, report);
}

describe('accuracy', () => {
  const xs = points('x');

  for (const [name, {value, slope}] of Object.entries(SMOOTH)) {
    const f = (x) => tf.engine().runKernel(name, {x});
    const [valueBound, slopeBound] = BOUNDS[name];

    it(`${name} is within ${valueBound} ulps`, () =>
      assertWithin(name, valueBound, f, value, [xs]));

    it(`${name}'s gradient is within ${slopeBound} ulps`, () => {
      const scale = ABSOLUTE_SLOPES.includes(name) ? 1 : undefined;
      assertWithin(`${name}'`, slopeBound, tf.grad(f), slope, [xs], scale);
    });

    it(`${name} of an element does not depend on its neighbours`, () => {
      const some = xs.filter((_, i) => i % Math.ceil(xs.length / 4000) === 0);
      const order = new Random(name).shuffle(range(some.length));
      const shuffled = (values) => order.map((i) => values[i]);
      assert.deepEqual(evaluate(f, shuffled(some)), shuffled(evaluate(f, some)));
    });
  }

  it('odd functions keep the sign of zero', () => {
    for (const name of [
      'asin',
      'asinh',
      'atan',
      'atanh',
      'erf',
      'expm1',
      'log1p',
      'sin',
      'sinh',
      'tan',
      'tanh',
    ]) {
      assert.deepEqual(evaluate(tf[name], [0, -0]), [0, -0], name);
    }
  });

  it('saturating functions reach their limits exactly', () => {
    const far = [-Infinity, -200, 200, Infinity];
    assert.deepEqual(evaluate(tf.tanh, far), [-1, -1, 1, 1]);
    assert.deepEqual(evaluate(tf.erf, far), [-1, -1, 1, 1]);
    assert.deepEqual(evaluate(tf.sigmoid, far), [0, 0, 1, 1]);
    assert.deepEqual(evaluate(tf.exp, [...far, 0]), [0, 0, Infinity, Infinity, 1]);
  });

  const others = new Random('pairs').shuffle(points('y'));

  it('Atan2 is within 3 ulps', () => assertWithin('Atan2', 3, tf.atan2, Math.atan2, [xs, others]));

  it('Mod is correctly rounded', () => {
    const mod = (a, b) => (a % b !== 0 && a % b < 0 !== b < 0 ? (a % b) + b : a % b);
    assertWithin('Mod', 0.501, tf.mod, mod, [xs, others]);
  });

  const pow = (a, b) => (a === 1 || (a === -1 && Math.abs(b) === Infinity) ? 1 : a ** b);

  it('Pow is within 0.52 ulps', () => {
    assertWithin('Pow', 0.52, tf.pow, pow, [xs, others]);
    // Most of those results overflow or vanish. These cover the range between.
    const random = new Random('exponents');
    const exponents = xs.map((x) => Math.fround(random.real(-150, 128) / Math.log2(Math.abs(x))));
    assertWithin('Pow', 0.52, tf.pow, pow, [xs.map(Math.abs), exponents]);
    assertWithin('Pow', 0.52, tf.pow, pow, [xs, exponents.map(Math.round)]);
  });

  it('Pow with one exponent is within 1.5 ulps', () => {
    for (const b of [-16, -2, -1, -0.5, 0.5, 2, 3, 5, 16]) {
      assertWithin(
        `Pow ${b}`,
        1.5,
        (a) => tf.pow(a, b),
        (a) => pow(a, b),
        [xs],
      );
    }
  });

  it('Pow is exact when float32 holds the result', () => {
    const exponents = range(11);
    assert.deepEqual(
      evaluate((b) => tf.pow(10, b), exponents),
      exponents.map((b) => Number(`1e${b}`)),
    );
  });
});
