// The updates of Keras's optimizers. Where one of tfjs's seven has the same form, this gives its
// kernel other settings. The rest are formulas in ordinary ops.
import {
  add,
  addN,
  clipByValue,
  div,
  maximum,
  mul,
  sign,
  sqrt,
  square,
  sub,
  sum,
} from '@tensorflow/tfjs-core';
import type {Tensor} from '@tensorflow/tfjs-core';

import type {Rule} from '../../patches/optimizers/rules.js';
import type {Schedule} from './schedules.js';

/** Keras's options in camel case. `learningRate` is absent if there is a schedule. */
export type OptimizerConfig = Record<
  'beta1' | 'beta2' | 'epsilon' | 'momentum' | 'rho' | 'initialAccumulatorValue',
  number
> &
  Partial<
    Record<'learningRate' | 'weightDecay' | 'clipnorm' | 'globalClipnorm' | 'clipvalue', number>
  > &
  Partial<Record<'amsgrad' | 'centered' | 'nesterov' | 'legacy', boolean>> & {
    algorithm: string;
    schedule?: Schedule;
  };

interface Update extends Pick<Rule, 'kernel' | 'formula'> {
  /** The parts of a variable's state. Keras stores the parts of one group side by side. */
  readonly groups: string[][];
  /** Steps are counted from 1. */
  settings(rate: number, step: number): number[];
}

interface Algorithm {
  /** All the options that it has. */
  readonly defaults: Partial<OptimizerConfig>;
  update(config: OptimizerConfig, stock: Record<string, Rule>): Update;
}

const decayAndRest = (decay: number): number[] => [decay, 1 - decay];

const average = (mean: Tensor, term: Tensor, decay: number): Tensor =>
  add(mul(mean, decay), mul(term, 1 - decay));

const like = (rule: Rule, settings: Update['settings']): Update => ({
  ...rule,
  groups: [Object.keys(rule.state)],
  settings,
});

const MOMENTS = {learningRate: 0.001, beta1: 0.9, beta2: 0.999, epsilon: 1e-7};

const adam: Algorithm = {
  defaults: {...MOMENTS, amsgrad: false},
  update({beta1, beta2, epsilon, amsgrad}, {Adam}) {
    // Keras corrects the rate for both biases, so its epsilon is added to the uncorrected root.
    const corrected = (rate: number, step: number): number =>
      (rate * Math.sqrt(1 - beta2 ** step)) / (1 - beta1 ** step);
    const constants = [epsilon, ...decayAndRest(beta1), ...decayAndRest(beta2), 1];
    if (!amsgrad) return like(Adam, (rate, step) => [corrected(rate, step), ...constants]);
    return {
      groups: [['m', 'v'], ['largest']],
      settings: (rate, step) => [corrected(rate, step)],
      formula(g, [x, mean, squares, largest], [rate]) {
        mean = average(mean, g, beta1);
        squares = average(squares, square(g), beta2);
        largest = maximum(largest, squares);
        return [sub(x, div(mul(mean, rate), add(sqrt(largest), epsilon))), mean, squares, largest];
      },
    };
  },
};

const nadam: Algorithm = {
  defaults: MOMENTS,
  update({beta1, beta2, epsilon}) {
    const momentumAt = (step: number): number => beta1 * (1 - 0.96 ** step / 2);
    return {
      groups: [['m', 'v']],
      settings(rate, step) {
        // The product of all momenta so far. Once it is negligible, further steps change nothing.
        let product = 1;
        for (let i = 1; i <= step && product > 1e-12; i++) product *= momentumAt(i);
        const [now, next] = [momentumAt(step), momentumAt(step + 1)];
        const shares = [next / (1 - product * next), (1 - now) / (1 - product)];
        return [...shares.map((share) => rate * share), 1 / (1 - beta2 ** step)];
      },
      formula(g, [x, mean, squares], [meanRate, gradientRate, correction]) {
        mean = average(mean, g, beta1);
        squares = average(squares, square(g), beta2);
        const change = add(mul(mean, meanRate), mul(g, gradientRate));
        return [sub(x, div(change, add(sqrt(mul(squares, correction)), epsilon))), mean, squares];
      },
    };
  },
};

const sgd: Algorithm = {
  defaults: {learningRate: 0.01, momentum: 0, nesterov: false},
  update({momentum, nesterov}, {SGD}) {
    if (!momentum) return like(SGD, (rate) => [rate]);
    return {
      groups: [['momentum']],
      settings: (rate) => [rate],
      // Unlike tfjs's, this velocity has the rate in it, which matters once the rate changes.
      formula(g, [x, velocity], [rate]) {
        const accelerated = (v: Tensor): Tensor => sub(mul(v, momentum), mul(g, rate));
        velocity = accelerated(velocity);
        return [add(x, nesterov ? accelerated(velocity) : velocity), velocity];
      },
    };
  },
};

