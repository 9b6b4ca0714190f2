// Our gradients live beside tfjs's, other backends' and the user's.
import assert from 'node:assert/strict';
import {createRequire} from 'node:module';
import {afterEach, describe, it} from 'node:test';

import {wasmgrad} from '../support/backend.mjs';
import {inNewProcess} from '../support/process.mjs';
import {withoutLeaks} from '../support/tensors.mjs';

const tf = createRequire(import.meta.url)('@tensorflow/tfjs');
const {expectArraysClose} = tf.test_util;
const FLAG = 'WASMGRAD_NATIVE_GRADIENTS';

/** The slope of 1/x at 2, which is -1/4, and whose gradient gave it. */
async function probe(tf) {
  const {result, kernelNames} = await tf.profile(() =>
    tf
      .grad((x) => tf.reciprocal(x))(tf.scalar(2))
      .arraySync(),
  );
  return {slope: result, native: kernelNames.includes('ReciprocalGrad')};
}

function registerUsersGradient(tf, kernelName = 'Reciprocal', input = 'x') {
  tf.registerGradient({kernelName, gradFunc: (dy) => ({[input]: () => tf.mul(dy, 7)})});
}

const OURS = {slope: -0.25, native: true};
const STOCK = {slope: -0.25, native: false};
const USERS = {slope: 7, native: false};

/** Takes the steps in order, in a new process, and then probes. */
function probeAfter(steps) {
  const body = async (require, steps) => {
    const tf = require('@tensorflow/tfjs-core');
    const actions = {
      tfjs: () => require('@tensorflow/tfjs'),
      layers: () => require('@tensorflow/tfjs-layers'),
      package: () => require('tfjs-backend-wasmgrad'),
      select: () => tf.setBackend('wasmgrad'),
      differentiate: () => probe(tf),
      user: () => registerUsersGradient(tf),
    };
    for (const step of steps) await actions[step]();
    return probe(tf);
  };
  return inNewProcess(body, {args: [steps.split(' ')], helpers: [probe, registerUsersGradient]});
}

afterEach(async () => {
  tf.env().set(FLAG, true);
  await tf.setBackend('wasmgrad');
});

describe('our gradients apply', () => {
  for (const steps of [
    'package select',
    'tfjs package select',
    'package tfjs select',
    'package select differentiate tfjs',
    'layers package select tfjs',
  ]) {
    it(`after: ${steps}`, () => assert.deepEqual(probeAfter(steps), OURS));
  }
});

describe("a user's gradient wins", () => {
  for (const steps of [
    'package user select',
    'user package select',
    'tfjs user package select',
    'layers user package select',
    'tfjs package user select',
    'package tfjs user select',
    'tfjs package select differentiate user',
  ]) {
    it(`after: ${steps}`, () => assert.deepEqual(probeAfter(steps), USERS));
  }

  it('until the stock gradient is put back', async () => {
    const stock = tf.getGradient('Reciprocal');
    registerUsersGradient(tf);
    assert.deepEqual(await probe(tf), USERS);
    tf.registerGradient(stock);
    assert.deepEqual(await probe(tf), OURS);
  });

  it('over an op that tfjs writes with customGrad', (t) => {
    registerUsersGradient(tf, 'logSigmoid__op', '0');
    t.after(() => tf.unregisterGradient('logSigmoid__op'));
    assert.equal(tf.grad(tf.logSigmoid)(tf.scalar(1)).arraySync(), 7);
  });

  it('as a customGrad, around any op', () => {
    const product = (x) => tf.fused.matMul({a: x, b: x});
    for (const op of [tf.reciprocal, tf.neg, tf.logSigmoid, tf.logSoftmax, product]) {
      const f = tf.customGrad((x) => ({value: op(x), gradFunc: (dy) => dy.mul(7)}));
      assert.deepEqual(
        tf
          .grad((x) => f(x))(tf.ones([1, 1]))
          .arraySync(),
        [[7]],
      );
    }
  });
});

