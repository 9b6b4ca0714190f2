// Each rule calls a fused kernel, whose formula it spells out in differentiable ops for higher orders.
import {add, div, exp, mul, neg, pow, rsqrt, square, sub, sum} from '@tensorflow/tfjs-core';
import type {Tensor} from '@tensorflow/tfjs-core';

import {DEFAULT_BATCH_NORM_EPSILON} from '../../generated/manifest.js';
import {kernel, rule, sumTo} from '../rule.js';
import type {Gradients, Rules} from '../rule.js';

interface LocalResponse {
  depthRadius?: number;
  bias?: number;
  alpha?: number;
  beta?: number;
}

const windowSum = (x: Tensor, attrs: LocalResponse): Tensor => kernel('LRNWindowSum', {x}, attrs);

function localResponseGradient(dy: Tensor, x: Tensor, attrs: LocalResponse): Tensor {
  const {bias = 1, alpha = 1, beta = 0.5} = attrs;
  const norm = add(mul(windowSum(square(x), attrs), alpha), bias);
  const direct = mul(dy, pow(norm, -beta));
  const shares = windowSum(div(mul(direct, x), norm), attrs);
  return sub(direct, mul(mul(x, shares), 2 * alpha * beta));
}

/** For each input but the offset, dy times the slope of every output. */
function batchNormTerms(
  dy: Tensor,
  saved: Record<string, Tensor>,
  epsilon = DEFAULT_BATCH_NORM_EPSILON,
): Gradients {
  const inverse = rsqrt(add(saved.variance, epsilon));
  const unscaled = mul(dy, inverse);
  const dx = 'scale' in saved ? mul(unscaled, saved.scale) : unscaled;
  const deviation = sub(saved.x, saved.mean);
  return {
    x: () => dx,
    mean: () => neg(dx),
    variance: () => mul(mul(dx, deviation), mul(square(inverse), -0.5)),
    scale: () => mul(unscaled, deviation),
  };
}

export const normalizationRules: Rules = {
  FusedBatchNorm: rule<{varianceEpsilon?: number}>({
    savesInputs: ['x', 'mean', 'variance', 'scale'],
    gradients({dy, saved, shapes, attrs: {varianceEpsilon}, recording}) {
      const gradients: Gradients = {offset: () => sumTo(dy, shapes.offset)};
      for (const input in saved) {
        gradients[input] = () =>
          recording
            ? sumTo(batchNormTerms(dy, saved, varianceEpsilon)[input](), shapes[input])
            : kernel('FusedBatchNormGrad', {dy, ...saved}, {varianceEpsilon, input});
      }
      return gradients;
    },
  }),
  LogSoftmax: rule<{axis?: number}>({
    savesOutputs: true,
    gradients: ({dy, y, attrs: {axis = -1}, recording}) => ({
      logits: () =>
        recording
          ? sub(dy, mul(exp(y), sum(dy, axis, true)))
          : kernel('LogSoftmaxGrad', {dy, y}, {axis}),
    }),
  }),
  LRN: rule<LocalResponse>({
    savesInputs: ['x'],
    savesOutputs: true,
    gradients: ({dy, y, saved: {x}, attrs, recording}) => ({
      x: () =>
        recording ? localResponseGradient(dy, x, attrs) : kernel('LRNGrad', {x, y, dy}, attrs),
    }),
  }),
  LRNWindowSum: rule<LocalResponse>({
    gradients: ({dy, attrs}) => ({x: () => windowSum(dy, attrs)}),
  }),
  Softmax: rule<{dim?: number}>({
    savesOutputs: true,
    gradients: ({dy, y, attrs: {dim = -1}, recording}) => ({
      logits: () =>
        recording
          ? mul(y, sub(dy, sum(mul(dy, y), dim, true)))
          : kernel('SoftmaxGrad', {dy, y}, {dim}),
    }),
  }),
};
