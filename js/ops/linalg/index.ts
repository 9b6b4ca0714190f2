// Linear algebra on the matrices in a tensor's last two axes. The axes before them broadcast.
import {cast, expandDims, eye, reshape, tidy} from '@tensorflow/tfjs-core';
import type {Tensor} from '@tensorflow/tfjs-core';

import {checkOptions, run, toTensor} from './call.js';
import type {Operand} from './call.js';

export interface TriangularOptions {
  /** Whether the lower triangle is read, or the upper one. The default is false, as in SciPy. */
  lower?: boolean;
  /** Whether to solve with the transpose of that triangle. The default is false. */
  transpose?: boolean;
}

export interface CutOffOptions {
  /**
   * Singular values of at most this times the largest count as zero. The default is float32's
   * epsilon, times the smaller of the matrix's dimensions.
   */
  rcond?: number;
}

function floats(op: string, given: Operand, name: string): Tensor {
  const x = toTensor(`linalg.${op}`, given, name);
  return x.dtype === 'float32' ? x : cast(x, 'float32');
}

function decompose<T extends Tensor | Tensor[]>(
  op: string,
  kernel: string,
  a: Operand,
  attrs = {},
): T {
  return tidy(() => run<T>(kernel, {a: floats(op, a, 'a')}, attrs));
}

/** As in NumPy, b is a vector only if its rank is 1. */
function solveWith(op: string, kernel: string, a: Operand, given: Operand, attrs = {}): Tensor {
  return tidy(() => {
    const b = floats(op, given, 'b');
    const isVector = b.rank === 1;
    const x = run(kernel, {a: floats(op, a, 'a'), b: isVector ? expandDims(b, 1) : b}, attrs);
    return isVector ? reshape(x, x.shape.slice(0, -1)) : x;
  });
}

export const linalg = {
  /** The lower triangular L with L Lᵀ = a. It reads only the lower triangle of a. */
  cholesky: (a: Operand): Tensor => decompose('cholesky', 'Cholesky', a),

  /** The x with a x = b, where only one triangle of a is read. */
  solveTriangular(a: Operand, b: Operand, options: TriangularOptions = {}): Tensor {
    checkOptions('linalg.solveTriangular', options, {lower: 'boolean', transpose: 'boolean'});
    return solveWith('solveTriangular', 'TriangularSolve', a, b, options);
  },

  /** The x with a x = b. */
  solve: (a: Operand, b: Operand): Tensor => solveWith('solve', 'Solve', a, b),

  /** The inverse. */
  inv: (given: Operand): Tensor =>
    tidy(() => {
      const a = floats('inv', given, 'a');
      // If a is not square, the kernel says so, and no large identity is made first.
      return run('Solve', {a, b: eye(a.rank < 2 ? 0 : Math.min(...a.shape.slice(-2)))});
    }),

  /** The determinant. */
  det: (a: Operand): Tensor => decompose('det', 'Det', a),

  /** The sign of the determinant, and the logarithm of its magnitude. */
  slogdet: (a: Operand): [sign: Tensor, logarithm: Tensor] => decompose('slogdet', 'Slogdet', a),

  /** The rising eigenvalues, and their vectors as columns. It reads only the lower triangle of a. */
  eigh: (a: Operand): [values: Tensor, vectors: Tensor] => decompose('eigh', 'Eigh', a),

  /** The thin decomposition a = u diag(s) vt, with s falling. */
  svd: (a: Operand): [u: Tensor, s: Tensor, vt: Tensor] => decompose('svd', 'Svd', a),

  /** The x of least norm among those that bring a x closest to b. */
  lstsq(a: Operand, b: Operand, options: CutOffOptions = {}): Tensor {
    checkOptions('linalg.lstsq', options, {rcond: 'number'});
    return solveWith('lstsq', 'Lstsq', a, b, options);
  },

  /** The Moore-Penrose pseudo-inverse. */
  pinv(a: Operand, options: CutOffOptions = {}): Tensor {
    checkOptions('linalg.pinv', options, {rcond: 'number'});
    return decompose('pinv', 'Pinv', a, options);
  },
};
