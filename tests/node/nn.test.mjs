// The norms, GELU and cross-entropy of `nn`, against double precision. The op table checks their
// kernels on small shapes.
import assert from 'node:assert/strict';
import {describe, it} from 'node:test';

import {floats, range} from '../support/arrays.mjs';
import {wasmgrad} from '../support/backend.mjs';
import {crossEntropy, crossEntropyGradient} from '../support/cross-entropy.mjs';
import {Objective} from '../support/derivatives.mjs';
import {GELUS} from '../support/functions.mjs';
import {tf} from '../support/node-entry.mjs';
import {norm, normGradients} from '../support/norms.mjs';
import {Random} from '../support/random.mjs';
import {assertAllClose, pure, WARM_UP} from '../support/replay.mjs';
import {FIRST_ORDER_TOLERANCE, SECOND_ORDER_TOLERANCE} from '../support/table.mjs';
import {mapInputs, toArray, toTensor, withinBytes, withoutLeaks} from '../support/tensors.mjs';

const {nn} = wasmgrad;
const EPSILON = 1e-5;
const BACKENDS = ['wasmgrad', 'cpu'];

const normRow = (kernel, op, attrs = {}) => ({
  op,
  inputsOf: (random, shape) => ({
    x: random.floats(shape),
    scale: random.floats(shape.slice(-1)),
    ...(kernel !== 'RmsNorm' && {offset: random.floats(shape.slice(-1))}),
  }),
  reference: (inputs) => norm(kernel, inputs, {epsilon: EPSILON, ...attrs})[0],
  gradients: (inputs) => normGradients(kernel, inputs, {epsilon: EPSILON, ...attrs}),
});

const geluRow = ({value, slope}, options) => ({
  op: ({x}) => nn.gelu(x, options),
  inputsOf: (random, shape) => ({x: random.floats(shape, -5, 5)}),
  reference: ({x}) => x.map(value),
  gradients: ({x, dy}) => [x.map((v, i) => slope(v) * dy.data[i])],
});

const OPS = {
  layerNorm: normRow('LayerNorm', ({x, scale, offset}) => nn.layerNorm(x, scale, offset)),
  rmsNorm: normRow('RmsNorm', ({x, scale}) => nn.rmsNorm(x, scale)),
  groupNorm: normRow('GroupNorm', ({x, scale, offset}) => nn.groupNorm(x, 2, scale, offset), {
    groups: 2,
  }),
  gelu: geluRow(GELUS.Gelu),
  'gelu, approximate': geluRow(GELUS.GeluTanh, {approximate: true}),
  crossEntropy: {
    op: ({logits, labels}) => nn.crossEntropy(logits, labels),
    inputsOf: (random, shape) => ({
      logits: random.floats(shape, -6, 6),
      labels: random.ints(shape.slice(0, -1), -1, shape.at(-1) - 1),
    }),
    reference: (inputs) => crossEntropy(inputs)[0],
    gradients: (inputs) => [crossEntropyGradient(inputs)],
  },
};

function itOn(backend, title, test) {
  it(`${title}, on ${backend}`, async () => {
    await tf.setBackend(backend);
    try {
      withoutLeaks(test);
    } finally {
      await tf.setBackend('wasmgrad');
    }
  });
}

function valueAndGradients(op, {dy, ...inputs}) {
  const names = Object.keys(inputs).filter((name) => inputs[name].dtype === 'float32');
  const f = (...xs) => op({...inputs, ...Object.fromEntries(names.map((n, i) => [n, xs[i]]))});
  const xs = names.map((name) => inputs[name]);
  const {value, grads} = tf.valueAndGrads(f)(xs, dy);
  return [value, ...grads];
}

/** `run` takes the tensors, and gives the value and the gradients. */
function check(row, inputs, run = (tensors) => valueAndGradients(row.op, tensors)) {
  const value = row.reference(inputs);
  const all = {...inputs, dy: new Random('dy').floats(value.shape)};
  const actual = run(mapInputs(all, toTensor)).map(toArray);
  assertAllClose(actual, [value, ...row.gradients(all)].slice(0, actual.length), 'it', 5e-6);
}

