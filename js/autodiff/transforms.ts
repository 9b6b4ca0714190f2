// stopGradient, jacobian and jvp. They work on any backend.
import {customGrad, tidy, util} from '@tensorflow/tfjs-core';
import type {Tensor} from '@tensorflow/tfjs-core';

import {activeBackend} from '../runtime/backend.js';
import {ENGINE, IS_KNOWN_ENGINE} from '../runtime/engine.js';
import {checkLimits} from '../runtime/limits.js';
import {isTensor} from '../runtime/tree.js';
import {alias} from './alias.js';
import {BackwardPass} from './backward.js';
import {usesOwnPass, usingTape} from './gradients.js';
import {refusingReadsOf} from './reads.js';
import {DIFFERENTIABLE, kernel, reshaped, zeros} from './rule.js';
import {recordingTape, withTape} from './tape.js';

/** From the gradient of y to those of the xs. */
type Pullback = (dy: Tensor) => Tensor[];

function requireTensor(
  value: unknown,
  name: string,
  dtypes = ['float32'],
): asserts value is Tensor {
  if (!isTensor(value)) throw new Error(`${name} must be a tensor`);
  value.throwIfDisposed();
  if (!dtypes.includes(value.dtype)) {
    throw new Error(`${name} must be ${dtypes.join(' or ')}, but is ${value.dtype}`);
  }
}

/** The real inner product, which takes a complex number for a pair of real ones. */
function dot(a: Tensor, b: Tensor): Tensor {
  if (a.dtype !== 'complex64') return kernel('Sum', {x: kernel('Multiply', {a, b})});
  const [real, imag] = ['Real', 'Imag'].map((part) =>
    dot(kernel(part, {input: a}), kernel(part, {input: b})),
  );
  return kernel('Add', {a: real, b: imag});
}

/** Runs f once, and gives `use` its result and its pullback, which may be called many times. */
function withPullback<T>(
  f: (...xs: Tensor[]) => Tensor,
  given: readonly Tensor[],
  use: (y: Tensor, pullback: Pullback) => T,
): T {
  // Each argument gets an id of its own, so it is told from the same tensor in a closure.
  const xs = given.map((x) => kernel('Identity', {x}));
  if (!IS_KNOWN_ENGINE || !usesOwnPass()) {
    // tfjs's tape serves one backward pass only, so each one runs f again.
    return use(f(...xs), (dy) => {
      const dxs = ENGINE.gradients(() => f(...xs), xs, dy, true).grads;
      return xs.map((x, i) => dxs[i] ?? zeros(x.shape, x.dtype));
    });
  }
  return usingTape(xs, (tape) => {
    const y = withTape(tape, () => tidy(() => f(...xs)));
    const pass = new BackwardPass(tape.nodes, xs, [y]);
    return use(y, (dy) =>
      pass.run([dy], false).map((dx, i) => dx ?? zeros(xs[i].shape, xs[i].dtype)),
    );
  });
}

/** The same values as x, as a constant: no gradient flows through them. */
export function stopGradient<T extends Tensor>(x: T): T {
  if (!isTensor(x)) throw new Error('stopGradient: x must be a tensor');
  x.throwIfDisposed();
  const tape = recordingTape();
  if (!tape && ENGINE.isTapeOn()) {
    return customGrad(() => ({value: alias(x), gradFunc: () => zeros(x.shape)}))(x) as T;
  }
  const y = alias(x);
  tape?.add('stopGradient', {x}, [y]);
  return y as T;
}

/** Finds out before the first backward pass whether the result can exist. */
function requireRoomFor(shape: number[]): void {
  try {
    checkLimits(shape);
    zeros(shape).dispose();
  } catch (cause) {
    throw new Error(`jacobian: the result is too large: ${(cause as Error).message}`, {cause});
  }
}

/**
 * Returns the function that gives every derivative of y = f(x), in the shape
 * `[...y.shape, ...x.shape]`. It takes one forward pass, and a backward pass per element of y.
 */
export function jacobian<X extends Tensor>(f: (x: X) => Tensor): (x: X) => Tensor {
  if (typeof f !== 'function') throw new Error('jacobian: f must be a function');
  const checked = (x: Tensor): Tensor => {
    const y = f(x as X);
    requireTensor(y, 'jacobian: the result of f');
    return y;
  };
  return (x) => {
    requireTensor(x, 'jacobian: x');
    const stackRows = (y: Tensor, pullback: Pullback): Tensor => {
      const shape = [...y.shape, ...x.shape];
      if (activeBackend()) requireRoomFor(shape);
      if (y.size === 0) return zeros(shape);
      const rowAt = (position: number): Tensor => {
        const oneHot = new Float32Array(y.size);
        oneHot[position] = 1;
        return pullback(ENGINE.makeTensor(oneHot, y.shape, 'float32'))[0];
      };
      const rows = Array.from({length: y.size}, (_, i) => tidy(() => rowAt(i)));
      return reshaped(kernel('Pack', rows, {axis: 0}), shape);
    };
    return tidy(() => withPullback(checked, [x], stackRows));
  };
}

/** The value of `f(...primals)`, and its derivative along the tangents. */
export function jvp<Xs extends Tensor[], Y extends Tensor>(
  f: (...xs: Xs) => Y,
  primals: readonly [...Xs],
  tangents: readonly Tensor[],
): {value: Y; tangent: Y} {
  if (typeof f !== 'function') throw new Error('jvp: f must be a function');
  const count = Array.isArray(primals) ? primals.length : 0;
  if (count === 0 || !Array.isArray(tangents) || tangents.length !== count) {
    throw new Error('jvp: primals and tangents must be arrays of tensors, of one length');
  }
  primals.forEach((x, i) => {
    requireTensor(x, `jvp: primals[${i}]`, DIFFERENTIABLE);
    const tangent: unknown = tangents[i];
    requireTensor(tangent, `jvp: tangents[${i}]`, [x.dtype]);
    util.assertShapesMatch(tangent.shape, x.shape, `jvp: tangents[${i}] must be like its primal.`);
  });
  const checked = (...xs: Tensor[]): Tensor => {
    const y = f(...(xs as Xs));
    requireTensor(y, 'jvp: the result of f', DIFFERENTIABLE);
    return y;
  };
  // The pullback multiplies by the transposed Jacobian, so its own gradient multiplies by the
  // Jacobian. It is linear, so that gradient is the same at any dy.
  const transpose = (value: Tensor, pullback: Pullback): {value: Y; tangent: Y} => {
    const projection = (dy: Tensor): Tensor => {
      const dxs = recordingTape() ? pullback(dy) : refusingReadsOf(dy, () => pullback(dy));
      const terms = dxs.map((dx, i) => dot(dx, tangents[i] as Tensor));
      return kernel('AddN', terms);
    };
    const dy = kernel('OnesLike', {x: stopGradient(value)});
    const [tangent] = withPullback(projection, [dy], (y, back) => back(kernel('OnesLike', {x: y})));
    return {value: value as Y, tangent: tangent as Y};
  };
  return tidy(() => withPullback(checked, primals, transpose));
}
