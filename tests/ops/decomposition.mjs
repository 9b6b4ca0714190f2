import {array, filled, floats, ones, range, strings} from '../support/arrays.mjs';
import {dot, mapMatrices, matricesOf, randomBatch, wellConditioned} from '../support/matrices.mjs';
import {Random} from '../support/random.mjs';

/** Each step reflects what is left of a column onto its axis, away from its diagonal entry. */
function decompose(matrix, columns) {
  const rows = matrix.length;
  let q = range(rows).map((i) => range(rows).map((j) => Number(i === j)));
  let rColumns = range(columns).map((j) => matrix.map((row) => row[j]));
  for (const j of range(Math.min(rows, columns))) {
    const normal = rColumns[j].map((value, i) => (i < j ? 0 : value));
    normal[j] += (normal[j] > 0 ? 1 : -1) * Math.hypot(...normal);
    const squares = dot(normal, normal);
    if (squares === 0) continue;
    const reflect = (vector) => {
      const amount = (2 * dot(normal, vector)) / squares;
      return vector.map((value, i) => value - amount * normal[i]);
    };
    [q, rColumns] = [q.map(reflect), rColumns.map(reflect)];
  }
  return {q, r: range(rows).map((i) => rColumns.map((column, j) => (i > j ? 0 : column[i])))};
}

function qr({x}, {fullMatrices}) {
  const [leading, [rows, columns]] = [x.shape.slice(0, -2), x.shape.slice(-2)];
  const inner = fullMatrices ? rows : Math.min(rows, columns);
  const results = matricesOf(x).map((matrix) => decompose(matrix, columns));
  return [
    array(
      [...leading, rows, inner],
      results.flatMap(({q}) => q.flatMap((row) => row.slice(0, inner))),
    ),
    array(
      [...leading, inner, columns],
      results.flatMap(({r}) => r.slice(0, inner).flat()),
    ),
  ];
}

function cholesky(a) {
  const factor = a.map((row) => row.map(() => 0));
  for (const i of range(a.length)) {
    for (const j of range(i + 1)) {
      const rest = a[i][j] - dot(factor[i], factor[j]);
      factor[i][j] = i === j ? Math.sqrt(rest) : rest / factor[j][j];
    }
  }
  return factor;
}

const qrCase = (shape, fullMatrices) => ({
  inputs: {x: wellConditioned(new Random(`${shape}`), shape)},
  attrs: {fullMatrices},
});

export const rows = [
  ...[false, true].map((fullMatrices) => ({
    kernel: 'Qr',
    title: fullMatrices ? 'full' : 'reduced',
    sample: (random) => ({
      inputs: {
        x: wellConditioned(random, [...randomBatch(random), random.int(1, 7), random.int(1, 5)]),
      },
      attrs: {fullMatrices},
    }),
    reference: qr,
    cases: [
      // Several panels, with ragged ends.
      ...[
        [70, 67],
        [35, 74],
        [2, 41, 34],
      ].map((shape) => qrCase(shape, fullMatrices)),
      ...[
        [0, 3],
        [3, 0],
        [0, 2, 2],
      ].map((shape) => qrCase(shape, fullMatrices)),
      {inputs: {x: floats([0, 3, 0, 4, 0, 0], [3, 2])}, attrs: {fullMatrices}},
      {inputs: {x: array([2, 2], [3, 1, 4, 2], 'int32')}, attrs: {fullMatrices}},
    ],
    bad: [
      {inputs: {x: ones(3)}, error: /rank >= 2/},
      {inputs: {x: strings(['a'], [1, 1])}, error: /x must be/},
    ],
  })),
  {
    kernel: 'Cholesky',
    sample(random) {
      const size = random.int(1, 5);
      return {inputs: {a: wellConditioned(random, [...randomBatch(random), size, size], [1])}};
    },
    reference: ({a}) => mapMatrices([a], a.shape.slice(-2), cholesky),
    cases: [
      // From 32 rows on, Eigen works in blocks.
      {inputs: {a: wellConditioned(new Random('blocks'), [70, 70], [1])}},
      {inputs: {a: ones(2, 0, 0)}},
      {inputs: {a: floats([4, NaN, 2, 5], [2, 2])}},
      {inputs: {a: floats([4, 2, NaN, 5], [2, 2])}, expected: filled([2, 2], NaN)},
    ],
    bad: [
      {inputs: {a: ones(2)}, error: /rank 2 or more/},
      {inputs: {a: ones(2, 3)}, error: /must be square/},
      {inputs: {a: floats([1, 2, 2, 1], [2, 2])}, error: /the matrix is not positive definite/},
    ],
  },
];
