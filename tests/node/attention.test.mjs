// nn.attention at sizes that cross the edges of its tiles, and on every backend.
import assert from 'node:assert/strict';
import {createRequire} from 'node:module';
import {after, before, describe, it} from 'node:test';

import {build, range} from '../support/arrays.mjs';
import {attention, attentionGradients} from '../support/attention.mjs';
import {tf, wasmgrad} from '../support/backend.mjs';
import {Objective} from '../support/derivatives.mjs';
import {Random} from '../support/random.mjs';
import {assertAllClose, assertAsEager, sample, WARM_UP} from '../support/replay.mjs';
import {rows, SECOND_ORDER_TOLERANCE, VALUE_TOLERANCE} from '../support/table.mjs';
import {mapInputs, toArray, toTensor, withinBytes, withoutLeaks} from '../support/tensors.mjs';

const {nn} = wasmgrad;
const require = createRequire(import.meta.url);

function draw([batch, heads, queries, keys], {keyHeads = heads, depth = 8, width = depth} = {}) {
  const random = new Random(`${[batch, heads, queries, keys, depth]}`);
  return {
    q: random.floats([batch, heads, queries, depth]),
    k: random.floats([batch, keyHeads, keys, depth]),
    v: random.floats([batch, keyHeads, keys, width]),
    dy: random.floats([batch, heads, queries, width]),
  };
}

const maskOf = (shape, sees) => build(shape, (...index) => Number(sees(...index)), 'bool');

/** The result, and the gradients of q, k and v. */
function outcome(inputs, attrs) {
  let results;
  withoutLeaks(() => {
    const {q, k, v, dy, mask} = mapInputs(inputs, toTensor);
    const f = (...xs) => nn.attention(...xs, {...attrs, mask});
    const {value, grads} = tf.valueAndGrads(f)([q, k, v], dy);
    results = [value, ...grads].map(toArray);
  });
  return results;
}

function check(inputs, attrs = {}) {
  const expected = [attention(inputs, attrs)[0], ...attentionGradients(inputs, attrs)];
  const label = `q [${inputs.q.shape}], mask [${inputs.mask?.shape}], ${JSON.stringify(attrs)}`;
  assertAllClose(outcome(inputs, attrs), expected, label, VALUE_TOLERANCE);
}

/** x, with NaN and both infinities at the chosen times. */
const spoil = (x, isChosen) =>
  x.map((value, i) =>
    isChosen(Math.floor(i / x.shape[3]) % x.shape[2]) ? [NaN, Infinity, -Infinity][i % 3] : value,
  );
const atTimes = (x, isChosen) =>
  x.data.filter((_, i) => isChosen(Math.floor(i / x.shape[3]) % x.shape[2]));

function itHidesGarbage() {
  for (const queries of [1, 50]) {
    it(`gives ${queries} queries the same bits when hidden keys hold garbage`, () => {
      const isHidden = (j) => j < 3 || j % 7 === 5 || j > 110;
      const clean = {...draw([1, 2, queries, 130]), mask: maskOf([130], (j) => !isHidden(j))};
      const dirty = {...clean, k: spoil(clean.k, isHidden), v: spoil(clean.v, isHidden)};
      assertAllClose(outcome(dirty), outcome(clean), 'with garbage', 0);
    });
  }

  for (const name of ['k', 'v']) {
    it(`shows garbage in ${name} only to the queries that see it`, () => {
      const clean = draw([1, 1, 100, 100]);
      const dirty = {...clean, [name]: spoil(clean[name], (j) => j === 70)};
      const [got, want] = [dirty, clean].map((inputs) => outcome(inputs, {causal: true}));
      for (const i of [0, 1]) {
        const [early, expected] = [got[i], want[i]].map((x) => atTimes(x, (t) => t < 70));
        assert.ok(early.every((value, n) => value === expected[n]));
        assert.ok(!atTimes(got[i], (t) => t >= 70).some(Number.isFinite));
      }
    });
  }

  it('gives zeros to a query that sees nothing, whatever it holds', () => {
    const isBlind = (i) => i % 9 === 0 || i >= 48;
    const clean = {...draw([1, 1, 60, 20]), mask: maskOf([60, 1], (i) => !isBlind(i))};
    const got = outcome({...clean, q: spoil(clean.q, isBlind)});
    assertAllClose(got, outcome(clean), 'with garbage', 0);
    for (const x of got.slice(0, 2)) assert.ok(atTimes(x, isBlind).every((value) => value === 0));
  });
}

function itTakesEmptyInputs() {
  it('takes inputs that are empty along any axis', () => {
    const scores = [2, 2, 3, 4];
    for (const inputs of [
      ...range(4).map((axis) => draw(scores.with(axis, 0))),
      draw(scores, {depth: 0, width: 2}),
      draw(scores, {width: 0}),
    ]) {
      for (const causal of [false, true]) check(inputs, {causal});
    }
  });
}