describe('another backend', () => {
  /** Each gradient's kernels, and its values or its error. */
  async function gradientsOnCpu(require, withPackage) {
    const tf = require('@tensorflow/tfjs');
    const image = (x) => x.reshape([1, 2, 2, 1]);
    const filter = (x) => x.reshape([2, 2, 1, 1]);
    const functions = [
      (x) => tf.erf(x),
      (x) => tf.grad(tf.tanh)(x),
      (x) => tf.cumprod(x),
      (x) => tf.mirrorPad(x.flatten(), [[1, 1]], 'reflect'),
      (x) => tf.logSoftmax(x),
      (x) => tf.logSigmoid(x),
      (x) => tf.losses.softmaxCrossEntropy(x, x.square()),
      (x) => tf.fused.matMul({a: x, b: x}),
      ...[tf.fused.conv2d, tf.fused.depthwiseConv2d].map(
        (op) => (x) => op({x: image(x), filter: filter(x), strides: 1, pad: 'same'}),
      ),
    ];
    const outcomeOf = (f) => {
      try {
        return tf
          .grad(f)(tf.tensor2d([0.1, 0.2, 0.3, 0.5], [2, 2]))
          .arraySync();
      } catch (error) {
        return error.message;
      }
    };
    if (withPackage) {
      require('tfjs-backend-wasmgrad');
      await tf.setBackend('wasmgrad');
      functions.forEach(outcomeOf);
    }
    await tf.setBackend('cpu');
    const outcomes = [];
    for (const f of functions) {
      const {result, kernels} = await tf.profile(() => outcomeOf(f));
      outcomes.push([result, kernels.map(({name}) => name)]);
    }
    return {outcomes, registered: [...globalThis._tfGlobals.get('gradRegistry').keys()]};
  }

  it('behaves as if this package were absent', () => {
    const [absent, present] = [false, true].map((withPackage) =>
      inNewProcess(gradientsOnCpu, {args: [withPackage]}),
    );
    assert.deepEqual(present, absent);
  });

  it('does not inherit the gradient of an op that failed half-way', async (t) => {
    const config = tf.getKernel('LogSigmoid', 'wasmgrad');
    tf.unregisterKernel('LogSigmoid', 'wasmgrad');
    t.after(() => tf.registerKernel(config));
    assert.throws(() => tf.grad(tf.logSigmoid)(tf.scalar(9)), /not registered/);
    await tf.setBackend('cpu');
    expectArraysClose(tf.grad(tf.logSigmoid)(tf.scalar(0)).dataSync(), [0.5]);
  });
});

describe('switching backend between the passes', () => {
  // At x = 1/2, with s = sigmoid(-x²): the slopes of erf(x) + logSigmoid(x²).
  const s = 1 / (1 + Math.exp(0.25));
  const bell = (2 / Math.sqrt(Math.PI)) * Math.exp(-0.25);
  const slopes = [bell + s, -bell + 2 * s - s * (1 - s)];
  const endingOn = (backend) => (x) => {
    const y = tf.erf(x).add(tf.logSigmoid(tf.fused.matMul({a: x, b: x})));
    tf.setBackend(backend);
    return y;
  };

  for (const [from, to] of [
    ['wasmgrad', 'cpu'],
    ['cpu', 'wasmgrad'],
  ]) {
    it(`works from ${from} to ${to}`, async () => {
      await tf.setBackend(to);
      await tf.setBackend(from);
      const before = tf.memory().numTensors;
      const slope = tf.tidy(() =>
        tf
          .grad(endingOn(to))(tf.fill([1, 1], 0.5))
          .dataSync(),
      );
      expectArraysClose(slope, [slopes[0]], 1e-5);
      assert.equal(tf.getBackend(), to);
      assert.equal(tf.memory().numTensors, before);
    });
  }

  it('works in a second derivative', async () => {
    await tf.setBackend('cpu');
    await tf.setBackend('wasmgrad');
    const second = tf.grad(tf.grad(endingOn('cpu')));
    expectArraysClose(second(tf.fill([1, 1], 0.5)).dataSync(), [slopes[1]], 1e-5);
  });
});

