// stopGradient, checkpoint, jacobian and jvp.
import assert from 'node:assert/strict';
import {createRequire} from 'node:module';
import {after, before, describe, it} from 'node:test';

import {range} from '../support/arrays.mjs';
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
  });
}

describe('checkpoint', () => {
  it('saves only its arguments', () => {
    withoutLeaks(() => {
      const x = tf.ones([2 ** 16]);
      const layers = (count) => (h) => range(count).reduce((a) => a.relu(), h);
      const blocks = (h) => range(8).reduce((a) => checkpoint(layers(8))(a), h);
      withinBytes(20 * 4 * x.size, () => {
        assert.throws(() => tf.grad(layers(64))(x), /out of memory/);
        assertNear(tf.grad(blocks)(x).min(), 1);
      });
    });
  });

  it('nests, and has higher derivatives', () => {
    withoutLeaks(() => {
      const square = checkpoint((x) => x.square());
      const eighthPower = checkpoint((x) => square(checkpoint((y) => square(square(y)))(x)));
      assertNear(tf.grad(eighthPower)(1), 8);
      assertNear(tf.grad(tf.grad(tf.grad(eighthPower)))(1), 8 * 7 * 6);
    });
  });

  it('counts once a captured tensor from which its argument was made', () => {
    const cube = (x) => checkpoint((h) => h.mul(x))(x.square());
    assertNear(tf.grad(cube)(2), 12);
    assertNear(tf.grad(tf.grad(cube))(2), 12);
  });

  it('takes and returns arrays and objects', () => {
    withoutLeaks(() => {
      const block = checkpoint(({a}, [b], power) => ({same: a, parts: [a.pow(power), b.mul(a)]}));
      const f = (x) => {
        const {same, parts} = block({a: x}, [x.neg()], 3);
        return tf.addN([same, ...parts]);
      };
      assertNear(tf.grad(f)(2), 1 + 12 - 4);
    });
  });

  it('sees the values of its first run, although they were disposed or assigned since', () => {
    withoutLeaks(() => {
      const w = tf.variable(tf.scalar(3));
      const f = (x) => {
        const mask = tf.scalar(5);
        const y = checkpoint((h) => h.mul(mask).mul(w))(x);
        mask.dispose();
        w.assign(tf.scalar(100));
        return y;
      };
      assertNear(tf.grad(f)(1), 15);
      assertNear(w, 100);
      w.dispose();
    });
  });

  it('sees a variable that was disposed since, and harms no tensor that shared its data', () => {
    withoutLeaks(() => {
      const initial = tf.scalar(5);
      const f = (x) => {
        const w = tf.variable(initial);
        const y = checkpoint((h) => h.square().mul(w))(x);
        w.dispose();
        return y;
      };
      assertNear(tf.grad(f)(3), 30);
      assertNear(tf.grad(tf.grad(f))(3), 10);
      assertNear(initial, 5);
    });
  });

  it('passes nothing back from a result that is not used', () => {
    withoutLeaks(() => {
      const block = checkpoint((x) => [x.square(), x.mul(Infinity), tf.tensor(['label'])]);
      assertNear(tf.grad((x) => block(x)[0])(3), 6);
    });
  });

  it('finds the tensors in an instance of a class', () => {
    class Result {
      constructor(y) {
        this.y = y;
      }
    }
    const block = checkpoint((x) => new Result(x.square()));
    assertNear(tf.grad((x) => block(x).y.add(x))(3), 7);
  });

  it('lets the function change the arrays that it is given', () => {
    const block = checkpoint((stack) => stack.pop().square());
    assertNear(tf.grad((x) => block([x.neg(), x.mul(2)]))(3), 24);
  });

  it('drops the same units again', () => {
    withoutLeaks(() => {
      const dropTwice = checkpoint((x) => checkpoint(tf.dropout)(tf.dropout(x, 0.25), 0.25));
      const {value, grad} = tf.valueAndGrad(dropTwice)(tf.ones([256]));
      assert.ok(value.dataSync().includes(0));
      assertNear(grad, value.arraySync());
    });
  });

  it('refuses a layer that is built inside it, if that would shift the numbers of a dropout', () => {
    const slopeThrough = (after) => {
      const dense = tf.layers.dense({units: 8, useBias: false});
      return tf.valueAndGrad(checkpoint((x) => after(dense.apply(x))))(tf.ones([1, 1]));
    };
    assert.throws(() => slopeThrough((h) => tf.dropout(h, 0.5)), /other random ops.*build it/);
    const {value, grad} = slopeThrough((h) => h);
    assertNear(grad.sum(), value.sum().arraySync());
  });

  it('lets batch norm update its statistics once', () => {
    const norm = tf.layers.batchNormalization({momentum: 0.5});
    const block = checkpoint((x) => norm.apply(x, {training: true}));
    norm.build([null, 1]);
    norm.built = true;
    tf.grad(block)([[2], [6]]);
    assertNear(norm.movingMean.read(), [2]);
    assertNear(norm.movingVariance.read(), [2.5]);
  });

  it('says so if the second run returns other tensors', () => {
    let size = 1;
    withoutLeaks(() => {
      assert.throws(() => tf.grad(checkpoint((x) => x.tile([++size])))([1]), /ran again/);
    });
  });
});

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
