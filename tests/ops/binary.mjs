import {array, floats, ones, range, strings, total, zip} from '../support/arrays.mjs';
import {
  commonDtype,
  elementwise,
  FUSED,
  INT_MAX,
  INT_MIN,
  KEEPS_DTYPE,
  REALS,
  vectors,
} from '../support/elementwise.mjs';

const ANY = [-2, 2];
const POSITIVE = [0.4, 3];
const AB = {a: ANY, b: ANY};
const QUOTIENT = {a: [-9, 9], b: POSITIVE};
const POWER = {a: POSITIVE, b: ANY};

/** f serves for both numbers and BigInts. */
const ring = (name, f, options) => elementwise(name, AB, f, {...KEEPS_DTYPE, exact: f, ...options});

const gradient = (name, domains, slope, options = {noGradient: FUSED}) =>
  elementwise(name, {dy: ANY, ...domains}, (dy, ...inputs) => dy * slope(...inputs), {
    edges: false,
    ...options,
  });

const floorDiv = (a, b) => Math.floor(a / b);

function mod(a, b) {
  const rest = a % b;
  return Number(rest) !== 0 && rest < 0 !== b < 0 ? rest + b : rest;
}

/** IEEE 754's pow, which unlike JavaScript's gives 1 for 1^NaN and (+-1)^infinity. */
const pow = (a, b) => (a === 1 || (a === -1 && Math.abs(b) === Infinity) ? 1 : a ** b);

/** Modulo 2^32. A negative power is truncated, and that of zero is 0. */
function intPow(a, b) {
  if (b < 0n) return a * a === 1n ? intPow(a, -b) : 0n;
  return b === 0n ? 1n : BigInt.asIntN(32, intPow(a, b / 2n) ** 2n * (b % 2n === 1n ? a : 1n));
}

const BASES = floats([-Infinity, -1.25, -1, -0, 0, 0.75, 1, 1.25, Infinity, NaN]);
const CONSTANT_EXPONENTS = [-17, -16, -3, -2, -1, -0.5, 0, 0.5, 1, 1.5, 2, 3, 4, 7, 16, 17, NaN];

function comparison(name, f) {
  const words = ['', 'B', 'a', 'ab', 'b', 'né'];
  return elementwise(name, AB, f, {
    dtypes: REALS,
    output: 'bool',
    cases: [{inputs: {a: strings(words, [words.length, 1]), b: strings(words.slice(1))}}],
  });
}

const logical = (name, f) => elementwise(name, AB, f, {dtypes: ['bool'], output: 'bool'});

// Rows on both sides of each length at which the loop changes its method, in every layout.
const LAYOUTS = [1, 2, 3, 4, 5, 8, 15, 16, 17, 32, 48, 95, 96, 97, 512, 1030].flatMap((columns) => {
  const rows = Math.ceil((columns > 95 ? 8200 : 2200) / columns);
  const ramp = (...shape) => ones(...shape).map((_, i) => i * shape.length, 'int32');
  return [
    ...[[columns], [rows, 1], [2, 1, columns], [2, 1, 1]].map((b) => [[2, rows, columns], b]),
    [
      [2, 1, columns],
      [rows, 1],
    ],
    [
      [rows, 3, columns],
      [rows, 1, columns],
    ],
    [
      [rows, 1, 1],
      [3, columns],
    ],
  ].map(([a, b]) => ({inputs: {a: ramp(...a), b: ramp(...b)}}));
});