describe('the stock gradients come back', () => {
  it('while the flag is off', async () => {
    const logSigmoidKernels = async () =>
      (await tf.profile(() => tf.grad(tf.logSigmoid)(tf.scalar(1)))).kernelNames;
    tf.env().set(FLAG, false);
    assert.deepEqual(await probe(tf), STOCK);
    assert.ok(!(await logSigmoidKernels()).includes('LogSigmoidGrad'));
    assert.match(wasmgrad.backendInfo().fallbacks.gradients, new RegExp(FLAG));

    tf.env().set(FLAG, true);
    assert.deepEqual(await probe(tf), OURS);
    assert.ok((await logSigmoidKernels()).includes('LogSigmoidGrad'));
    assert.equal(wasmgrad.backendInfo().fallbacks.gradients, undefined);
  });

  async function withOtherInternals(require) {
    const tf = require('@tensorflow/tfjs');
    tf.engine().customGrad = function (f) {
      return (...inputs) => this.runKernelFunc({f, inputs});
    };
    const {backendInfo} = require('tfjs-backend-wasmgrad');
    await tf.setBackend('wasmgrad');
    return [await probe(tf), backendInfo().fallbacks.gradients];
  }

  it('on a tfjs-core that calls custom gradients differently', () => {
    const [outcome, reason] = inNewProcess(withOtherInternals, {helpers: [probe]});
    assert.deepEqual(outcome, STOCK);
    assert.match(reason, /of tfjs-core \d.* differs/);
  });
});

it('the absolute value of a complex number has derivatives by the real part', () => {
  // |x + 4i| at x = 3 is 5, with slope x / 5 and curvature 4² / 5³.
  const slope = tf.grad((x) =>
    x
      .cast('complex64')
      .add(tf.complex([0], [4]))
      .abs(),
  );
  expectArraysClose(slope([3]).dataSync(), [3 / 5], 1e-6);
  expectArraysClose(tf.grad(slope)([3]).dataSync(), [16 / 125], 1e-6);
});

describe('a derivative past the degree of a polynomial', () => {
  const nth = (f, order) => (order === 0 ? f : tf.grad(nth(f, order - 1)));
  const functions = {
    linear: [(x) => tf.mul(x, 3), 2],
    square: [(x) => tf.square(x), 3],
    pooling: [(x) => tf.maxPool(x, 2, 2, 'valid'), 2],
    convolution: [(x) => tf.conv2d(x, tf.ones([2, 2, 1, 1]), 1, 'same'), 2],
  };
  for (const [name, [f, order]] of Object.entries(functions)) {
    it(`is zero for ${name}`, () => {
      tf.tidy(() => {
        const x = tf.tensor([1, 2, 3, 4], [1, 2, 2, 1]);
        for (const n of [order, order + 1, order + 2]) {
          assert.deepEqual([...nth(f, n)(x).dataSync().map(Math.abs)], [0, 0, 0, 0]);
        }
      });
    });
  }
});

describe('saved tensors', () => {
  it('outlive their disposal, and an assignment to a variable', () => {
    const weight = tf.variable(tf.scalar(3));
    const f = (x) => {
      const y = tf.exp(x);
      const product = y.mul(weight);
      y.dispose();
      weight.assign(tf.scalar(100));
      return product;
    };
    assert.equal(tf.grad(f)(tf.scalar(0)).arraySync(), 3);
    weight.dispose();
  });

  it('outlive an assignment where only an inner gradient needs them', () => {
    const weight = tf.variable(tf.scalar(3));
    const f = (x) => {
      const other = tf.scalar(1);
      const product = other.mul(weight);
      weight.assign(tf.scalar(100));
      return x.mul(tf.grad(() => product)(other));
    };
    assert.equal(tf.grad(f)(tf.scalar(0)).arraySync(), 3);
    weight.dispose();
  });

  it('are differentiable when an inner gradient reuses a value of the outer one', () => {
    // Twice the slope of e^(x²) is 4x e^(x²), whose own slope at 1 is 12e.
    const f = (x) => {
      const y = tf.exp(x.square());
      const slope = tf.grad(() => y);
      return slope(x).add(slope(x));
    };
    withoutLeaks(() => expectArraysClose(tf.grad(f)(tf.scalar(1)).dataSync(), [12 * Math.E]));
  });
});
