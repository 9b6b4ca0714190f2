// The single matrices of cases/linalg.mjs in ml-matrix, which is fetched on demand and has no types here.
import {operands} from '../cases/linalg.mjs';
import {bestTime, sample} from '../timing.mjs';

/** @type {(ml: any) => import('../measure.mjs').SetUp} */
export function onMlMatrix(ml) {
  const [a, b, column, positive] = Object.values(operands()).map((rows) => new ml.Matrix(rows));
  /** @type {Record<string, () => any>} */
  const ops = {
    'matrix/cholesky': () => new ml.CholeskyDecomposition(positive).lowerTriangularMatrix,
    'matrix/solve, 1 column': () => ml.solve(a, column),
    'matrix/solve, 512 columns': () => ml.solve(a, b),
    'matrix/svd': () => ml.Matrix.rowVector(new ml.SingularValueDecomposition(a).diagonal),
  };
  return (row) => {
    const result = sample([ops[row]().to1DArray()]);
    return Promise.resolve(async (milliseconds) => ({
      ms: await bestTime(milliseconds, ops[row]),
      samples: [result, result],
    }));
  };
}
