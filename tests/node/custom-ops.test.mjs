// The six ops that tfjs-core writes with customGrad. Replacing their gradients relies on
// undocumented details of tfjs-core, which these tests guard.
import assert from 'node:assert/strict';
import {describe, it} from 'node:test';

import {build, range, total} from '../support/arrays.mjs';
import {tf} from '../support/backend.mjs';
import {Objective} from '../support/derivatives.mjs';
import {Random} from '../support/random.mjs';
import {
  describeCall,
  FIRST_ORDER_TOLERANCE,
  rows,
  SECOND_ORDER_TOLERANCE,
} from '../support/table.mjs';
import {mapInputs, toTensor, withoutLeaks} from '../support/tensors.mjs';
import {samplePadding} from '../support/windows.mjs';

const SAMPLES = 16;

const referenceOf = (name) => rows.find(({kernel}) => kernel === name).reference;
const lastAxis = (x, row) => range(x.shape.at(-1)).map((i) => x.get(...row, i));

const logSoftmax = (x) =>
  build(x.shape, (...index) => {
    const row = lastAxis(x, index.slice(0, -1));
    return x.get(...index) - Math.log(total(row.map(Math.exp)));
  });

const withBias = (random, inputs, channels) =>
  random.chance(0.7) ? {...inputs, bias: random.floats(random.pick([[channels], []]))} : inputs;

function fusedConvolution(op, kernel, isDepthwise) {
  return {
    sample(random) {
      const [channels, depth] = [random.int(1, 3), random.int(1, 3)];
      const dataFormat = isDepthwise ? 'NHWC' : random.pick(['NHWC', 'NCHW']);
      const image = dataFormat === 'NHWC' ? [6, 7, channels] : [channels, 6, 7];
      const inputs = {
        x: random.floats(random.pick([image, [1, ...image], [2, ...image]])),
        filter: random.floats([random.int(1, 3), random.int(1, 3), channels, depth]),
      };
      const {pad, dimRoundingMode} = samplePadding(random, 2, dataFormat);
      const steps = {[random.pick(['strides', 'dilations'])]: [random.int(1, 2), 2]};
      return {
        inputs: withBias(random, inputs, isDepthwise ? channels * depth : depth),
        attrs: {strides: 1, dilations: 1, ...steps, pad, dimRoundingMode, dataFormat},
      };
    },
    op: (inputs, attrs) => op({...inputs, ...attrs}),
    reference({x, ...others}, attrs) {
      const batch = x.rank === 3 ? x.reshape([1, ...x.shape]) : x;
      const y = referenceOf(kernel)({x: batch, ...others}, {...attrs, activation: 'linear'});
      return y.reshape(y.shape.slice(-x.rank));
    },
  };
}

const OPS = {
  'fused.matMul': {
    sample(random) {
      const [m, k, n] = range(3).map(() => random.int(1, 5));
      const [transposeA, transposeB] = [random.chance(), random.chance()];
      const batch = random.pick([[], [], [3], [2, 2]]);
      const [batchA, batchB] = random.shuffle([batch, random.pick([batch, []])]);
      const inputs = {
        a: random.floats([...batchA, ...(transposeA ? [k, m] : [m, k])]),
        b: random.floats([...batchB, ...(transposeB ? [n, k] : [k, n])]),
      };
      return {inputs: withBias(random, inputs, n), attrs: {transposeA, transposeB}};
    },
    op: (inputs, attrs) => tf.fused.matMul({...inputs, ...attrs}),
    reference: (inputs, attrs) =>
      referenceOf('_FusedMatMul')(inputs, {...attrs, activation: 'linear'}),
  },
  'fused.conv2d': fusedConvolution(tf.fused.conv2d, 'FusedConv2D', false),
  'fused.depthwiseConv2d': fusedConvolution(tf.fused.depthwiseConv2d, 'FusedDepthwiseConv2D', true),
  logSoftmax: {
    sample: (random) => ({inputs: {x: random.floats(random.shape(1, 3, {empty: false}))}}),
    op: ({x}) => tf.logSoftmax(x),
    reference: ({x}) => logSoftmax(x),
  },
  logSigmoid: {
    sample: (random) => ({inputs: {x: random.floats(random.shape(), -6, 6)}}),
    op: ({x}) => tf.logSigmoid(x),
    reference: ({x}) => x.map((value) => -Math.log1p(Math.exp(-value))),
  },
  softmaxCrossEntropy: {
    sample(random) {
      const shape = random.shape(1, 3, {empty: false});
      return {inputs: {labels: random.floats(shape, 0, 1), logits: random.floats(shape)}};
    },
    op: ({labels, logits}) =>
      tf.losses.softmaxCrossEntropy(labels, logits, undefined, 0, tf.Reduction.NONE),
    reference({labels, logits}) {
      const terms = logSoftmax(logits).map((value, i) => -value * labels.data[i]);
      return build(logits.shape.slice(0, -1), (...row) => total(lastAxis(terms, row)));
    },
  },
};