for (const [name, row] of Object.entries(OPS)) {
  describe(`nn.${name}`, () => {
    const random = new Random(name);

    for (const backend of BACKENDS) {
      itOn(backend, 'has the right value and gradients', () =>
        check(row, row.inputsOf(random, [3, 5, 14])),
      );

      itOn(backend, 'has the right second derivatives', () => {
        const objective = new Objective(row, {inputs: row.inputsOf(random, [2, 3, 6])}, random);
        objective.checkFirstOrder(FIRST_ORDER_TOLERANCE, name);
        assert.ok(objective.checkSecondOrder(SECOND_ORDER_TOLERANCE, name));
      });

      itOn(backend, 'has the right third derivative', () => {
        const inputs = row.inputsOf(random, [2, 6]);
        const [[key, x]] = Object.entries(inputs);
        const [direction, weights] = [x, row.reference(inputs)].map((v) => random.floats(v.shape));
        const exact = (t) => {
          const y = row.reference({...inputs, [key]: x.map((v, i) => v + t * direction.data[i])});
          return y.data.reduce((sum, v, i) => sum + v * weights.data[i], 0);
        };
        const h = 1e-3;
        const want = (exact(2 * h) - 2 * exact(h) + 2 * exact(-h) - exact(-2 * h)) / (2 * h ** 3);
        const tensors = mapInputs(inputs, toTensor);
        const along = (t) => tf.add(tensors[key], tf.mul(t, toTensor(direction)));
        const f = (t) => tf.sum(tf.mul(row.op({...tensors, [key]: along(t)}), toTensor(weights)));
        const got = tf
          .grad(tf.grad(tf.grad(f)))(tf.scalar(0))
          .arraySync();
        assert.ok(Math.abs(got - want) < 1e-3 * Math.max(1, Math.abs(want)), `${got}, ${want}`);
      });

      itOn(backend, 'takes an empty batch', () => {
        const inputs = row.inputsOf(random, [0, 4]);
        assert.deepEqual(toArray(row.op(mapInputs(inputs, toTensor))), row.reference(inputs));
      });
    }

    for (const [way, compile] of Object.entries({deferred: wasmgrad.jit, replayed: pure})) {
      it(`is right when it is ${way}`, () => {
        let runs = 0;
        const step = compile((tensors) => (runs++, valueAndGradients(row.op, tensors)));
        for (let i = 0; i < WARM_UP + 2; i++) {
          tf.tidy(() => check(row, row.inputsOf(random, [4, 9, 22]), step));
        }
        assert.equal(runs, way === 'replayed' ? WARM_UP : WARM_UP + 2);
        step.dispose();
      });
    }
  });
}

