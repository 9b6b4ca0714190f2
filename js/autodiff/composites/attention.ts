// Attention in ordinary ops, and the rule of its kernel.
import {
  add,
  div,
  equal,
  lessEqual,
  logicalAnd,
  matMul,
  max,
  mul,
  range,
  reshape,
  sub,
  sum,
  where,
} from '@tensorflow/tfjs-core';
import type {NamedTensorMap, Tensor} from '@tensorflow/tfjs-core';

import {runUnrecorded} from '../../runtime/engine.js';
import {compositeRules} from '../composite.js';
import type {Composite} from '../composite.js';
import {kernel, kernelOutputs, once} from '../rule.js';
import {exp} from './exp.js';

export interface AttentionAttrs {
  scale: number;
  causal: boolean;
}

/** The score of a hidden key. It is finite, so a query that sees nothing has a finite softmax. */
const HIDDEN_SCORE = -3e38;

/** The product for each query head, with consecutive heads of `a` sharing one of `b`. */
function groupedProduct(a: Tensor, b: Tensor, transposeB: boolean): Tensor {
  const [batch, heads, rows, depth] = a.shape;
  const count = batch * b.shape[1]!;
  const product = matMul(
    reshape(a, [count, (batch * heads * rows) / (count || 1), depth]),
    reshape(b, [count, ...b.shape.slice(2)]),
    false,
    transposeB,
  );
  return reshape(product, [batch, heads, rows, product.shape[2]!]);
}

function visibility({q, k, mask}: NamedTensorMap, causal: boolean): Tensor | undefined {
  if (!causal) return mask;
  const [queries, keys] = [q.shape[2]!, k.shape[2]!];
  const lastSeen = reshape(range(keys - queries, keys, 1, 'int32'), [queries, 1]);
  const isPast = lessEqual(range(0, keys, 1, 'int32'), lastSeen);
  return mask ? logicalAnd(isPast, mask) : isPast;
}

function softmax(scores: Tensor): Tensor {
  const largest = runUnrecorded(() => max(scores, -1, true));
  const powers = exp(sub(scores, largest));
  return div(powers, sum(powers, -1, true));
}

/** Unlike `all(isFinite(x))` on tfjs's cpu backend, this is also right for empty rows. */
const finiteRows = (x: Tensor): Tensor => equal(sum(mul(x, 0), -1, true), 0);
const keepRows = (x: Tensor, isKept: Tensor): Tensor => (x.size > 0 ? where(isKept, x, 0) : x);

/**
 * Zero times NaN is NaN, so a product would spread a row that is not finite to those that do not
 * see it. Such rows become zeros here, and their visible scores NaN.
 */
function maskedAttention(q: Tensor, k: Tensor, v: Tensor, visible: Tensor): Tensor {
  const isFineQuery = runUnrecorded(() => finiteRows(q));
  const isFineKey = runUnrecorded<Tensor>(() => logicalAnd(finiteRows(k), finiteRows(v)));
  const scores = groupedProduct(keepRows(q, isFineQuery), keepRows(k, isFineKey), true);
  const taints = groupedProduct(where(isFineQuery, 0, NaN), where(isFineKey, 0, NaN), true);
  const weights = softmax(where(visible, add(scores, taints), HIDDEN_SCORE));
  return groupedProduct(where(visible, weights, 0), keepRows(v, isFineKey), false);
}

export const ATTENTION: Composite<AttentionAttrs> = {
  kernel: 'Attention',
  definition(inputs, {scale, causal}) {
    const {k, v} = inputs;
    const q = mul(inputs.q, scale);
    // tfjs cannot broadcast to an empty shape. With no scores, the two products give zeros.
    if ([...q.shape.slice(0, 3), k.shape[2]].includes(0)) {
      return groupedProduct(groupedProduct(q, k, true), v, false);
    }
    const visible = visibility(inputs, causal);
    if (visible) return maskedAttention(q, k, v, visible);
    return groupedProduct(softmax(groupedProduct(q, k, true)), v, false);
  },
  savesOutputs: true,
  gradients({dy, saved, ys: [y, normalizers], attrs}) {
    const gradients = once(() => {
      // These are the Statistics of src/kernels/attention/problem.h.
      const means = kernel('Sum', {x: mul(dy, y)}, {axis: 3, keepDims: true});
      const statistics = kernel('Concat', [normalizers, means], {axis: 3});
      return kernelOutputs('AttentionGrad', {...saved, dy, statistics}, attrs);
    });
    return {q: () => gradients()[0], k: () => gradients()[1], v: () => gradients()[2]};
  },
};

export const attentionRules = compositeRules(ATTENTION);