export const rows = [
  ring('Add', (a, b) => a + b, {takesComplex: true}),
  ring('Sub', (a, b) => a - b, {takesComplex: true, cases: LAYOUTS}),
  ring('Multiply', (a, b) => a * b, {takesComplex: true}),
  elementwise('MultiplyOrZero', AB, (a, b) => (a === 0 || b === 0 ? 0 : a * b)),
  ring('SquaredDifference', (a, b) => (a - b) * (a - b)),
  gradient('SquaredDifferenceGrad', AB, (a, b) => 2 * (a - b)),

  elementwise('RealDiv', QUOTIENT, (a, b) => a / b, {
    cases: [{inputs: {a: array([2], [7, -1], 'int32'), b: array([], [2], 'int32')}}],
  }),
  gradient('RealDivGradA', {b: POSITIVE}, (b) => 1 / b),
  gradient('RealDivGradB', QUOTIENT, (a, b) => -a / (b * b)),
  elementwise('FloorDiv', QUOTIENT, floorDiv, {
    // The float32 nearest to 0.1 is a little above it.
    cases: [vectors({a: [1, -1], b: [0.1, 0.1]}, [9, -10])],
    output: 'common',
  }),
  elementwise('FloorDiv', QUOTIENT, floorDiv, {
    title: 'int32',
    dtypes: ['int32', 'int32', 'bool'],
    output: 'common',
    exact: (a, b) => (b === 0n ? 0n : (a - mod(a, b)) / b),
    cases: [vectors({a: [INT_MIN, 5, INT_MAX], b: [-1, 0, 1]}, [INT_MIN, 0, INT_MAX], 'int32')],
  }),
  elementwise('Mod', QUOTIENT, mod, {
    cases: [vectors({a: [2 ** 100, -(2 ** 100), 4, 2 ** 27], b: [3, 3, -2, 3]}, [1, 2, 0, 2])],
    output: 'common',
  }),
  elementwise('Mod', QUOTIENT, mod, {
    title: 'int32',
    dtypes: ['int32', 'int32', 'bool'],
    output: 'common',
    exact: (a, b) => (b === 0n ? 0n : mod(a, b)),
  }),
  gradient('ModGradB', QUOTIENT, (a, b) => -floorDiv(a, b), {}),

  elementwise('Pow', POWER, pow, {
    cases: CONSTANT_EXPONENTS.map((b) => ({inputs: {a: BASES, b: floats([b], [])}})),
  }),
  elementwise('Pow', POWER, pow, {
    title: 'int32',
    dtypes: ['int32', 'int32', 'bool'],
    output: 'common',
    exact: intPow,
  }),
  gradient('PowGradA', POWER, (a, b) => b * a ** (b - 1), {
    noGradient: FUSED,
    cases: [vectors({dy: [1, 1, 1, 1], a: [0, 0, 0, -2], b: [0, 1, 2, 3]}, [0, 1, 0, 12])],
  }),
  gradient('PowGradB', {a: POSITIVE, y: ANY}, (a, y) => y * Math.log(a), {
    noGradient: FUSED,
    cases: [vectors({dy: [1, 1, 1], a: [0, -2, NaN], y: [Infinity, NaN, NaN]}, [0, 0, NaN])],
  }),

  elementwise('Atan2', {a: POSITIVE, b: ANY}, Math.atan2),
  gradient('Atan2GradA', {a: POSITIVE, b: ANY}, (a, b) => b / (a * a + b * b)),
  gradient('Atan2GradB', {a: POSITIVE, b: ANY}, (a, b) => -a / (a * a + b * b)),

  elementwise('Maximum', AB, (a, b) => Math.max(a, b), KEEPS_DTYPE),
  elementwise('Minimum', AB, (a, b) => Math.min(a, b), KEEPS_DTYPE),
  gradient('MaximumGradA', AB, (a, b) => a >= b, {
    cases: [vectors({dy: [3], a: [1], b: [1]}, [3])],
  }),
  gradient('MaximumGradB', AB, (a, b) => a < b, {cases: [vectors({dy: [3], a: [1], b: [1]}, [0])]}),

  elementwise('Prelu', {x: ANY, alpha: ANY}, (x, alpha) => (x < 0 ? alpha * x : x)),
  gradient('PreluGradX', {x: ANY, alpha: ANY}, (x, alpha) => (x > 0 ? 1 : alpha)),
  gradient('PreluGradAlpha', {x: ANY}, (x) => Math.min(x, 0)),

  comparison('Equal', (a, b) => a === b),
  comparison('NotEqual', (a, b) => a !== b),
  comparison('Less', (a, b) => a < b),
  comparison('LessEqual', (a, b) => a <= b),
  comparison('Greater', (a, b) => a > b),
  comparison('GreaterEqual', (a, b) => a >= b),

  logical('LogicalAnd', (a, b) => a && b),
  logical('LogicalOr', (a, b) => a || b),
  logical('LogicalXor', (a, b) => a !== b),
  elementwise('BitwiseAnd', AB, (a, b) => a & b, {dtypes: ['int32'], output: 'int32'}),

  {
    kernel: 'AddN',
    sample(random) {
      const [shape, dtype] = [random.shape(), random.pick(['float32', 'float32', 'int32'])];
      return {inputs: range(random.int(1, 6)).map(() => random.array(shape, dtype))};
    },
    reference: (terms) => zip(terms, (...values) => total(values), terms[0].dtype),
    bad: [
      {inputs: [], error: /at least one/},
      {inputs: [ones(2), ones(1)], error: /shape/},
      {inputs: [ones(1), array([1], [1], 'int32')], error: /one dtype/},
    ],
  },

  {
    kernel: 'Select',
    sample(random) {
      const shape = random.shape();
      const t = random.array(random.broadcastable(shape));
      const e = random.array(random.broadcastable(shape), t.dtype);
      return {inputs: {condition: random.array(random.broadcastable(shape), 'bool'), t, e}};
    },
    reference({condition, t, e}) {
      const {shape} = zip([t, e], () => 0);
      const choosesRows = condition.rank === 1 && shape.length > 1 && condition.size === shape[0];
      const mask = choosesRows ? condition.reshape(shape.map((n, i) => (i ? 1 : n))) : condition;
      return zip([mask, t, e], (chosen, yes, no) => (chosen ? yes : no), commonDtype(t, e));
    },
    cases: [
      {
        inputs: {
          condition: array([2], [1, 0], 'bool'),
          t: floats([1, 2, NaN, NaN], [2, 2]),
          e: array([2, 2], [5, 6, 7, 8], 'int32'),
        },
        expected: floats([1, 2, 7, 8], [2, 2]),
      },
    ],
    bad: [
      {inputs: {condition: ones(1), t: ones(1), e: ones(1)}, error: /condition must be bool/},
      {inputs: {condition: array([2], [1, 0], 'bool'), t: ones(3), e: ones(3)}, error: /broadcast/},
      {inputs: {condition: array([], [1], 'bool'), t: strings(['a']), e: ones(1)}, error: /string/},
    ],
  },
];