describe('the norms', () => {
  for (const name of ['layerNorm', 'rmsNorm', 'groupNorm']) {
    const [row, random] = [OPS[name], new Random(`${name} at size`)];
    const withLargeMean = (shape) => ({
      ...row.inputsOf(random, shape),
      x: random.floats(shape, 100_000, 100_002),
    });

    for (const shape of [
      [2, 128, 768],
      [1, 300_002],
      [2, 40_001, 6],
    ]) {
      itOn('wasmgrad', `${name} keeps its digits at a large mean and the shape [${shape}]`, () =>
        check(row, withLargeMean(shape)),
      );
    }

    for (const backend of BACKENDS) {
      itOn(backend, `${name} keeps its digits at a large mean`, () =>
        check(row, withLargeMean([3, 5, 64])),
      );

      itOn(backend, `${name} needs no scale and no offset`, () => {
        const x = random.floats([3, 5, 8]);
        for (const absent of [undefined, null]) {
          const op = (tensors) => row.op({...tensors, scale: absent, offset: absent});
          check({...row, op}, {x});
        }
      });
    }

    itOn('wasmgrad', `${name} is right when its first value is far from the rest`, () => {
      const inputs = row.inputsOf(random, [1, 4096, 64]);
      inputs.x.data[0] = 1e6;
      check(row, inputs);
    });

    itOn('wasmgrad', `${name} needs no memory for an empty batch of many channels`, () => {
      const x = tf.zeros([0, 2 ** 28]);
      assert.deepEqual(withinBytes(10_000, () => row.op({x})).shape, x.shape);
    });

    itOn('wasmgrad', `${name} keeps a NaN to its own sample`, () => {
      const y = row.op({x: tf.tensor([1, NaN, 3, 4, 5, 6, 7, 9], [2, 4])}).arraySync();
      assert.ok(Number.isNaN(y[0][0]) && y[1].every(Number.isFinite), `${y}`);
    });
  }

  itOn('wasmgrad', 'do not keep their result for the backward pass', () => {
    const x = tf.ones([64, 1024]);
    let held;
    tf.grad((at) => {
      const before = tf.memory().heapBytesInUse;
      const total = tf.tidy(() => tf.sum(nn.layerNorm(at)));
      held = tf.memory().heapBytesInUse - before;
      return total;
    })(x);
    assert.ok(held < x.size, `${held} bytes`);
  });

  for (const backend of BACKENDS) {
    itOn(backend, 'use the epsilon that they are given', () => {
      const x = tf.tensor([[-3, 3]]);
      const results = [
        nn.layerNorm(x, null, null, 7),
        nn.rmsNorm(x, null, 7),
        nn.groupNorm(x, 1, null, null, 7),
      ];
      for (const y of results) tf.test_util.expectArraysClose(y.dataSync(), [-0.75, 0.75], 1e-6);
    });
  }
});

describe('GELU', () => {
  const points = range(4001).map((i) => Math.fround(-15 + i / 160));
  const worst = (got, errorOf) => Math.max(...points.map((x, i) => errorOf(got[i], x)));
  const relative = (got, want) => Math.abs(got - want) / Math.max(Math.abs(want), 1e-36);

  for (const [name, {value, slope}] of Object.entries(GELUS)) {
    const gelu = (x) => nn.gelu(x, {approximate: name === 'GeluTanh'});

    // These bounds are those of docs/accuracy.md.
    itOn('wasmgrad', `${name} and its slope are within their bounds`, () => {
      const x = tf.tensor(points);
      const [values, slopes] = [gelu(x).dataSync(), tf.grad(gelu)(x).dataSync()];
      const errors = [
        worst(values, (y, at) => relative(y, value(at)) / (at > -2 ? 1e-6 : 2e-5)),
        worst(slopes, (y, at) => (at > -2 ? Math.abs(y - slope(at)) / 3e-7 : 0)),
        worst(slopes, (y, at) => (at > -2 ? 0 : relative(y, slope(at)) / 2e-5)),
      ];
      assert.ok(Math.max(...errors) <= 1, `${errors}`);
    });

    itOn('cpu', `${name} keeps its digits in the negative tail`, () => {
      const values = gelu(tf.tensor(points)).dataSync();
      assert.ok(worst(values, (y, at) => relative(y, value(at))) < 5e-5);
    });

    for (const backend of BACKENDS) {
      itOn(backend, `${name} has its limits at the ends`, () => {
        const x = tf.tensor([-Infinity, -1e30, 0, 2 ** 100, Infinity, NaN]);
        const read = (y) => Array.from(y.dataSync(), (v) => v + 0);
        assert.deepEqual(read(gelu(x)), [0, 0, 0, 2 ** 100, Infinity, NaN]);
        const slopes = tf
          .grad(gelu)(tf.tensor([-1e30, 0, 1e30]))
          .dataSync();
        tf.test_util.expectArraysClose(slopes, [0, 0.5, 1], 1e-6);
      });
    }
  }

  it('joins a chain under jit', () => {
    const f = pure((x) => tf.mul(nn.gelu(tf.add(x, 1)), x));
    for (let i = 0; i <= WARM_UP; i++) tf.tidy(() => void f(tf.fill([64], i)));
    assert.match(wasmgrad.jit.explain(f), /Add.*Gelu.*Multiply/);
    f.dispose();
  });
});

