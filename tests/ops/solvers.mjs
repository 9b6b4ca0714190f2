import {array, build, filled, floats, ones, range} from '../support/arrays.mjs';
import {
  eliminate,
  identity,
  mapMatrices,
  randomBatch,
  times,
  transposed,
  wellConditioned,
} from '../support/matrices.mjs';
import {Random} from '../support/random.mjs';

function system(random, rows, columns) {
  const batch = randomBatch(random);
  return {
    a: wellConditioned(random, [...random.broadcastable(batch), rows, columns]),
    b: random.floats([...random.broadcastable(batch), rows, random.pick([1, 3, 6])]),
  };
}

function squareSystem(random) {
  const size = random.pick([1, 1, 2, 3, 5, 6]);
  return system(random, size, size);
}

const solver =
  (isRead) =>
  ({a, b}, {lower, transpose}) =>
    mapMatrices([a, b], b.shape.slice(-2), (whole, right) => {
      const read = whole.map((row, i) => row.map((x, j) => (isRead(i, j, lower) ? x : 0)));
      return eliminate(transpose ? transposed(read) : read, right).solution;
    });

/** From the normal equations, so the rank must be full. */
function pseudoInverse(a) {
  if (a.length < a[0].length) return transposed(pseudoInverse(transposed(a)));
  return times(eliminate(times(transposed(a), a), identity(a[0].length)).solution, transposed(a));
}

const determinants = (a) => mapMatrices([a], [], (matrix) => eliminate(matrix).determinant);

function squares(random) {
  const size = random.int(1, 4);
  return {inputs: {a: wellConditioned(random, [...randomBatch(random), size, size])}};
}

/** Large enough for Eigen's blocked methods, and for temporaries that do not fit the stack. */
const large = (rows, columns) => system(new Random('large'), rows, columns);

const SINGULAR = floats(range(9), [3, 3]);
const NOT_SQUARE = [
  {inputs: {a: ones(2), b: ones(2, 1)}, error: /a must have rank 2 or more/},
  {inputs: {a: ones(2, 3), b: ones(2, 1)}, error: /a must be square/},
];
const WRONG_B = [
  {inputs: {a: ones(2, 2), b: ones(2)}, error: /b must have rank 2 or more/},
  {inputs: {a: ones(2, 2), b: ones(3, 1)}, error: /b must have 2 rows/},
  {inputs: {a: ones(2, 1, 1), b: ones(3, 1, 1)}, error: /broadcast/},
];
const SYSTEM_CASES = [
  {inputs: large(67, 67)},
  {inputs: {a: ones(2, 2), b: ones(2, 0)}, expected: ones(2, 0)},
  {inputs: {a: ones(0, 0), b: ones(3, 0, 2)}, expected: ones(3, 0, 2)},
  {
    inputs: {a: floats([NaN, 2], [2, 1, 1]), b: ones(1, 1)},
    expected: floats([NaN, 0.5], [2, 1, 1]),
  },
];

export const rows = [
  {
    kernel: 'Solve',
    sample: (random) => ({inputs: squareSystem(random), attrs: {transpose: random.chance()}}),
    reference: solver(() => true),
    cases: SYSTEM_CASES,
    bad: [
      ...NOT_SQUARE,
      ...WRONG_B,
      {inputs: {a: SINGULAR, b: ones(3, 1)}, error: /the matrix is singular/},
    ],
  },
  {
    kernel: 'TriangularSolve',
    sample: (random) => ({
      inputs: squareSystem(random),
      attrs: {lower: random.chance(), transpose: random.chance()},
    }),
    reference: solver((i, j, lower) => (lower ? i >= j : i <= j)),
    cases: [
      ...SYSTEM_CASES,
      {inputs: {a: floats([1, 2, NaN, 4], [2, 2]), b: ones(2, 1)}},
      // The solver skips the zeros at the ends of these columns, a strip at a time.
      ...[false, true].map((lower) => ({
        inputs: {
          a: wellConditioned(new Random('strips'), [90, 90]),
          b: build([90, 130], (i, j) => Number(i === (lower ? j - 40 : j))),
        },
        attrs: {lower},
      })),
    ],
    bad: [
      ...NOT_SQUARE,
      ...WRONG_B,
      {inputs: {a: SINGULAR, b: ones(3, 1)}, error: /singular: its diagonal has a zero/},
    ],
  },
  {
    kernel: 'Det',
    sample: squares,
    reference: ({a}) => determinants(a),
    cases: [
      {inputs: {a: SINGULAR}, expected: floats([0], [])},
      {inputs: {a: ones(2, 0, 0)}, expected: ones(2)},
      {inputs: {a: floats([0, 2, 3, 0], [2, 2])}},
    ],
    bad: NOT_SQUARE.map(({inputs: {a}, error}) => ({inputs: {a}, error})),
  },
  {
    kernel: 'Slogdet',
    sample: squares,
    reference: ({a}) =>
      [Math.sign, (x) => Math.log(Math.abs(x))].map((f) => determinants(a).map(f)),
    cases: [
      {inputs: {a: SINGULAR}, expected: [floats([0], []), floats([-Infinity], [])]},
      {inputs: {a: ones(0, 0)}, expected: [ones(), floats([0], [])]},
      {inputs: {a: floats([0, 1e30, 1e30, 0], [2, 2])}},
    ],
    bad: NOT_SQUARE.map(({inputs: {a}, error}) => ({inputs: {a}, error})),
  },
  {
    kernel: 'Pinv',
    sample: (random) => ({
      inputs: {a: system(random, random.int(1, 5), random.int(1, 5)).a},
      attrs: random.pick([{}, {rcond: 0.15, forGradient: true}]),
    }),
    reference: ({a}) => mapMatrices([a], [a.shape.at(-1), a.shape.at(-2)], pseudoInverse),
    cases: [
      {inputs: {a: ones(2, 4)}, expected: filled([4, 2], 1 / 8)},
      {inputs: {a: filled([2, 3], 0)}, expected: filled([3, 2], 0)},
      {inputs: {a: ones(0, 3)}, expected: ones(3, 0)},
      {
        inputs: {a: floats([4, 0, 0, 1], [2, 2])},
        attrs: {rcond: 0.5},
        expected: array([2, 2], [0.25, 0, 0, 0]),
      },
    ],
    bad: [
      {inputs: {a: ones(2)}, error: /rank 2 or more/},
      {inputs: {a: ones(2, 2)}, attrs: {rcond: NaN}, error: /rcond must be 0 or more/},
    ],
  },
  {
    kernel: 'Lstsq',
    sample: (random) => ({inputs: system(random, random.int(1, 5), random.int(1, 5))}),
    reference: ({a, b}) =>
      mapMatrices([a, b], [a.shape.at(-1), b.shape.at(-1)], (left, right) =>
        times(pseudoInverse(left), right),
      ),
    cases: [
      {inputs: {a: ones(0, 2), b: ones(0, 3)}, expected: filled([2, 3], 0)},
      {inputs: {a: ones(3, 2), b: floats([1, 2, 3], [3, 1])}, expected: ones(2, 1)},
    ],
    bad: [...WRONG_B, {inputs: {a: ones(1, 1), b: ones(1, 1)}, attrs: {rcond: -1}, error: /rcond/}],
  },
];
