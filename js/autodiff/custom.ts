// The six ops that tfjs-core writes with customGrad. We run them as ordinary kernels instead, which
// have gradients of any order. The engine calls such an op inside a scope that bears its name.
import {cast} from '@tensorflow/tfjs-core';
import type {Tensor} from '@tensorflow/tfjs-core';

import {ENGINE} from '../runtime/engine.js';
import type {CustomCall} from '../runtime/engine.js';
import {overridingGradient} from './registry.js';
import {kernel, kernelOutputs} from './rule.js';

/** A fused op only calls its kernel, and reshapes the result. */
const fused = (call: CustomCall): Tensor => call.forwardFunc(ENGINE.backend, () => undefined);

/** tfjs's version loses large logits, and gives NaN for a class that is masked with -Infinity. */
function softmaxCrossEntropy({inputs: {0: labels, 1: logits}}: CustomCall): Tensor {
  const inputs = {logits: cast(logits, 'float32'), labels: cast(labels, 'float32')};
  return kernelOutputs('CrossEntropy', inputs)[0];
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
