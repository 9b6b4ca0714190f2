// The six ops that tfjs-core writes with customGrad. We run them as ordinary kernels instead, which
// have gradients of any order. The engine calls such an op inside a scope that bears its name.
import type {Tensor} from '@tensorflow/tfjs-core';

import {ENGINE} from '../engine.js';
import type {CustomCall} from '../engine.js';
import {overridingGradient} from './registry.js';
import {kernel} from './rule.js';

/** A fused op only calls its kernel, and reshapes the result. */
const fused = (call: CustomCall): Tensor => call.forwardFunc(ENGINE.backend, () => undefined);

/** tfjs's version loses large logits, and gives NaN for a class that is masked with -Infinity. */
function softmaxCrossEntropy({inputs: {0: labels, 1: logits}}: CustomCall): Tensor {
  const terms = kernel('MultiplyOrZero', {a: kernel('LogSoftmax', {logits}), b: labels});
  return kernel('Neg', {x: kernel('Sum', {x: terms}, {axis: -1})});
}

const CUSTOM_OPS = new Map<string | undefined, (call: CustomCall) => Tensor>([
  ['fusedConv2d__op', fused],
  ['fusedDepthwiseConv2d__op', fused],
  ['fusedMatMul__op', fused],
  ['logSigmoid__op', ({inputs}) => kernel('LogSigmoid', {x: inputs[0]})],
  ['logSoftmax__op', ({inputs}) => kernel('LogSoftmax', {logits: inputs[0]})],
  ['softmaxCrossEntropy__op', softmaxCrossEntropy],
]);

/** Returns undefined for any other customGrad, and if the user has registered a gradient. */
export function runCustomOp(call: CustomCall): Tensor | undefined {
  const name = ENGINE.state.activeScope?.name;
  const run = CUSTOM_OPS.get(name);
  return run && !overridingGradient(name) ? run(call) : undefined;
}