/** The legacy optimizers of Keras 2 add epsilon to the root, and the later ones under it. */
const rootOf = (squares: Tensor, epsilon: number, isLegacy = false): Tensor =>
  isLegacy ? add(sqrt(squares), epsilon) : sqrt(add(squares, epsilon));

const rmsprop: Algorithm = {
  defaults: {learningRate: 0.001, rho: 0.9, momentum: 0, epsilon: 1e-7, centered: false},
  update: ({rho, momentum, epsilon, centered, legacy}) => ({
    groups: [['rms'], momentum ? ['momentum'] : [], centered ? ['mg'] : []],
    settings: (rate) => [rate],
    formula(g, [x, squares, ...rest], [rate]) {
      squares = average(squares, square(g), rho);
      const means = centered ? [average(rest.at(-1)!, g, rho)] : [];
      const spread = centered ? maximum(sub(squares, square(means[0])), 0) : squares;
      let change = div(mul(g, rate), rootOf(spread, epsilon, legacy && !momentum));
      if (momentum) change = add(mul(rest[0], momentum), change);
      return [sub(x, change), squares, ...(momentum ? [change] : []), ...means];
    },
  }),
};

export const ALGORITHMS = new Map<string, Algorithm>(
  Object.entries({
    Adam: adam,
    AdamW: {...adam, defaults: {...adam.defaults, weightDecay: 0.004}},
    Nadam: nadam,
    SGD: sgd,
    RMSprop: rmsprop,
    Adagrad: {
      defaults: {learningRate: 0.001, initialAccumulatorValue: 0.1, epsilon: 1e-7},
      update: ({epsilon, legacy}) => ({
        groups: [['accumulator']],
        settings: (rate) => [rate],
        formula(g, [x, squares], [rate]) {
          squares = add(squares, square(g));
          return [sub(x, div(mul(g, rate), rootOf(squares, epsilon, legacy))), squares];
        },
      }),
    },
    Adadelta: {
      defaults: {learningRate: 0.001, rho: 0.95, epsilon: 1e-7},
      update: ({rho, epsilon}, {Adadelta}) =>
        like(Adadelta, (rate) => [rate, epsilon, ...decayAndRest(rho)]),
    },
    Adamax: {
      defaults: MOMENTS,
      update: ({beta1, beta2, epsilon}, {Adamax}) =>
        like(Adamax, (rate, step) => {
          return [rate / (1 - beta1 ** step), epsilon, ...decayAndRest(beta1), beta2];
        }),
    },
    Lion: {
      defaults: {learningRate: 0.001, beta1: 0.9, beta2: 0.99},
      update: ({beta1, beta2}) => ({
        groups: [['momentum']],
        settings: (rate) => [rate],
        formula: (g, [x, mean], [rate]) => [
          sub(x, mul(sign(average(mean, g, beta1)), rate)),
          average(mean, g, beta2),
        ],
      }),
    },
  } satisfies Record<string, Algorithm>),
);

/** Shrinks each variable before its update. */
function withDecay(update: Update, weightDecay: number): Update {
  return {
    groups: update.groups,
    settings: (rate, step) => [rate * weightDecay, ...update.settings(rate, step)],
    formula: (g, [x, ...state], [share, ...settings]) =>
      update.formula(g, [sub(x, mul(x, share)), ...state], settings),
  };
}

export function updateFor(config: OptimizerConfig, stock: Record<string, Rule>): Update {
  const update = ALGORITHMS.get(config.algorithm)!.update(config, stock);
  return config.weightDecay ? withDecay(update, config.weightDecay) : update;
}

/** Scales the gradients by one factor, so that together they have at most this norm. */
function clipTogether(gradients: Tensor[], limit: number): Tensor[] {
  const norm = sqrt(addN(gradients.map((g) => sum(square(g)))));
  const factor = div(limit, maximum(norm, limit));
  return gradients.map((g) => mul(g, factor));
}

export function clipFor({clipnorm, globalClipnorm, clipvalue}: OptimizerConfig): Rule['clip'] {
  if (clipnorm) return (gradients) => gradients.flatMap((g) => clipTogether([g], clipnorm));
  if (globalClipnorm) return (gradients) => clipTogether(gradients, globalClipnorm);
  if (clipvalue) return (gradients) => gradients.map((g) => clipByValue(g, -clipvalue, clipvalue));
  return undefined;
}
