import {array, build, floats, ones, range, sizeOf, strings, total} from '../support/arrays.mjs';
import {Random} from '../support/random.mjs';

/** The matrices in the last two axes, each as a list of rows. */
function matricesOf({shape, data}) {
  const [rows, columns] = shape.slice(-2);
  return range(sizeOf(shape.slice(0, -2))).map((k) =>
    range(rows).map((i) => range(columns).map((j) => data[(k * rows + i) * columns + j])),
  );
}

const dot = (a, b) => total(a.map((value, i) => value * b[i]));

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

function solve({r, b}, {transpose}) {
  const [size, columns] = b.shape.slice(-2);
  const order = transpose ? range(size) : range(size).reverse();
  const triangles = matricesOf(r);
  const solutions = matricesOf(b).map((x, k) => {
    const entry = (i, j) => (transpose ? triangles[k][j][i] : triangles[k][i][j]);
    order.forEach((i, done) => {
      const known = (c) => total(order.slice(0, done).map((j) => entry(i, j) * x[j][c]));
      x[i] = range(columns).map((c) => (x[i][c] - known(c)) / entry(i, i));
    });
    return x;
  });
  return array(b.shape, solutions.flat(2));
}

/** A large diagonal keeps the matrices far from singular, and the reflections' signs steady. */
function wellConditioned(random, shape) {
  const large = 2 * Math.sqrt(Math.max(...shape.slice(-2))) + 1;
  return build(shape, (...index) =>
    Math.fround(
      random.real(-1, 1) + (index.at(-1) === index.at(-2) ? random.pick([-large, large]) : 0),
    ),
  );
}

const batchOf = (random) => range(random.int(0, 2)).map(() => random.int(1, 3));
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
        x: wellConditioned(random, [...batchOf(random), random.int(1, 7), random.int(1, 5)]),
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
    kernel: 'TriangularSolve',
    sample(random) {
      const [batch, size] = [batchOf(random), random.int(1, 6)];
      return {
        inputs: {
          r: wellConditioned(random, [...batch, size, size]),
          b: random.floats([...batch, size, random.pick([1, 3, 6, 133])]),
        },
        attrs: {transpose: random.chance()},
      };
    },
    reference: solve,
    cases: [{inputs: {r: ones(2, 2), b: ones(2, 0)}}],
    bad: [
      {inputs: {r: ones(2, 2), b: ones(2)}, error: /rank 2 or more/},
      {inputs: {r: ones(2, 3), b: ones(2, 3)}, error: /r must have/},
    ],
  },
];
