// The optimizers' formulas for one number, in double precision. `step` gives the change that is
// subtracted, from the gradient g, the state s, which starts at 0, and the step's number t.
import {tf} from './node-entry.mjs';

const {abs, max, sqrt} = Math;

const rmsprop = (centered) => ({
  make: () => tf.train.rmsprop(0.1, 0.8, 0.5, 0.01, centered),
  step(g, s) {
    s.a = 0.8 * s.a + 0.2 * g * g;
    s.b = centered ? 0.8 * s.b + 0.2 * g : 0;
    return (s.c = 0.5 * s.c + (0.1 * g) / sqrt(s.a - s.b ** 2 + 0.01));
  },
});

const momentum = (nesterov) => ({
  make: () => tf.train.momentum(0.1, 0.5, nesterov),
  step(g, s) {
    s.a = 0.5 * s.a + g;
    return 0.1 * (nesterov ? g + 0.5 * s.a : s.a);
  },
});

export const OPTIMIZERS = {
  sgd: {make: () => tf.train.sgd(0.1), step: (g) => 0.1 * g},
  momentum: momentum(false),
  nesterov: momentum(true),
  adagrad: {
    make: () => tf.train.adagrad(0.1, 0.3),
    step: (g, s) => (0.1 * g) / sqrt(0.3 + (s.a += g * g)),
  },
  adadelta: {
    make: () => tf.train.adadelta(0.5, 0.8, 0.01),
    step(g, s) {
      s.a = 0.8 * s.a + 0.2 * g * g;
      const change = g * sqrt((s.b + 0.01) / (s.a + 0.01));
      s.b = 0.8 * s.b + 0.2 * change ** 2;
      return 0.5 * change;
    },
  },
  adam: {
    make: () => tf.train.adam(0.1, 0.7, 0.8, 0.01),
    step(g, s, t) {
      s.a = 0.7 * s.a + 0.3 * g;
      s.b = 0.8 * s.b + 0.2 * g * g;
      return (0.1 * s.a) / (1 - 0.7 ** t) / (sqrt(s.b / (1 - 0.8 ** t)) + 0.01);
    },
  },
  adamax: {
    make: () => tf.train.adamax(0.1, 0.7, 0.8, 0.01, 0.5),
    step(g, s, t) {
      s.a = 0.7 * s.a + 0.3 * g;
      s.b = max(0.8 * s.b, abs(g));
      return ((0.1 / (1 + 0.5 * (t - 1))) * s.a) / (1 - 0.7 ** t) / (s.b + 0.01);
    },
  },
  rmsprop: rmsprop(false),
  'centred rmsprop': rmsprop(true),
};

/** Where x is after some steps down x². */
export function referenceRun(name, x, steps) {
  const state = {a: 0, b: 0, c: 0};
  for (let t = 1; t <= steps; t++) x -= OPTIMIZERS[name].step(2 * x, state, t);
  return x;
}

/** The same with an optimizer. It returns the variables. */
export function descend(optimizer, steps, ...variables) {
  const loss = () => tf.addN(variables.map((x) => x.square().sum()));
  for (let i = 0; i < steps; i++) optimizer.minimize(loss, false, variables);
  return variables;
}
