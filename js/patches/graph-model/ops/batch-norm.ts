// FusedBatchNorm, in training and with channels first.
import {add, batchNorm, moments, mul, reshape, rsqrt, sub} from '@tensorflow/tfjs-core';
import type {Tensor} from '@tensorflow/tfjs-core';

import {boolAttr, isChannelsFirst, numberAttr} from '../graph.js';
import type {Mend} from '../mend.js';

export const FusedBatchNorm: Mend = (node) => {
  const isTraining = boolAttr(node, 'is_training', true);
  const isFirst = isChannelsFirst(node);
  const epsilon = numberAttr(node, 'epsilon', 1e-4);
  const factor = numberAttr(node, 'exponential_avg_factor', 1);
  return {
    instead([x, scale, offset, ...given]) {
      const channelAxis = isFirst ? 1 : x.rank - 1;
      const axes = [...x.shape.keys()].filter((axis) => axis !== channelAxis);
      const [mean, variance] = isTraining ? Object.values(moments(x, axes)) : given;
      const aligned = (v: Tensor): Tensor =>
        isFirst ? reshape(v, [-1, ...x.shape.slice(2).fill(1)]) : v;
      // The cpu backend's batchNorm broadcasts only along the last axis, and up to rank 4.
      const y =
        isFirst || x.rank > 4
          ? add(
              mul(sub(x, aligned(mean)), aligned(mul(scale, rsqrt(add(variance, epsilon))))),
              aligned(offset),
            )
          : batchNorm(x, mean, variance, offset, scale, epsilon);
      if (!isTraining) return [y, mean, variance];

      // The second and third outputs are the moving statistics. That variance is unbiased.
      const count = x.size / scale.size;
      const moving = [mean, mul(variance, count / Math.max(count - 1, 1))].map((now, i) =>
        factor === 1 ? now : add(mul(now, factor), mul(given[i], 1 - factor)),
      );
      return [y, ...moving];
    },
  };
};
