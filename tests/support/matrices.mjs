// Textbook linear algebra in double precision, on small matrices that are lists of rows.
import {array, broadcastShapes, build, indexAt, range, sizeOf, total} from './arrays.mjs';

/** The matrices in the last two axes, each as a list of rows. */
export function matricesOf({shape, data}) {
  const [rows, columns] = shape.slice(-2);
  return range(sizeOf(shape.slice(0, -2))).map((k) =>
    range(rows).map((i) => range(columns).map((j) => data[(k * rows + i) * columns + j])),
  );
}

/** Applies f to the matrices of arrays whose batches broadcast. Each result has this shape. */
export function mapMatrices(arrays, shape, f) {
  const batches = arrays.map((x) => array(x.shape.slice(0, -2), matricesOf(x)));
  const batch = broadcastShapes(...batches.map((x) => x.shape));
  const results = range(sizeOf(batch)).map((k) =>
    f(...batches.map((x) => x.get(...indexAt(batch, k)))),
  );
  return array([...batch, ...shape], results.flat(2));
}

export const dot = (a, b) => total(a.map((value, i) => value * b[i]));
export const identity = (size) => range(size).map((i) => range(size).map((j) => Number(i === j)));
export const transposed = (a) => a[0].map((_, j) => a.map((row) => row[j]));
export const times = (a, b) => a.map((row) => transposed(b).map((column) => dot(row, column)));

/** Gauss-Jordan elimination. */
export function eliminate(a, b = a.map(() => [])) {
  const rows = a.map((row, i) => [...row, ...b[i]]);
  let determinant = 1;
  for (const k of range(a.length)) {
    const best = range(a.length)
      .slice(k)
      .reduce((i, j) => (Math.abs(rows[j][k]) > Math.abs(rows[i][k]) ? j : i));
    [rows[k], rows[best]] = [rows[best], rows[k]];
    const pivot = rows[k][k];
    determinant *= best === k ? pivot : -pivot;
    rows[k] = rows[k].map((value) => value / pivot);
    rows.forEach((row, i) => {
      if (i !== k) rows[i] = row.map((value, j) => value - row[k] * rows[k][j]);
    });
  }
  return {determinant, solution: rows.map((row) => row.slice(a.length))};
}

/** Jacobi's rotations. The values rise, and the largest element of each vector is positive. */
export function eigenpairs(symmetric) {
  const size = symmetric.length;
  const [a, vectors] = [symmetric.map((row) => [...row]), identity(size)];
  for (let sweep = 0; sweep < 7; sweep++) {
    for (let p = 0; p < size; p++) {
      for (let q = 0; q < p; q++) {
        if (a[p][q] === 0) continue;
        const angle = Math.atan((2 * a[p][q]) / (a[p][p] - a[q][q])) / 2;
        const [c, s] = [Math.cos(angle), Math.sin(angle)];
        const turn = (x, y) => [c * x + s * y, c * y - s * x];
        for (const row of a) [row[p], row[q]] = turn(row[p], row[q]);
        for (const m of [a, vectors]) {
          for (let j = 0; j < size; j++) [m[p][j], m[q][j]] = turn(m[p][j], m[q][j]);
        }
      }
    }
  }
  return vectors
    .map((vector, i) => ({value: a[i][i], vector: vector.map((x) => x * signOfLargest(vector))}))
    .sort((first, second) => first.value - second.value);
}

const signOfLargest = (vector) =>
  Math.sign(vector.reduce((a, b) => (Math.abs(b) > Math.abs(a) ? b : a)));

export const randomBatch = (random) => range(random.int(0, 2)).map(() => random.int(1, 3));

/** A large diagonal keeps the matrices far from singular. */
export function wellConditioned(random, shape, signs = [-1, 1]) {
  const large = 2 * Math.sqrt(Math.max(...shape.slice(-2))) + 1;
  return build(shape, (...index) =>
    Math.fround(
      random.real(-1, 1) + (index.at(-1) === index.at(-2) ? random.pick(signs) * large : 0),
    ),
  );
}

/** Matrices whose eigenvalues and singular values lie far apart, and far from zero. */
export function wellSeparated(random, shape) {
  const diagonal = random.shuffle(range(Math.min(...shape.slice(-2))));
  const onDiagonal = (i) => (2 + 3 * diagonal[i]) * random.pick([-1, 1]);
  return build(shape, (...index) =>
    Math.fround(
      random.real(-0.5, 0.5) + (index.at(-1) === index.at(-2) ? onDiagonal(index.at(-1)) : 0),
    ),
  );
}
