import {build, filled, floats, ones} from '../support/arrays.mjs';
import {
  eigenpairs,
  mapMatrices,
  randomBatch,
  times,
  transposed,
  wellSeparated,
} from '../support/matrices.mjs';
import {Random} from '../support/random.mjs';

const valuesOf = (pairs) => pairs.map(({value}) => value);
const columnsOf = (pairs) => transposed(pairs.map(({vector}) => vector));

function eigh({a}) {
  const size = a.shape.at(-1);
  const pairsOf = (m) => eigenpairs(m.map((row, i) => row.map((x, j) => (i < j ? m[j][i] : x))));
  return [
    mapMatrices([a], [size], (m) => valuesOf(pairsOf(m))),
    mapMatrices([a], [size, size], (m) => columnsOf(pairsOf(m))),
  ];
}

/** U holds the leading eigenvectors of A Aᵀ, and Vᵀ is S⁻¹ Uᵀ A. */
function svd({a}) {
  const [rows, columns] = a.shape.slice(-2);
  const inner = Math.min(rows, columns);
  const pairsOf = (m) =>
    eigenpairs(times(m, transposed(m)))
      .reverse()
      .slice(0, inner);
  const rowsOfVt = (m) =>
    pairsOf(m).map(({value, vector}) => times([vector], m)[0].map((x) => x / Math.sqrt(value)));
  return [
    mapMatrices([a], [rows, inner], (m) => columnsOf(pairsOf(m))),
    mapMatrices([a], [inner], (m) => valuesOf(pairsOf(m)).map(Math.sqrt)),
    mapMatrices([a], [inner, columns], rowsOfVt),
  ];
}

const caseOf = (...shape) => ({inputs: {a: wellSeparated(new Random(`${shape}`), shape)}});

export const rows = [
  {
    kernel: 'Eigh',
    sample(random) {
      const size = random.int(1, 4);
      return {inputs: {a: wellSeparated(random, [...randomBatch(random), size, size])}};
    },
    reference: eigh,
    cases: [
      caseOf(51, 51),
      {inputs: {a: floats([1, NaN, 2, 5], [2, 2])}},
      {inputs: {a: ones(2, 0, 0)}, expected: [ones(2, 0), ones(2, 0, 0)]},
      {inputs: {a: filled([2, 2], Infinity)}, expected: [filled([2], NaN), filled([2, 2], NaN)]},
    ],
    bad: [
      {inputs: {a: ones(2)}, error: /rank 2 or more/},
      {inputs: {a: ones(2, 3)}, error: /must be square/},
    ],
  },
  {
    kernel: 'Svd',
    sample: (random) => ({
      inputs: {
        a: wellSeparated(random, [...randomBatch(random), random.int(1, 4), random.int(1, 4)]),
      },
    }),
    reference: svd,
    cases: [
      // From 16 columns on, Eigen divides and conquers. A long matrix first goes through QR.
      caseOf(19, 17),
      caseOf(3, 20),
      {inputs: {a: ones(3, 0)}, expected: [ones(3, 0), ones(0), ones(0, 0)]},
      {
        inputs: {a: floats([1, NaN], [1, 2])},
        expected: [filled([1, 1], NaN), filled([1], NaN), filled([1, 2], NaN)],
      },
    ],
    bad: [{inputs: {a: ones(2)}, error: /rank 2 or more/}],
  },
  {
    kernel: 'CheckVectorGradient',
    sample(random) {
      const [batch, size] = [randomBatch(random), random.int(1, 4)];
      const values = build([...batch, size], (...index) => size - index.at(-1));
      const dy = random.floats([...batch, random.int(1, 4), size]);
      return {inputs: {dy, values}, attrs: {singular: random.chance()}};
    },
    reference: ({dy}) => dy,
    cases: [
      {inputs: {dy: floats([0, 0, 7], [1, 3]), values: floats([1, 1, 2])}},
      {inputs: {dy: ones(1, 2), values: floats([0, 1])}},
    ],
    bad: [
      {inputs: {dy: ones(1, 2), values: ones(3)}, error: /values must have/},
      {inputs: {dy: floats([0, 1], [1, 2]), values: ones(2)}, error: /equal eigenvalues/},
      {
        inputs: {dy: ones(1, 2), values: floats([1, 0])},
        attrs: {singular: true},
        error: /zero singular values/,
      },
    ],
  },
];
