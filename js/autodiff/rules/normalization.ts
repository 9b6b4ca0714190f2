// Most of these rules call one gradient kernel, and spell its formula out for higher orders.
import {
  add,
  broadcast_util,
  div,
  exp,
  mul,
  neg,
  pow,
  rsqrt,
  scalar,
  square,
  sub,
  sum,
  util,
} from '@tensorflow/tfjs-core';
import type {Tensor} from '@tensorflow/tfjs-core';

import {DEFAULT_BATCH_NORM_EPSILON} from '../../runtime/generated/manifest.js';
import {kernel, once, rule, sumTo} from '../rule.js';
import type {Backward, Gradients, Rules} from '../rule.js';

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

/**
 * The gradients of the parameters all come from two sums over each channel. They are ordinary
 * kernels, so they have any order, and jit fuses them with their neighbours.
 */
function batchNormGradients({
  dy,
  saved,
  shapes,
  attrs,
}: Backward<{varianceEpsilon?: number}>): Gradients {
  const times = (a: Tensor, b: Tensor): Tensor => kernel('Multiply', {a, b});
  const {x, mean, variance} = saved;
  const inverse = rsqrt(add(variance, scalar(attrs.varianceEpsilon ?? DEFAULT_BATCH_NORM_EPSILON)));
  const factor = 'scale' in saved ? times(inverse, saved.scale) : inverse;
  const channels = broadcast_util.assertAndGetBroadcastShape(mean.shape, factor.shape);
  const total = once(() => sumTo(dy, channels));
  const covariance = once(() => sumTo(times(kernel('Sub', {a: x, b: mean}), dy), channels));
  const byScale = once(() => times(covariance(), inverse));
  return {
    x: () => times(dy, factor),
    mean: () => neg(sumTo(times(total(), factor), shapes.mean)),
    variance: () => mul(sumTo(times(times(byScale(), factor), inverse), shapes.variance), -0.5),
    scale: () => sumTo(byScale(), shapes.scale),
    offset: () => (util.arraysEqual(shapes.offset, channels) ? total() : sumTo(dy, shapes.offset)),
  };
}

export const normalizationRules: Rules = {
  FusedBatchNorm: rule<{varianceEpsilon?: number}>({
    savesInputs: ['x', 'mean', 'variance', 'scale'],
    gradients: batchNormGradients,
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
