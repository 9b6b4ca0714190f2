// checkpoint: its gradients, its memory and its cost.
import assert from 'node:assert/strict';
import {createRequire} from 'node:module';
import {describe, it} from 'node:test';

import {range} from '../support/arrays.mjs';
import {wasmgrad} from '../support/backend.mjs';
import {Random} from '../support/random.mjs';
import {rows, titleOf} from '../support/table.mjs';
import {mapInputs, toTensor, withinBytes, withoutLeaks} from '../support/tensors.mjs';

const tf = createRequire(import.meta.url)('@tensorflow/tfjs');
const {checkpoint, jacobian, jvp, stopGradient} = wasmgrad;
const assertNear = (tensor, expected) =>
  tf.test_util.expectArraysClose(tensor.arraySync(), expected, 1e-5);
const test = (name, body) => it(name, (t) => withoutLeaks(() => body(t)));

describe('checkpoint', () => {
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

  it('takes a layer that is built inside it, before a dropout', () => {
    const dense = tf.layers.dense({units: 64, useBias: false});
    const block = checkpoint((x) => tf.dropout(dense.apply(x), 0.5));
    const {value, grad} = tf.valueAndGrad(block)(tf.ones([1, 1]));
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

  test('calls the function once, whatever the order', (t) => {
    const f = t.mock.fn((x) => x.square().square());
    assertNear(tf.grad(tf.grad(checkpoint(f)))(2), 48);
    assert.equal(f.mock.callCount(), 1);
  });

  test('keeps what a closure, an attribute and a JavaScript number were at the time', () => {
    const f = (x) => {
      const reps = [1];
      let h = x;
      let factor = 2;
      for (; factor < 4; factor++) h = checkpoint(() => h.tile(reps).mul(factor).square())();
      reps[0] = 5;
      return h;
    };
    // (3 (2x)²)² is 144 x⁴.
    assertNear(tf.grad(f)([1]), [576]);
  });

  it('keeps the state that a recurrent layer had', () => {
    const rnn = tf.layers.simpleRNN({
      units: 1,
      stateful: true,
      batchInputShape: [1, 1, 1],
      kernelInitializer: 'ones',
      recurrentInitializer: 'ones',
      activation: 'linear',
    });
    const block = checkpoint((x) => rnn.apply(x, {training: true}).square());
    // The state goes from 0 to 3 and then to 6, and the slope is twice the new state.
    for (const slope of [6, 12])
      assertNear(
        tf
          .grad(block)([[[3]]])
          .sum(),
        slope,
      );
  });

  test('keeps the mask that its argument had', () => {
    const f = (x) => {
      const masked = x.clone();
      masked.kerasMask = tf.tensor([1, 0]);
      const y = checkpoint((h) => h.mul(h.kerasMask ?? 1).square())(masked);
      masked.dispose();
      return y;
    };
    assertNear(tf.grad(f)([3, 4]), [6, 0]);
  });

  test('sees each value of a variable that it assigns', () => {
    const w = tf.variable(tf.scalar(2));
    const block = checkpoint((x) => {
      const first = x.mul(w);
      w.assign(w.add(1));
      return first.mul(w).square();
    });
    assertNear(tf.grad(block)(1), 72);
    assertNear(w, 3);
    w.dispose();
  });

  test('passes gradients to a tensor that leaves it other than as its result', () => {
    const f = (x) => {
      let penalty;
      const y = checkpoint((h) => {
        penalty = tf.keep(h.square().square());
        return h.neg();
      })(x);
      const loss = y.add(penalty);
      penalty.dispose();
      return loss;
    };
    assertNear(tf.grad(f)(2), 31);
    assertNear(tf.grad(tf.grad(f))(2), 48);
  });

  test('holds stopGradient, a customGrad and another gradient', () => {
    const steep = tf.customGrad((x, save) => {
      save([x.mul(5)]);
      return {value: x.square(), gradFunc: (dy, [slope]) => dy.mul(slope)};
    });
    const slopeOfCube = tf.grad(checkpoint((x) => x.square().mul(x)));
    for (const [f, slope] of [
      [(x) => stopGradient(x.square()).mul(x), 4],
      [(x) => steep(x.add(1)).square(), 2 * 9 * 15],
      [(x) => slopeOfCube(x.add(1)).square(), 2 * 27 * 18],
    ]) {
      assertNear(tf.grad(checkpoint(f))(2), slope);
    }
  });

  test('works under jacobian and jvp', () => {
    const square = checkpoint((x) => x.neg().square());
    const f = checkpoint((x) => square(square(x)));
    const x = tf.tensor([1, 2]);
    assertNear(jacobian(f)(x).flatten(), [4, 0, 0, 32]);
    assertNear(jvp(f, [x], [x]).tangent, [4, 64]);
  });

  test("does not run a user's kernel again", (t) => {
    const stock = tf.getKernel('Neg', 'wasmgrad');
    const kernelFunc = t.mock.fn(stock.kernelFunc);
    tf.unregisterKernel('Neg', 'wasmgrad');
    tf.registerKernel({...stock, kernelFunc});
    t.after(() => tf.registerKernel(stock));
    const block = checkpoint((x) => x.mul(tf.scalar(3).neg().add(1)));
    assertNear(tf.grad(block)(1), -2);
    assert.equal(kernelFunc.mock.callCount(), 1);
  });

  it('lets the function change the backend', async (t) => {
    t.after(() => tf.setBackend('wasmgrad'));
    await tf.setBackend('cpu');
    await tf.setBackend('wasmgrad');
    const block = checkpoint((x) => {
      const h = x.square();
      tf.setBackend('cpu');
      return h.square().square();
    });
    assertNear(tf.grad(block)(1), 8);
  });

  test('leaves nothing behind after an error', () => {
    const failing = checkpoint((x) => x.square().square().reshape([7]));
    assert.throws(() => tf.grad(failing)([1]), /7/);
    const x = tf.ones([2 ** 16]);
    const f = (h) => {
      const y = checkpoint((a) => a.sin().sin().sin().sum())(h);
      wasmgrad.setMemoryLimit(tf.memory().heapBytesInUse + 6 * x.size);
      return y;
    };
    withinBytes(2 ** 30, () => assert.throws(() => tf.grad(f)(x), /Sin: out of memory/));
  });
});

test('every kernel of the op table gives the same values when a checkpoint runs it again', () => {
  for (const row of rows) {
    const {inputs, attrs} = row.sample(new Random(`${titleOf(row)} checkpoint`));
    const tensors = mapInputs(inputs, toTensor);
    let values;
    // The slope of this product is the kernel's outputs, as the backward pass has them.
    const product = (x) => {
      const outputs = [tf.engine().runKernel(row.kernel, tensors, attrs)].flat();
      const numbers = outputs.filter(({dtype}) => dtype !== 'string');
      const flat = tf.concat([tf.zeros([1]), ...numbers.map((y) => y.toFloat().flatten())]);
      values = flat.dataSync();
      return flat.mul(x);
    };
    const size = product(tf.scalar(1)).size;
    const slope = tf.grad(checkpoint(product))(tf.ones([size]));
    assert.deepEqual(slope.dataSync(), values, titleOf(row));
  }
});

describe("a checkpoint's memory", () => {
  const SIZE = 2 ** 16;
  const repeated = (count, f) => (x) => range(count).reduce((h) => f(h), x);
  const relu = (x) => x.relu();
  const customRelu = tf.customGrad((x, save) => {
    const value = x.relu();
    save([value]);
    return {value, gradFunc: (dy, [y]) => dy.mul(y.step())};
  });
  const twoRows = (f) => (x) => jacobian((v) => f(v).slice(0, 2))(x).sum(0);
  const inBlocks = (layer) => repeated(8, checkpoint(repeated(8, layer)));
  const halved = (count) => (count > 1 ? checkpoint(repeated(2, halved(count / 2))) : relu);

  for (const [name, differentiate, f, activations] of [
    ['in blocks', tf.grad, inBlocks(relu), 20],
    ['around a customGrad', tf.grad, inBlocks(customRelu), 20],
    ['under jacobian', twoRows, inBlocks(relu), 22],
    ['when nested', tf.grad, halved(64), 12],
  ]) {
    test(`holds at most ${activations} of 64 activations ${name}`, () => {
      const x = tf.ones([SIZE]);
      withinBytes(activations * 4 * SIZE, () => {
        assert.throws(() => differentiate(repeated(64, relu))(x), /out of memory/);
        assertNear(differentiate(f)(x).slice(0, 2), [1, 1]);
      });
    });
  }

  test('holds no input that the backward pass does not need', () => {
    const addsUpload = checkpoint((x) =>
      x
        .sin()
        .sin()
        .add(tf.zeros([SIZE]).sum()),
    );
    withinBytes(2 * 4 * SIZE, () => assertNear(tf.grad(repeated(8, addsUpload))(0), 1));
  });
});

describe("a checkpoint's cost", () => {
  test('is the same for each block, however many there are', (t) => {
    const made = t.mock.method(tf.engine(), 'trackTensor');
    const tensorsMade = (blocks) => {
      const weights = range(blocks).map(() => tf.variable(tf.scalar(1)));
      const block = checkpoint((h, w) => h.mul(w).tanh());
      const before = made.mock.callCount();
      tf.variableGrads(() => weights.reduce((h, w) => block(h, w), tf.scalar(1)), weights);
      tf.dispose(weights);
      return made.mock.callCount() - before;
    };
    const [ten, twenty, hundred] = [10, 20, 100].map(tensorsMade);
    assert.ok(twenty > ten);
    assert.equal(hundred - ten, 9 * (twenty - ten));
  });

  it('is one more run of the kernels that the gradient reads, and of no others', async () => {
    const f = checkpoint((x) => x.sin().exp().tanh().neg());
    const {kernels} = await tf.profile(() => tf.grad(f)(1));
    const runsOf = (wanted) => kernels.filter(({name}) => name === wanted).length;
    assert.deepEqual(['Sin', 'Exp', 'Tanh'].map(runsOf), [2, 2, 2]);
    // The second Neg is the gradient of the first.
    assert.equal(runsOf('Neg') + runsOf('NegGrad'), 2);
  });
});
