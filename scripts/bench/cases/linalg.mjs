// Rows of linear algebra: the step of examples/gaussian-process, and single large matrices.
import {gaussianProcess} from '../../../examples/gaussian-process/model.mjs';
import {stepTimer} from '../timing.mjs';
import {loopTimer} from './jobs.mjs';

/** @typedef {import('../backend.mjs').Case} Case */
/** @typedef {import('@tensorflow/tfjs').Tensor} Tensor */

const SIZE = 512;

/** The operands, as lists of rows, are the same for every contender. */
export function operands() {
  let state = 1;
  const next = () => Math.fround((state = (state * 48271) % 2147483647) / 2 ** 30 - 1);
  const matrix = () => Array.from({length: SIZE}, () => Array.from({length: SIZE}, next));
  const [a, b] = [matrix(), matrix()];
  // A large diagonal makes a symmetric matrix positive definite.
  const positive = a.map((row, i) => row.map((value, j) => (i === j ? SIZE : value + a[j][i])));
  return {a, b, column: b.map(([value]) => [value]), positive};
}

/** @typedef {typeof import('../../../js/index.js').linalg} Linalg */
/** @typedef {Record<keyof ReturnType<typeof operands>, Tensor>} Operands */

/** @type {(op: (linalg: Linalg, operands: Operands) => Tensor) => Case} */
const onMatrices = (op) => (context) => {
  const entries = Object.entries(operands()).map(([name, rows]) => [name, context.tf.tensor(rows)]);
  const tensors = Object.fromEntries(entries);
  return stepTimer(context, () => op(context.wasmgrad.linalg, tensors), {unread: true});
};

/** @type {Case} */
function fitKernel(context) {
  const {tf, jit, uniform, wasmgrad} = context;
  const x = uniform([200], -4, 4);
  const y = tf.add(tf.sin(tf.mul(x, 2)), uniform([200], -0.3, 0.3));
  const model = gaussianProcess(tf, wasmgrad.linalg, x, y);
  const adam = tf.train.adam(0.05);
  const step = jit(() => /** @type {Tensor} */ (adam.minimize(() => model.loss(), true)));
  return loopTimer(context, {steps: 5}, () => step());
}

/** @type {Record<string, Case>} */
export const LINALG = {
  'process/200 points': fitKernel,
  'matrix/cholesky': onMatrices((linalg, {positive}) => linalg.cholesky(positive)),
  'matrix/solve, 1 column': onMatrices((linalg, {a, column}) => linalg.solve(a, column)),
  'matrix/solve, 512 columns': onMatrices((linalg, {a, b}) => linalg.solve(a, b)),
  // The vectors are computed too, but their signs are arbitrary, so they are not compared.
  'matrix/svd': onMatrices((linalg, {a}) => linalg.svd(a)[1]),
};