function itHasHigherDerivatives() {
  it('has the first four derivatives of a sigmoid, for two visible keys', () => {
    const s = 1 / (1 + Math.exp(-0.5));
    const slope = s * (1 - s);
    const expected = [1, 1 - 2 * s, 1 - 6 * slope, (1 - 2 * s) * (1 - 12 * slope)];
    withoutLeaks(() => {
      const x = tf.tensor([0, 1, NaN], [1, 1, 3, 1]);
      let f = (q) => nn.attention(q, x, x, {mask: tf.tensor([true, true, false])});
      for (const factor of expected) {
        f = tf.grad(f);
        const [got] = f(tf.fill([1, 1, 1, 1], 0.5)).dataSync();
        assert.ok(Math.abs(got - slope * factor) < VALUE_TOLERANCE, `got ${got}`);
      }
    });
  });

  it('has the right second derivatives', () => {
    const row = {
      reference: (inputs, attrs) => attention(inputs, attrs)[0],
      op: ({q, k, v, mask}, attrs) => nn.attention(q, k, v, {...attrs, mask}),
    };
    const {q, k, v} = draw([2, 4, 3, 5], {keyHeads: 2, depth: 3, width: 2});
    for (const call of [
      {inputs: {q, k, v}, attrs: {}},
      {
        inputs: {q, k, v, mask: maskOf([2, 1, 1, 5], (b, h, i, j) => j > 2 * b)},
        attrs: {causal: true},
      },
    ]) {
      const objective = new Objective(row, call, new Random('second'));
      withoutLeaks(() =>
        assert.ok(objective.checkSecondOrder(SECOND_ORDER_TOLERANCE, 'attention')),
      );
    }
  });
}

function itRefusesBadInput() {
  it('refuses bad input', () => {
    withoutLeaks(() => {
      const x = tf.ones([1, 2, 3, 4]);
      const [three, flags] = [tf.ones([1, 3, 3, 4]), (shape) => tf.ones(shape, 'bool')];
      for (const [args, message] of [
        [[[1], x, x], /q must be a tensor/],
        [[x, tf.cast(x, 'int32'), x], /k must be a tensor of float32, but is int32/],
        [[x, x, tf.ones([2, 3, 4])], /v must be \[batch, heads, time, depth\]/],
        [[x, tf.ones([1, 2, 3, 5]), x], /k must have shape \[1,2,3,4\], but has shape \[1,2,3,5\]/],
        [[x, x, tf.ones([1, 2, 2, 4])], /v must have shape \[1,2,3,4\]/],
        [[three, x, x], /the 3 heads of q must be a multiple of the 2 of k/],
        [[x, x, x, {mask: tf.ones([3])}], /mask must be a tensor of bool, but is float32/],
        [[x, x, x, {mask: flags([2, 3])}], /\[2,3\] does not broadcast to \[1,2,3,3\]/],
        [[x, x, x, {mask: flags([1, 1, 1, 1, 1])}], /does not broadcast/],
        [[x, x, x, flags([3])], /the options must be an object/],
        [[x, x, x, {isCausal: true}], /no fields but causal, mask, scale/],
        [[x, x, x, {causal: 'no'}], /causal must be a boolean/],
        [[x, x, x, {scale: 1e39}], /scale must be a finite number/],
        [[x, x, x, {scale: '2'}], /scale must be a finite number/],
      ]) {
        assert.throws(() => nn.attention(...args), message);
      }
    });
  });
}