for (const [name, row] of Object.entries(OPS)) {
  describe(name, () => {
    const samples = range(SAMPLES).map((i) => {
      const random = new Random(`${name} ${i}`);
      const call = row.sample(random);
      return {label: describeCall(call), objective: () => new Objective(row, call, random)};
    });

    it('has the right gradient', () => {
      for (const {objective, label} of samples) {
        withoutLeaks(() => objective().checkFirstOrder(FIRST_ORDER_TOLERANCE, label));
      }
    });

    it('has the right second derivative', () => {
      for (const {objective, label} of samples) {
        withoutLeaks(() => assert.ok(objective().checkSecondOrder(SECOND_ORDER_TOLERANCE, label)));
      }
    });
  });
}

describe('the backward pass', () => {
  async function arithmeticKernels(action) {
    const {kernels} = await tf.profile(action);
    return kernels.map(({name}) => name).filter((name) => !/Identity|Reshape|Cast/.test(name));
  }

  /** What runs for one input's gradient. */
  async function backwardKernels(name, input) {
    const {inputs, attrs} = OPS[name].sample(new Random(name));
    const tensors = mapInputs(inputs, toTensor);
    const f = (x) => OPS[name].op({...tensors, [input]: x}, attrs);
    const dy = f(tensors[input]);
    const forward = await arithmeticKernels(() => f(tensors[input]));
    const both = await arithmeticKernels(() => tf.grad(f)(tensors[input], dy));
    return both.slice(forward.length);
  }

  for (const [name, input, expected] of [
    ['fused.conv2d', 'filter', ['Conv2DBackpropFilter']],
    ['fused.conv2d', 'x', ['Conv2DBackpropInput']],
    ['fused.depthwiseConv2d', 'filter', ['DepthwiseConv2dNativeBackpropFilter']],
    ['logSoftmax', 'x', ['LogSoftmaxGrad']],
    ['logSigmoid', 'x', ['LogSigmoidGrad']],
    ['softmaxCrossEntropy', 'logits', ['Fill', 'CrossEntropyGrad']],
  ]) {
    it(`of ${name} by ${input} runs only ${expected}`, async () => {
      assert.deepEqual(await backwardKernels(name, input), expected);
    });
  }

  it('of fused.matMul by the weights runs one product', async () => {
    const kernels = await backwardKernels('fused.matMul', 'b');
    assert.equal(kernels.filter((kernel) => /MatMul/.test(kernel)).length, 1);
  });
});

describe('softmaxCrossEntropy', () => {
  const at = (labels, logits) => {
    const loss = (z) => tf.losses.softmaxCrossEntropy([labels], z);
    const {value, grad} = tf.valueAndGrad(loss)(tf.tensor([logits]));
    return [loss([logits]).arraySync(), value.arraySync(), ...grad.dataSync()];
  };
  const {expectArraysClose} = tf.test_util;

  it('keeps its digits at huge logits', () => {
    expectArraysClose(at([0, 1], [5e7, 5e7]), [Math.LN2, Math.LN2, 0.5, -0.5], 1e-6);
    expectArraysClose(at([1, 0], [-3e38, -3e38]), [Math.LN2, Math.LN2, -0.5, 0.5], 1e-6);
  });

  it('ignores a class that is masked with -Infinity', () => {
    expectArraysClose(at([0, 0, 1], [-Infinity, 2, 2]), [Math.LN2, Math.LN2, 0, 0.5, -0.5], 1e-6);
  });

  it('is infinite if the masked class is the right one', () => {
    assert.deepEqual(at([1, 0], [-Infinity, 2]), [Infinity, Infinity, -1, 1]);
  });
});

describe('third and fourth derivatives', () => {
  const t = 0.3;
  const s = 1 / (1 + Math.exp(-t));
  const ofLogSigmoid = [-s * (1 - s) * (1 - 2 * s), -s * (1 - s) * (1 - 6 * s * (1 - s))];
  const ofFourthPower = [24 * t, 24];
  const pair = (x) => tf.stack([x, tf.scalar(0)]);
  const image = (x) => tf.reshape(x, [1, 1, 1, 1]);
  const matrix = (x) => tf.reshape(x, [1, 1]);
  const square = (op) => (x) => op({x: image(x), filter: image(x), strides: 1, pad: 'same'});
  const product = (x) => tf.fused.matMul({a: matrix(x), b: matrix(x)});

  // The first of logSoftmax([x, 0]) is logSigmoid(x).
  for (const [name, f, expected] of [
    ['logSigmoid', (x) => tf.logSigmoid(x), ofLogSigmoid],
    ['logSoftmax', (x) => tf.slice(tf.logSoftmax(pair(x)), 0, 1), ofLogSigmoid],
    ['softmaxCrossEntropy', (x) => tf.losses.softmaxCrossEntropy([-1, 0], pair(x)), ofLogSigmoid],
    ['fused.matMul', (x) => product(product(x)), ofFourthPower],
    ['fused.conv2d', (x) => tf.square(square(tf.fused.conv2d)(x)), ofFourthPower],
    ['fused.depthwiseConv2d', (x) => tf.square(square(tf.fused.depthwiseConv2d)(x)), ofFourthPower],
  ]) {
    it(`of ${name} are right`, () => {
      withoutLeaks(() => {
        const third = tf.grad(tf.grad(tf.grad(f)));
        const actual = [third, tf.grad(third)].map((g) => g(tf.scalar(t)).arraySync());
        tf.test_util.expectArraysClose(actual, expected, 1e-5);
      });
    });
  }
});
