// A zero upstream gradient contributes zero, even where the slope is infinite or undefined.
import assert from 'node:assert/strict';
import {describe, it} from 'node:test';

import {readManifest} from '../../scripts/lib/manifest.mjs';
import {tf} from '../support/backend.mjs';
import {combinations, FLOAT_EDGES} from '../support/elementwise.mjs';
import {SMOOTH} from '../support/functions.mjs';
import {Random} from '../support/random.mjs';
import {rows} from '../support/table.mjs';
import {toTensor} from '../support/tensors.mjs';

// Adding 0 turns -0 into 0.
const valuesOf = (f) => tf.tidy(() => [f()].flat().map((x) => [...x.dataSync()].map((v) => v + 0)));
const sumOfAll = (tensors) => tf.addN(tensors.map((x) => tf.sum(x)));

function assertZero(gradients, message) {
  assert.deepEqual(new Set(valuesOf(gradients).flat()), new Set([0]), message);
}

// The nonlinear kernels whose rules are written in TypeScript.
const WRITTEN_OUT = ['Mod', 'EluGrad', 'GeluGrad', 'GeluTanhGrad'];
const kernels = readManifest().kernels.filter(
  ({name, inputs, traits}) =>
    traits.elementwise && (inputs[0].gradient || WRITTEN_OUT.includes(name)),
);

describe('a zero upstream gradient', () => {
  it('is checked for every smooth function', () => {
    const names = kernels.map(({name}) => name);
    for (const name of [...Object.keys(SMOOTH), 'RealDiv', 'Pow']) assert.ok(names.includes(name));
  });

  for (const {name, inputs} of kernels) {
    it(`passes zeros through ${name}, at every edge value and order`, () => {
      const names = inputs.map((input) => input.name);
      const {attrs} = rows.find(({kernel}) => kernel === name).sample(new Random(name));
      const edges = Object.values(combinations(names, FLOAT_EDGES, 'float32'));
      const leftOut = (...xs) => {
        const named = Object.fromEntries(names.map((input, i) => [input, xs[i]]));
        return tf.sum(tf.where(false, tf.engine().runKernel(name, named, attrs), 0));
      };
      const first = (...xs) => tf.grads(leftOut)(xs);
      const second = (...xs) => tf.grads((...at) => sumOfAll(first(...at)))(xs);
      assertZero(() => first(...edges.map(toTensor)), 'the first order');
      assertZero(() => second(...edges.map(toTensor)), 'the second order');
      const recorded = () =>
        tf.valueAndGrads((...xs) => sumOfAll(first(...xs)))(edges.map(toTensor));
      assertZero(() => recorded().value, 'the first order, while the second is recorded');
    });
  }

  for (const [name, {slope, domain = [-2, 2]}] of Object.entries(SMOOTH)) {
    it(`still has the slope of ${name} as its own derivative`, () => {
      const x = Math.fround(0.7 * domain[0] + 0.3 * domain[1]);
      const backward = (dy) =>
        tf.grad((at) => tf.engine().runKernel(name, {x: at}))(tf.scalar(x), dy);
      const [[got]] = valuesOf(() => tf.grad(backward)(tf.scalar(0)));
      assert.ok(Math.abs(got - slope(x)) <= 1e-5 * Math.abs(slope(x)), `got ${got}`);
    });
  }

  it('keeps a chain in the branch that where leaves out from spoiling the other', () => {
    // For x > 0 this is the square root, whose derivatives at 4 are 1/4, -1/32 and 3/256.
    let f = (x) => tf.where(tf.greater(x, 0), tf.exp(tf.log(tf.sqrt(x))), tf.pow(x, 3));
    for (const expected of [
      [12, 0, 1 / 4],
      [-12, 0, -1 / 32],
      [6, 6, 3 / 256],
    ]) {
      f = tf.grad(f);
      const [got] = valuesOf(() => f(tf.tensor([-2, 0, 4])));
      assert.ok(
        got.every((value, i) => Math.abs(value - expected[i]) < 1e-6),
        `got ${got}`,
      );
    }
  });

  it('gives divNoNan a zero gradient where it divides by zero', () => {
    const gradients = () => tf.grads(tf.divNoNan)([tf.tensor([3, 3]), tf.tensor([0, 4])]);
    assert.deepEqual(valuesOf(gradients), [
      [0, 1 / 4],
      [0, -3 / 16],
    ]);
  });

  it('does not hide an infinite or undefined slope from any other upstream gradient', () => {
    const gradient = () => tf.grad(tf.sqrt)(tf.tensor([0, -1, 4]), tf.tensor([1e-30, 1, NaN]));
    assert.deepEqual(valuesOf(gradient), [[Infinity, NaN, NaN]]);
  });
});
