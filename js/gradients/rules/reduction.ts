import {kernel, reshaped, rule, sumTo} from '../rule.js';
import type {Rules} from '../rule.js';

export const reductionRules: Rules = {
  BroadcastTo: rule({gradients: ({dy, shapes}) => ({x: () => sumTo(dy, shapes.x)})}),
  Sum: rule<{axis?: number | number[] | null}>({
    gradients: ({dy, shapes: {x: shape}, attrs: {axis}}) => ({
      x() {
        const axes = [axis ?? shape.map((_, i) => i)].flat();
        const kept = shape.map((n, i) => (axes.includes(i) || axes.includes(i - shape.length) ? 1 : n));
        return kernel('BroadcastTo', {x: reshaped(dy, kept)}, {shape});
      },
    }),
  }),
};
