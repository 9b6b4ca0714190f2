// Gradients through complex tensors, beyond the single kernels that the op table checks.
import assert from 'node:assert/strict';
import {createRequire} from 'node:module';
import {it} from 'node:test';

import {range, total} from '../support/arrays.mjs';
import {wasmgrad} from '../support/backend.mjs';
import {Random} from '../support/random.mjs';
import {toTensor, withoutLeaks} from '../support/tensors.mjs';

const tf = createRequire(import.meta.url)('@tensorflow/tfjs');
const {checkpoint, jacobian, jvp, stopGradient} = wasmgrad;

const test = (name, body) => it(name, () => withoutLeaks(body));
/** A complex tensor is read as its real and imaginary parts, in turns. */
const assertNear = (tensor, expected) =>
  tf.test_util.expectArraysClose(tensor.dataSync(), expected, 1e-4);
const energy = (z) => z.abs().square().sum();
const cube = (z) => z.mul(z).mul(z);

test('the gradient of a complex function is the conjugate of its derivative, at any order', () => {
  // Without a dy, the gradient is that of the real part. The derivatives of z³ are 3z², 6z and 6.
  const z = tf.complex([1], [2]);
  assertNear(tf.grad(cube)(z), [-9, -12]);
  assertNear(tf.grad(cube)(z, tf.complex([0], [1])), [12, -9]);
  assertNear(tf.grad(tf.grad(cube))(z), [6, -12]);
  assertNear(tf.grad(tf.grad(tf.grad(cube)))(z), [6, 0]);
});

test('abs has the slope -1 and no curvature at zero, like the real abs', () => {
  const zero = tf.complex([0], [0]);
  assertNear(tf.grad(tf.abs)(zero), [-1, 0]);
  assertNear(tf.grad((z) => tf.grad(tf.abs)(z))(zero, tf.complex([1], [1])), [0, 0]);
  assertNear(tf.grad((x) => energy(tf.signal.stft(x, 4, 2)))(tf.zeros([8])), Array(8).fill(0));
});

test('abs passes a zero dy as zero, even from a value that is not finite', () => {
  const z = tf.complex([Infinity, NaN], [1, 1]);
  assertNear(tf.grad(tf.abs)(z, tf.zeros([2])), [0, 0, 0, 0]);
});

test("the energy of a spectrum has the gradient and the Hessian of Parseval's theorem", () => {
  for (const n of [4, 7]) {
    const x = new Random(`${n}`).floats([n]);
    const slope = tf.grad((real) => energy(tf.spectral.fft(real.cast('complex64'))).div(2 * n));
    assertNear(slope(x.data), x.data);
    assertNear(jacobian(slope)(toTensor(x)), tf.eye(n).dataSync());
  }
});

test('irfft undoes rfft, so their Jacobian is the identity', () => {
  const roundTrip = (x) => tf.spectral.irfft(tf.spectral.rfft(x));
  assertNear(jacobian(roundTrip)(tf.ones([2, 6])), tf.eye(12).dataSync());
});

test('the first bin of an stft has the gradient of the windows that cover each sample', () => {
  const firstBins = (x) => tf.real(tf.signal.stft(x, 8, 2)).slice(0, [-1, 1]);
  const hann = (i) => (i >= 0 && i < 8 ? Math.sin((Math.PI * i) / 8) ** 2 : 0);
  const cover = range(100).map((i) => total(range(47).map((frame) => hann(i - 2 * frame))));
  assertNear(tf.grad(firstBins)(tf.ones([100])), cover);
});

test('many small slices of a complex tensor add up, at two orders', () => {
  const z = tf.complex(range(50), tf.ones([50]));
  const uses = range(50).map((i) => (i === 0 || i === 49 ? 1 : 2));
  const squares = (x) => {
    const pairs = tf.concat(range(49).map((i) => x.slice(i, 2)));
    return pairs.mul(pairs);
  };
  assertNear(
    tf.grad(squares)(z),
    uses.flatMap((n, i) => [2 * n * i, -2 * n]),
  );
  assertNear(
    tf.grad(tf.grad(squares))(z),
    uses.flatMap((n) => [2 * n, 0]),
  );
});

test('jvp takes and gives complex values', () => {
  const [z, dz] = [tf.complex([1], [2]), tf.complex([3], [-1])];
  const {value, tangent} = jvp(cube, [z], [dz]);
  assertNear(value, [-11, -2]);
  assertNear(tangent, [-15, 45]);
  assertNear(jvp(tf.abs, [z], [dz]).tangent, [1 / Math.sqrt(5)]);
  const impulse = tf.tensor([0, 1, 0, 0]);
  assertNear(jvp(tf.spectral.rfft, [tf.ones([4])], [impulse]).tangent, [1, 0, 0, -1, -1, 0]);
});

test('checkpoint and stopGradient take complex values', () => {
  const z = tf.complex([1], [2]);
  assertNear(tf.grad(checkpoint(cube))(z), [-9, -12]);
  assertNear(tf.grad((x) => x.mul(stopGradient(x)))(z), [1, -2]);
});

it('gradient descent moves a complex variable to its target', () => {
  const z = tf.variable(tf.complex([0], [0]));
  const optimizer = tf.train.sgd(0.25);
  for (let i = 0; i < 20; i++) optimizer.minimize(() => energy(z.sub(tf.complex([3], [-4]))));
  assertNear(z, [3, -4]);
  assert.equal(z.dtype, 'complex64');
});
