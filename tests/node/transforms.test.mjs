// stopGradient, jacobian and jvp, and checkpoint under each kind of backward pass.
import assert from 'node:assert/strict';
import {createRequire} from 'node:module';
import {after, before, describe, it} from 'node:test';

import {wasmgrad} from '../support/backend.mjs';
import {withinBytes, withoutLeaks} from '../support/tensors.mjs';

const tf = createRequire(import.meta.url)('@tensorflow/tfjs');
const {checkpoint, jacobian, jvp, stopGradient} = wasmgrad;
const assertNear = (tensor, expected) =>
  tf.test_util.expectArraysClose(tensor.arraySync(), expected, 1e-5);

const SETTINGS = {
  'our backward pass': [() => {}, () => {}],
  "tfjs's backward pass": [false, true].map(
    (on) => () => tf.env().set('WASMGRAD_NATIVE_GRADIENTS', on),
  ),
  'the cpu backend': ['cpu', 'wasmgrad'].map((name) => () => tf.setBackend(name)),
};

for (const [setting, [enter, leave]] of Object.entries(SETTINGS)) {
  describe(`with ${setting}`, () => {
    before(enter);
    after(leave);
    const test = (name, body) => it(name, () => withoutLeaks(body));

    test('stopGradient keeps the values, and passes no gradient', () => {
      assertNear(stopGradient(tf.tensor([2, -3])), [2, -3]);
      assertNear(tf.grad((x) => x.mul(stopGradient(x)))([2, -3]), [2, -3]);
      assertNear(tf.grad((x) => stopGradient(x).square())([2, -3]), [0, 0]);
    });

    test('checkpoint reaches its arguments and the variables that it captures', () => {
      const w = tf.variable(tf.tensor([2, 3]));
      const block = checkpoint((x) => x.mul(w).square());
      const x = tf.tensor([1, 2]);
      assertNear(tf.variableGrads(() => block(x).sum(), [w]).grads[w.name], [4, 24]);
      assertNear(tf.grad(block)(x), [8, 36]);
      w.dispose();
    });

    test('jacobian has the shape of y and then that of x', () => {
      const rows = jacobian((x) => x.square().sum(1))(tf.tensor2d([1, 2, 3, 4, 5, 6], [2, 3]));
      assert.deepEqual(rows.shape, [2, 2, 3]);
      assertNear(rows.flatten(), [2, 4, 6, 0, 0, 0, 0, 0, 0, 8, 10, 12]);
    });

    test('the jacobian of a gradient is the Hessian', () => {
      // (x + y)^3 has the second derivative 6 (x + y) in every direction.
      const hessian = jacobian(tf.grad((x) => x.sum().square().mul(x.sum())));
      assertNear(hessian(tf.tensor([1, 2])).flatten(), [18, 18, 18, 18]);
    });

    test('jvp gives the value and the directional derivative', () => {
      const primals = [tf.tensor([1, 2]), tf.scalar(3)];
      const tangents = [tf.tensor([1, -1]), tf.scalar(10)];
      const {value, tangent} = jvp((a, b) => a.square().mul(b), primals, tangents);
      assertNear(value, [3, 12]);
      assertNear(tangent, [16, 28]);
    });

    it('jvp refuses a gradient function that reads dy, but not one that reads only x', () => {
      const inJavaScript = (x) => tf.tensor(x.dataSync(), x.shape);
      const squareWith = (gradient) =>
        tf.customGrad((x, save) => {
          save([x]);
          return {value: x.square(), gradFunc: (dy, [saved]) => gradient(dy.mul(2), saved)};
        });
      const tangentOf = (f) => jvp(f, [tf.scalar(3)], [tf.scalar(1)]).tangent;
      assertNear(tangentOf(squareWith((dy, x) => dy.mul(inJavaScript(x)))), 6);
      assert.throws(
        () => tangentOf(squareWith((dy, x) => inJavaScript(dy).mul(x))),
        /jvp.*reads a tensor into JavaScript/,
      );
    });
  });
}

describe('jacobian and jvp', () => {
  it('run the function once', (t) => {
    const f = t.mock.fn((x) => x.square());
    const x = tf.tensor([1, 2, 3]);
    jacobian(f)(x);
    jvp(f, [x], [x]);
    assert.equal(f.mock.callCount(), 2);
  });

  it('tell an argument from the same tensor in a closure', () => {
    const x = tf.scalar(3);
    assertNear(jacobian((y) => y.mul(x))(x), 3);
    assertNear(jvp((a, b) => a.square().mul(b), [x, x], [tf.scalar(1), tf.scalar(0)]).tangent, 18);
  });

  it('give zeros for a function that ignores its argument', () => {
    const x = tf.tensor([1, 2]);
    assertNear(jacobian(() => tf.scalar(1))(x), [0, 0]);
    assertNear(jvp(() => tf.scalar(1), [x], [x]).tangent, 0);
    assert.deepEqual(jacobian(() => tf.zeros([0]))(x).shape, [0, 2]);
  });

  it('jacobian refuses a result that is too large before any backward pass', (t) => {
    const gradFunc = t.mock.fn((dy) => dy);
    const rowsOf = (shape) =>
      jacobian(tf.customGrad((x) => ({value: x, gradFunc})))(tf.ones(shape));
    withoutLeaks(() => {
      assert.throws(() => rowsOf([50_000]), /jacobian: .* limit of 2147483647 elements/);
      assert.throws(() => rowsOf(Array(9).fill(1)), /jacobian: .* rank is above the limit/);
      withinBytes(2 ** 20, () => assert.throws(() => rowsOf([1000]), /jacobian: .* out of memory/));
    });
    assert.equal(gradFunc.mock.callCount(), 0);
  });

  it('can be differentiated', () => {
    withoutLeaks(() => {
      const cube = (x) => x.pow(3);
      assertNear(jacobian(jacobian(cube))(tf.scalar(2)), 12);
      assertNear(tf.grad((x) => jvp(cube, [x], [x]).tangent)(2), 36);
    });
  });

  it('are right where the gradient of the sum vanishes', () => {
    // At two equal logits, softmax has the slopes 1/4 and -1/4.
    const {tangent} = jvp((x) => tf.softmax(x.sin()), [tf.zeros([2])], [tf.tensor([1, 0])]);
    assertNear(tangent, [0.25, -0.25]);
  });
});

it('bad arguments get a clear error', () => {
  withoutLeaks(() => {
    const x = tf.ones([2]);
    for (const [call, message] of [
      [() => stopGradient([1]), /stopGradient: x must be a tensor/],
      [() => checkpoint(3), /checkpoint: f must be a function/],
      [() => jacobian(), /jacobian: f must be a function/],
      [() => jacobian(tf.neg)([1]), /jacobian: x must be a tensor/],
      [() => jacobian(tf.neg)(x.toInt()), /x must be float32, but is int32/],
      [() => jacobian((y) => [y])(x), /the result of f must be a tensor/],
      [() => jvp(tf.neg, x, x), /arrays of tensors, of one length/],
      [() => jvp(tf.neg, [x], []), /arrays of tensors, of one length/],
      [() => jvp(tf.neg, [x], [tf.ones([3])]), /tangents\[0\] must be like its primal/],
      [() => jvp(tf.argMax, [x], [x]), /the result of f must be float32/],
    ]) {
      assert.throws(call, message);
    }
  });
});
