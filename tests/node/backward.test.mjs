// The backward pass: what it saves, when it frees, and what it does with errors and many slices.
import assert from 'node:assert/strict';
import {describe, it} from 'node:test';

import {range, sizeOf, total} from '../support/arrays.mjs';
import {tf} from '../support/backend.mjs';
import {withFlag} from '../support/replay.mjs';
import {withinBytes, withoutLeaks} from '../support/tensors.mjs';

const {expectArraysClose} = tf.test_util;
const SHAPE = [1024, 64];
const ACTIVATION = 4 * sizeOf(SHAPE);

/** Applies `layer` many times, and keeps nothing but what the tape saves. */
const repeat = (count, layer) => (x) =>
  range(count).reduce((h) => {
    const next = tf.tidy(() => layer(h));
    if (h !== x) h.dispose();
    return next;
  }, x);

/** Checks that the slope of f at 1 is 1, with room for only this many activations. */
function assertFits(activations, makeF) {
  withoutLeaks(() => {
    const [x, f] = [tf.ones(SHAPE), makeF()];
    const slope = withinBytes(activations * ACTIVATION, () => tf.grad(f)(x));
    assert.deepEqual(new Set(slope.dataSync()), new Set([1]));
  });
}

describe('memory', () => {
  it('is one activation for each layer with a relu', () => {
    assertFits(24 + 4, () => {
      const w = tf.eye(64);
      return repeat(24, (h) => tf.relu(tf.matMul(h, w)));
    });
  });

  it('is not spent on a factor that only a constant would need', () => {
    assertFits(8, () => {
      const [w, image, mask] = [tf.eye(64), tf.ones([1, 1, 1, 1]), tf.ones([64])];
      const convolve = (h) => tf.conv2d(tf.reshape(h, [1, ...SHAPE, 1]), image, 1, 'same');
      const product = (h) => tf.fused.matMul({a: tf.matMul(h, w), b: w});
      return repeat(12, (h) => tf.div(tf.mul(product(tf.reshape(convolve(h), SHAPE)), mask), 1));
    });
  });

  it('is not spent on what does not depend on x, or does so only through a step', () => {
    const trunk = repeat(24, (h) => tf.square(h));
    assertFits(5, () => (x) => tf.mul(x, trunk(tf.ones(SHAPE))));
    assertFits(5, () => (x) => tf.mul(x, trunk(tf.round(x))));
  });

  it('is given back as the backward pass goes', () => {
    let left;
    const spy = tf.customGrad((x) => ({
      value: tf.clone(x),
      gradFunc: (dy) => ((left = tf.memory().heapBytesInUse), dy),
    }));
    withoutLeaks(() => {
      const x = tf.ones(SHAPE);
      const before = tf.memory().heapBytesInUse;
      // A deferred pass has run none of its kernels yet when it comes to the spy.
      withFlag('WASMGRAD_JIT', false, () =>
        tf.grad((at) => tf.sum(repeat(24, tf.tanh)(spy(at))))(x),
      );
      assert.ok(left - before < 2 * ACTIVATION, `${left - before} bytes were left`);
    });
  });
});

describe('an error', () => {
  const failing = tf.customGrad((x, save) => {
    save([tf.exp(x)]);
    return {value: tf.neg(x), gradFunc: () => assert.fail('in the gradient')};
  });
  const functions = {
    'in the forward pass': (x) => tf.sum(tf.logSoftmax(failing(tf.exp(x))), 5),
    'in the backward pass': (x) => tf.exp(failing(tf.exp(x))),
    'in an inner gradient': (x) => tf.grad((y) => tf.exp(failing(y)))(tf.exp(x)),
    'for a result that does not depend on x': () => tf.ones([2]),
  };
  for (const [where, f] of Object.entries(functions)) {
    it(`${where} leaves nothing, even outside tf.tidy`, () => {
      const x = tf.ones([2, 2]);
      const before = tf.memory();
      assert.throws(() => tf.valueAndGrad(f)(x));
      assert.deepEqual(tf.memory(), before);
      assert.deepEqual(tf.grad(tf.square)(3).arraySync(), 6);
    });
  }

  it('for lack of memory leaves room for a smaller batch', () => {
    const slope = tf.grad(repeat(16, tf.relu));
    withoutLeaks(() => {
      const [large, small] = [tf.ones(SHAPE), tf.ones([128, 64])];
      withinBytes(4 * ACTIVATION, () => {
        assert.throws(() => slope(large), /out of memory/);
        assert.equal(tf.min(slope(small)).arraySync(), 1);
      });
    });
  });
});

describe("the caller's arrays", () => {
  it('may be reordered after unstack', () => {
    const reversed = (x) => tf.stack(tf.unstack(x).reverse());
    assert.deepEqual(tf.grad(reversed)([1, 1, 1], [10, 20, 30]).arraySync(), [30, 20, 10]);
  });

  it('may be changed after they were inputs or attributes', () => {
    const f = (x) => {
      const [begin, parts] = [[0], []];
      for (; begin[0] < 3; begin[0]++) parts.push(tf.mul(tf.slice(x, begin, [1]), begin[0] + 1));
      const sum = tf.engine().runKernel('AddN', parts);
      parts.length = 0;
      return sum;
    };
    assert.deepEqual(tf.grad(f)([1, 1, 1]).arraySync(), [1, 2, 3]);
  });

  it('and its dy are left alone', () => {
    const dy = tf.tensor([2]);
    tf.dispose(tf.grad((x) => tf.add(tf.clone(x), 0))([1], dy));
    assert.deepEqual(dy.arraySync(), [2]);
  });
});

