// Higher derivatives through tf.customGrad and tf.registerGradient.
import assert from 'node:assert/strict';
import {createRequire} from 'node:module';
import {describe, it} from 'node:test';

import {range} from '../support/arrays.mjs';
import {wasmgrad} from '../support/backend.mjs';
import {withinBytes, withoutLeaks} from '../support/tensors.mjs';

const tf = createRequire(import.meta.url)('@tensorflow/tfjs');
const {checkpoint, jacobian, jvp, stopGradient} = wasmgrad;
const assertNear = (tensor, expected) =>
  tf.test_util.expectArraysClose(tensor.arraySync(), expected, 1e-4);
const test = (name, body) => it(name, (t) => withoutLeaks(() => body(t)));
const nth = (f, order) => (order === 0 ? f : tf.grad(nth(f, order - 1)));

/** `forward` returns the value and the slope, and the slope is saved. */
const withSlope = (forward) =>
  tf.customGrad((x, save) => {
    const [value, slope] = forward(x);
    save([slope]);
    return {value, gradFunc: (dy, [saved]) => dy.mul(saved)};
  });
const fourthPower = withSlope((x) => [x.square().square(), x.square().mul(x).mul(4)]);
const inJavaScript = (x, f = (value) => value) => tf.tensor(x.dataSync().map(f), x.shape);

describe('what a customGrad saves', () => {
  for (const [name, f] of Object.entries({
    alone: fourthPower,
    'in a checkpoint': checkpoint(fourthPower),
    'from a checkpoint': withSlope(checkpoint((x) => [x.pow(4), x.square().mul(x).mul(4)])),
  })) {
    test(`is differentiable at any order, ${name}`, () => {
      [32, 48, 48, 24, 0].forEach((expected, i) => assertNear(nth(f, i + 1)(2), expected));
      const x = tf.tensor([1, 2]);
      assertNear(jacobian(tf.grad(f))(x).flatten(), [12, 0, 0, 48]);
      assertNear(jvp(tf.grad(f), [x], [x]).tangent, [12, 96]);
      assertNear(tf.grad((v) => jvp(f, [v], [x]).tangent)(x.clone()), [12, 96]);
    });
  }

  test('is differentiable by a variable that the function captures', () => {
    const w = tf.variable(tf.scalar(3));
    const scaled = withSlope((x) => [x.mul(w.square()), w.square()]);
    assertNear(tf.variableGrads(() => tf.grad(scaled)(1), [w]).grads[w.name], 6);
    w.dispose();
  });

  test('has the custom gradient if it is the value, or is computed from it', () => {
    // The ops that compute these values pass no gradient.
    const exp = withSlope((x) => Array(2).fill(stopGradient(x).exp()));
    const exp2 = withSlope((x) => {
      const value = tf.pow(2, stopGradient(x));
      return [value, value.mul(Math.LN2)];
    });
    const expInJavaScript = withSlope((x) => Array(2).fill(inJavaScript(x, Math.exp)));
    assertNear(nth(exp, 3)(1), Math.E);
    assertNear(nth(exp2, 3)(1), 2 * Math.LN2 ** 3);
    assertNear(nth(expInJavaScript, 3)(1), Math.E);
  });

  test('does not count the ops of the value beside the custom gradient', () => {
    const steep = withSlope((x) => [x.square(), x.mul(5)]);
    // The slope of steep² is 2 x² 5x, and with 5x for the slope of x², its own is 50x² + 10x².
    assertNear(nth((x) => steep(x).square(), 2)(1), 60);
  });

  test('is all that a first derivative keeps', () => {
    const x = tf.ones([2 ** 16]);
    const deep = withSlope((v) => {
      const next = (h) => {
        const result = h.relu();
        h.dispose();
        return result;
      };
      return [range(32).reduce(next, v.neg().neg()), tf.scalar(1)];
    });
    withinBytes(6 * 4 * x.size, () => assertNear(tf.grad(deep)(x).min(), 1));
  });

  test('throws at second order if JavaScript computed it', () => {
    const square = withSlope((x) => [x.square(), inJavaScript(x, (value) => 2 * value)]);
    assertNear(tf.grad(square)(3), 6);
    assert.throws(() => nth(square, 2)(3), /customGrad: it reads a tensor into JavaScript/);
  });

  test('throws at second order if it was saved before the inner gradient began', () => {
    const f = (x) => {
      const y = fourthPower(x);
      return tf.grad(() => y)(x);
    };
    assert.throws(() => tf.grad(f)(2), /customGrad: .* Call it inside that gradient/);
  });
});

describe('a gradient function that reads into JavaScript', () => {
  const READS = /higher derivative of \w+: its gradient function reads a tensor/;
  const squareWith = (gradient) =>
    tf.customGrad((x, save) => {
      save([x]);
      return {value: x.square(), gradFunc: (dy, [saved]) => gradient(dy, saved).mul(2)};
    });

  for (const [name, gradient] of Object.entries({
    dy: (dy, x) => inJavaScript(dy).mul(x),
    'a saved tensor': (dy, x) => dy.mul(inJavaScript(x)),
    'a tensor that it computes': (dy, x) => inJavaScript(dy.mul(x)),
  })) {
    test(`has a first derivative and no second, if it reads ${name}`, () => {
      assertNear(tf.grad(squareWith(gradient))(3), 6);
      assert.throws(() => nth(squareWith(gradient), 2)(3), READS);
      assert.throws(() => nth(checkpoint(squareWith(gradient)), 2)(3), READS);
    });
  }

  test('is refused when it is registered, too', (t) => {
    const stock = tf.getGradient('Neg');
    tf.registerGradient({kernelName: 'Neg', gradFunc: (dy) => ({x: () => inJavaScript(dy)})});
    t.after(() => tf.registerGradient(stock));
    assert.throws(() => jvp(tf.neg, [tf.scalar(1)], [tf.scalar(1)]), READS);
  });

  test('may read a condition', () => {
    const checked = squareWith((dy, x) => (dy.isNaN().dataSync()[0] ? x : dy.mul(x)));
    assertNear(nth(checked, 2)(3), 2);
  });

  test('may serve an inner gradient that is not differentiated', () => {
    const slope = tf.grad(squareWith((dy, x) => inJavaScript(dy.mul(x))));
    assertNear(tf.grad((x) => x.mul(stopGradient(slope(x))))(3), 6);
  });
});