describe('the kernels', () => {
  it('are right on both sides of the edges of tiles', () => {
    for (const queries of [1, 2, 47, 48, 49, 101]) {
      for (const keys of [1, 31, 96, 97, 200]) {
        const inputs = draw([1, 1, queries, keys], {depth: 5, width: 7});
        for (const causal of [false, true]) check(inputs, {causal});
      }
    }
  });

  it('are right for a causal text of 300 tokens, in heads of 64', () =>
    check(draw([1, 2, 300, 300], {depth: 64}), {causal: true}));

  it('are right for padded texts, in 12 heads of 32', () => {
    const mask = maskOf([2, 1, 1, 110], (b, h, i, j) => j < [110, 37][b]);
    check({...draw([2, 12, 110, 110], {depth: 32}), mask});
  });

  it('are right for one query on a cache of 1024', () => {
    const inputs = draw([1, 4, 1, 1024], {keyHeads: 2, depth: 64});
    for (const place of [0, 63, 64, 700, 1023]) {
      check({...inputs, mask: maskOf([1024], (j) => j <= place)});
    }
  });

  it('share heads of keys', () => {
    for (const keyHeads of [1, 2, 3]) check(draw([1, 6, 50, 70], {keyHeads}), {causal: true});
  });

  it('take a mask of every shape that broadcasts', () => {
    const random = new Random('masks');
    for (const scores of [
      [2, 2, 50, 100],
      [2, 2, 1, 100],
    ]) {
      const inputs = draw(scores, {keyHeads: 1, depth: 3});
      const shapes = [
        ...range(16).map((bits) => scores.map((n, axis) => ((bits >> axis) & 1 ? n : 1))),
        ...range(4).map((axis) => scores.slice(axis + 1)),
      ];
      for (const shape of shapes) {
        check({...inputs, mask: random.array(shape, 'bool')}, {causal: random.chance()});
      }
    }
  });

  it('skip no key that is visible', () => {
    const inputs = draw([1, 1, 150, 400], {depth: 3});
    for (const sees of [
      (i, j) => Math.abs(2 * i - j) < 20,
      (i, j) => Math.floor(i / 40) === Math.floor(j / 110),
      (i, j) => j === 399 - i,
      (i, j) => j === 0 || j === 399,
      () => false,
    ]) {
      check({...inputs, mask: maskOf([150, 400], sees)});
      check({...inputs, mask: maskOf([400], (j) => sees(100, j))});
    }
  });

  it('are right when the scores are huge, and grow or fall from tile to tile', () => {
    for (const queries of [1, 5]) {
      const inputs = draw([1, 1, queries, 200], {depth: 1, width: 4});
      // The scores are whole numbers, so float32 holds them exactly.
      inputs.q = inputs.q.map((_, i) => (i % 2 === 0 ? 1 : -1));
      inputs.k = inputs.k.map((_, j) => 2 ** 20 + j);
      const [y, , dk, dv] = outcome(inputs, {scale: 1});
      const [, ...gradients] = attentionGradients(inputs, {scale: 1});
      const expected = [attention(inputs, {scale: 1})[0], ...gradients];
      assertAllClose([y, dk, dv], expected, 'huge scores', VALUE_TOLERANCE);
    }
  });

  it('give a lone query the weights of the forward pass again', () => {
    // One key takes all the weight, so its value gets all of dy.
    const inputs = draw([1, 8, 1, 5], {depth: 64});
    const dv = toTensor(outcome(inputs, {scale: 1e7})[3]);
    assert.deepEqual(toArray(tf.sum(dv, 2, true)), inputs.dy);
  });

  it('drop a weight below 2^-64, whose products would be subnormal and slow', () => {
    const weightAt = (score) =>
      tf.tidy(() => {
        const column = (...values) => tf.tensor(values, [1, 1, values.length, 1]);
        return nn.attention(column(1), column(0, score), column(0, 1)).dataSync()[0];
      });
    assert.ok(Math.abs(weightAt(-44) / Math.exp(-44) - 1) < VALUE_TOLERANCE);
    assert.equal(weightAt(-45), 0);
  });

  it('store no square of scores, forward or backward', () => {
    withoutLeaks(() => {
      // The square would take 16 MiB.
      const x = tf.ones([1, 1, 2048, 4]);
      const attend = (...xs) => nn.attention(...xs, {causal: true});
      const [, , dv] = withinBytes(2 ** 20, () => tf.grads(attend)([x, tf.clone(x), tf.clone(x)]));
      // Query i spreads its gradient over i + 1 keys.
      const harmonic = range(2048).reduce((sum, i) => sum + 1 / (i + 1), 0);
      assert.ok(Math.abs(dv.dataSync()[0] - harmonic) < 1e-4);
    });
  });

  it('take one tensor for q, k and v, at three orders', () => {
    withoutLeaks(() => {
      const x = sample([1, 2, 4, 3], 0);
      const fused = (h) => nn.attention(h, h, h, {scale: 1});
      const plain = (h) => tf.matMul(tf.softmax(tf.matMul(h, h, false, true)), h);
      const [got, want] = [fused, plain].map((f) => {
        const slope = tf.grad((h) => tf.square(f(h)));
        return [slope(x), tf.grad(slope)(x), tf.grad(tf.grad(slope))(x)].map(toArray);
      });
      assertAllClose(got, want, 'self-attention');
    });
  });

  it('train under jit as they do eagerly', () =>
    assertAsEager(WARM_UP, (jit, counted) => {
      const weights = range(3).map((i) => tf.variable(sample([2, 2, 60, 8], i)));
      const sgd = tf.train.sgd(1);
      const loss = (mask) => tf.sum(tf.square(nn.attention(...weights, {mask, causal: true})));
      const step = jit(
        counted((mask) => sgd.minimize(() => tf.mul(loss(mask), 0.1), true, weights)),
      );
      const losses = range(6).map((n) => step(toTensor(maskOf([60], (j) => j % (n + 2) > 0))));
      return [losses, weights];
    }));

  itHidesGarbage();
  itTakesEmptyInputs();
  itHasHigherDerivatives();
  itRefusesBadInput();
});

describe("on tfjs's cpu backend", () => {
  before(() => {
    require('@tensorflow/tfjs');
    return tf.setBackend('cpu');
  });
  after(() => tf.setBackend('wasmgrad'));

  it("is right for the op table's samples", () => {
    const random = new Random('cpu');
    for (let i = 0; i < 80; i++) {
      const {inputs, attrs} = rows.find(({kernel}) => kernel === 'AttentionGrad').sample(random);
      check(inputs, attrs);
    }
  });

  itHidesGarbage();
  itTakesEmptyInputs();
  itHasHigherDerivatives();
  itRefusesBadInput();
});