describe('a gradient', () => {
  const f = (x) => tf.square(tf.sin(x));
  const slope = Math.sin(2 * 0.5);

  it('may be taken inside a gradient function', () => {
    const recomputed = tf.customGrad((x, save) => {
      save([x]);
      return {value: f(x), gradFunc: (dy, [at]) => tf.grad(f)(at, dy)};
    });
    withoutLeaks(() => {
      const first = tf.grad((x) => recomputed(x));
      expectArraysClose([first(0.5).arraySync()], [slope], 1e-6);
      expectArraysClose([tf.grad(first)(0.5).arraySync()], [2 * Math.cos(2 * 0.5)], 1e-6);
    });
  });

  it('may be taken inside the value of a customGrad', () => {
    const scaled = tf.customGrad((x) => {
      const factor = tf.grad(f)(x).arraySync();
      return {value: f(x), gradFunc: (dy) => tf.mul(dy, factor)};
    });
    expectArraysClose(
      [
        tf
          .grad((x) => scaled(x))(0.5)
          .arraySync(),
      ],
      [slope],
      1e-6,
    );
  });

  it('passes once through a customGrad that returns its input', () => {
    const reverse = tf.customGrad((x) => ({value: x, gradFunc: (dy) => tf.mul(dy, -3)}));
    assert.equal(
      tf
        .grad((x) => tf.add(reverse(x), x))(1)
        .arraySync(),
      -2,
    );
  });

  it('of a linear function of a recorded value has the slope zero', () => {
    const curvature = tf.grad(tf.grad((u) => tf.mul(u, 3)));
    assert.equal(
      tf
        .grad((w) => tf.add(curvature(tf.mul(w, 2)), w))(1)
        .arraySync(),
      1,
    );
  });

  it('may be taken by a tensor that the outer gradient does not watch', () => {
    // u = 2 t w + t, so du/dt = 2 w + 1, whose slope by w is 2.
    const t = tf.scalar(5);
    const byT = (w) => {
      const u = tf.add(tf.mul(tf.mul(t, tf.scalar(2)), w), t);
      return tf.grad(() => u)(t);
    };
    assert.equal(tf.valueAndGrad(byT)(tf.scalar(3)).value.arraySync(), 7);
  });
});

describe('the gradient of many selections from one tensor', () => {
  const index = (i) => tf.tensor([i], [1], 'int32');
  // Each takes the elements i and i + 1.
  const selections = {
    slice: (x, i) => tf.slice(x, i, 2),
    stridedSlice: (x, i) => tf.stridedSlice(x, [i], [i + 2], [1]),
    gather: (x, i) => tf.gather(x, [i, i + 1]),
    gatherND: (x, i) => tf.gatherND(x, tf.stack([index(i), index(i + 1)])),
  };

  for (const [name, select] of Object.entries(selections)) {
    const cubes = (x) => tf.sum(tf.pow(tf.concat(range(x.size - 1).map((i) => select(x, i))), 3));

    it(`is right for ${name}, at two orders`, () => {
      withoutLeaks(() => {
        const uses = range(50).map((i) => (i === 0 || i === 49 ? 1 : 2));
        const [first, second] = [tf.grad(cubes), tf.grad(tf.grad(cubes))];
        assert.deepEqual(
          first(range(50)).arraySync(),
          uses.map((n, i) => n * 3 * i ** 2),
        );
        assert.deepEqual(
          second(range(50)).arraySync(),
          uses.map((n, i) => n * 6 * i),
        );
      });
    });

    it(`writes a number of elements that is linear in their size, for ${name}`, async () => {
      const written = async (size) => {
        const {kernels} = await tf.profile(() => tf.tidy(() => void tf.grad(cubes)(range(size))));
        return total(kernels.flatMap(({outputShapes}) => outputShapes.map(sizeOf)));
      };
      assert.ok((await written(1000)) < 11 * (await written(100)));
    });
  }
});

for (const name of ['adam', 'adamax']) {
  it(`${name} needs room for the temporaries of a few variables only`, () => {
    const size = 2 ** 19;
    const weights = range(8).map(() => tf.tidy(() => tf.variable(tf.zeros([size]))));
    const ones = tf.ones([size]);
    const gradients = Object.fromEntries(weights.map((w) => [w.name, ones]));
    const optimizer = tf.train[name](0.25);
    // Its state takes two tensors a variable, and the temporaries of one variable fourteen.
    withinBytes((2 * 8 + 8 + 14) * 4 * size, () =>
      range(3).forEach(() => optimizer.applyGradients(gradients)),
    );
    // A steady gradient moves every weight by the learning rate at each step.
    for (const w of weights) expectArraysClose(w.dataSync().subarray(0, 1), [-0.75], 1e-4);
    assert.equal(optimizer.iterations, 3);
    tf.dispose([ones, weights]);
    optimizer.dispose();
  });
}