describe('cross-entropy', () => {
  const VOCABULARY = 50_257;
  const ids = (values) => tf.tensor1d(values, 'int32');

  itOn('wasmgrad', "is right for GPT-2's vocabulary", () =>
    check(OPS.crossEntropy, OPS.crossEntropy.inputsOf(new Random('words'), [2, 3, VOCABULARY])),
  );

  itOn('wasmgrad', 'needs no memory beside its gradient', () => {
    const [logits, labels] = [tf.zeros([16, VOCABULARY]), ids(range(16))];
    const loss = (z) => tf.mean(nn.crossEntropy(z, labels));
    const value = withinBytes(20_000, () => loss(logits).arraySync());
    assert.ok(Math.abs(value - Math.log(VOCABULARY)) < 1e-5);
    withinBytes(4 * logits.size + 20_000, () => tf.grad(loss)(logits));
  });

  for (const backend of BACKENDS) {
    itOn(backend, 'ignores masked classes, and any logits in padding', () => {
      const rows = [0, -Infinity, 0, -Infinity, -Infinity, -Infinity, NaN, Infinity, 1];
      const logits = floats([...rows, 1e8, 1e8, -1e8], [4, 3]);
      const [loss, gradient] = valueAndGradients(OPS.crossEntropy.op, {
        logits: toTensor(logits),
        labels: ids([2, -1, -100, 0]),
        dy: tf.ones([4]),
      });
      assertAllClose(
        [loss, gradient].map(toArray),
        [
          floats([Math.LN2, 0, 0, Math.LN2]),
          floats([0.5, 0, -0.5, 0, 0, 0, 0, 0, 0, -0.5, 0.5, 0], [4, 3]),
        ],
        'it',
        1e-6,
      );
    });

    itOn(backend, 'names an id past the classes', () =>
      assert.throws(() => nn.crossEntropy(tf.ones([2, 3]), ids([1, 37])), /the id 37 is out of/),
    );
  }
});

for (const backend of BACKENDS) {
  itOn(backend, 'bad arguments get a clear error', () => {
    const [x, ids] = [tf.ones([2, 6]), tf.zeros([2], 'int32')];
    for (const [call, error] of [
      [() => nn.layerNorm([1, 2]), /nn.layerNorm: x must be a tensor of float32, but is not a/],
      [() => nn.layerNorm(tf.scalar(1)), /x must have rank 1 or more/],
      [() => nn.layerNorm(x, tf.ones([3])), /scale must have shape \[6\], but has shape \[3\]/],
      [() => nn.layerNorm(x, null, 1e-5), /offset must be a tensor/],
      [() => nn.rmsNorm(ids), /nn.rmsNorm: x must be a tensor of float32, but is int32/],
      [() => nn.rmsNorm(x, null, -1), /epsilon must be a finite number >= 0, but is -1/],
      [() => nn.groupNorm(x, 4), /6 channels cannot form 4 equal groups/],
      [() => nn.groupNorm(x, 1.5), /cannot form 1.5 equal groups/],
      [() => nn.groupNorm(tf.ones([6]), 2), /x must have rank 2 or more/],
      [() => nn.gelu(x, true), /nn.gelu: the options must be/],
      [() => nn.gelu(x, {approximate: 'none'}), /the options must be/],
      [() => nn.crossEntropy(x, tf.zeros([2])), /ids must be a tensor of int32, but is float32/],
      [() => nn.crossEntropy(x, tf.zeros([2, 1], 'int32')), /ids must have shape \[2\]/],
      [() => nn.crossEntropy(tf.ones([2, 0]), ids), /logits must have classes/],
    ]) {
      assert.throws(call, error);
    }
  });
}
