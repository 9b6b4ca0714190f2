// The six ops that tfjs-core writes with customGrad. The engine records such an op as one node,
// under the name of the op's scope and with its arguments numbered, and a registered gradient of
// that name replaces the op's own. We learn of the op from the first kernel that it runs.
import type {GradFunc, NamedTensorMap, Tensor, TensorInfo} from '@tensorflow/tfjs-core';

import {RecordedCall} from './backward.js';
import {kernel, reshaped, rule} from './rule.js';
import type {Gradients} from './rule.js';
import {RULES} from './table.js';

export interface CustomOp {
  readonly scopeName: string;
  readonly firstKernel: string;
  /** The scopes that are open when that kernel runs, from the op's own inwards. */
  readonly scopes: number;
  /** Takes that kernel's call. The gradient gets what the op itself saved. */
  record(inputs: NamedTensorMap, attrs: object, output: TensorInfo): GradFunc;
}

/** Uses the fused kernel's row. The op's result is the kernel's, perhaps reshaped. */
function fused(scopeName: string, firstKernel: string, first: string, second: string): CustomOp {
  return {
    scopeName,
    firstKernel,
    scopes: 2,
    record(given, attrs, output) {
      const inputs = {[first]: given[first], [second]: given[second]};
      if (given.bias) inputs.bias = given.bias;
      const call = new RecordedCall(RULES[firstKernel], inputs, attrs, output);
      return (dy) => {
        const named = call.gradients(call.run(() => reshaped(dy as Tensor, output.shape)));
        return {0: named[first], 1: named[second], 2: named.bias};
      };
    },
  };
}

const logSoftmaxOf = (logits: Tensor): RecordedCall =>
  new RecordedCall(RULES.LogSoftmax, {logits}, {axis: logits.rank - 1});

function logSoftmax({x}: NamedTensorMap): GradFunc {
  const call = logSoftmaxOf(x);
  return (dy, [y]) => {
    call.outputs = [y];
    return {0: call.gradients(dy).logits};
  };
}

const multiply = (a: Tensor, b: Tensor): Tensor => kernel('Multiply', {a, b});

const LOG_SIGMOID = rule({
  savesInputs: ['x'],
  gradients: ({dy, saved: {x}, recording}) => ({
    x: () =>
      recording
        ? multiply(dy, kernel('Sigmoid', {x: kernel('Neg', {x})}))
        : kernel('LogSigmoidGrad', {dy, x}),
  }),
});

function logSigmoid({x}: NamedTensorMap): GradFunc {
  const call = new RecordedCall(LOG_SIGMOID, {x}, {});
  return (dy) => ({0: call.gradients(dy).x});
}

/** The loss is -sum(labels * logSoftmax(logits)), whether or not the labels sum to one. */
function softmaxCrossEntropy({x}: NamedTensorMap): GradFunc {
  const call = logSoftmaxOf(x);
  return (upstream, [labels, logProbabilities]): Gradients => {
    const dy = upstream as Tensor;
    call.outputs = [logProbabilities];
    const weigh = (factor: Tensor): Tensor =>
      multiply(reshaped(kernel('Neg', {x: dy}), [...dy.shape, 1]), factor);
    const byLogits = (recording: boolean): Tensor =>
      recording
        ? call.gradients(weigh(labels)).logits()
        : kernel('SoftmaxCrossEntropyGrad', {dy, labels, logProbabilities});
    return {0: () => call.run(() => weigh(logProbabilities)), 1: () => call.run(byLogits)};
  };
}

export const CUSTOM_OPS: readonly CustomOp[] = [
  fused('fusedMatMul__op', '_FusedMatMul', 'a', 'b'),
  fused('fusedConv2d__op', 'FusedConv2D', 'x', 'filter'),
  fused('fusedDepthwiseConv2d__op', 'FusedDepthwiseConv2D', 'x', 'filter'),
  {scopeName: 'logSoftmax__op', firstKernel: 'Max', scopes: 3, record: logSoftmax},
  {scopeName: 'logSigmoid__op', firstKernel: 'Neg', scopes: 3, record: logSigmoid},
  {
    scopeName: 'softmaxCrossEntropy__op',
    firstKernel: 'Max',
    scopes: 4,
    record: softmaxCrossEntropy,
  },
];
