// The seven optimizers' updates. Each is a kernel, and the same formula in ordinary ops for other
// backends. src/ops/update.cc has the kernels' formulas, and the order of their settings.
import {abs, add, div, maximum, mul, relu, sqrt, square, sub} from '@tensorflow/tfjs-core';
import type {Tensor, Variable} from '@tensorflow/tfjs-core';

/** The numbers that tfjs's optimizers keep in their fields. */
export type Hyperparameters = Record<
  'learningRate' | 'momentum' | 'epsilon' | 'rho' | 'beta1' | 'beta2' | 'decay',
  number
> & {useNesterov?: boolean; centered?: boolean; initialAccumulatorValue?: number};

export interface Rule {
  /** Without one, the formula serves every backend. */
  readonly kernel?: string;
  /** The name of each tensor of a variable's state, and the field in which tfjs lists those. */
  readonly state: Readonly<Record<string, string>>;
  /** The numbers of one step. Steps are counted from 1. */
  settings(optimizer: Hyperparameters, step: number): number[];
  /** From the gradient, the variable with its state, and the settings to the new values. */
  formula(g: Tensor, values: Tensor[], settings: Tensor[]): Tensor[];
  /** Gives each variable of a step its own form of the settings. */
  settingsOf?(variables: Variable[], gradients: Tensor[], settings: Tensor): Tensor[];
  /** Limits the gradients of one step, before any variable is updated. */
  readonly clip?: (gradients: Tensor[]) => Tensor[];
}

/** Adagrad has no field for it, and takes the backend's. */
const EPSILON = 1e-7;

const decayAndRest = (decay: number): number[] => [decay, 1 - decay];

const average = (mean: Tensor, term: Tensor, [decay, rest]: Tensor[]): Tensor =>
  add(mul(decay, mean), mul(rest, term));

const descend = (x: Tensor, rate: Tensor, direction: Tensor): Tensor =>
  sub(x, mul(rate, direction));

const overRoot = (x: Tensor, squares: Tensor, epsilon: Tensor): Tensor =>
  div(x, sqrt(add(squares, epsilon)));

const RMS_PROP: Rule = {
  kernel: 'RmsPropUpdate',
  state: {rms: 'accumulatedMeanSquares', momentum: 'accumulatedMoments'},
  settings: (o) => [o.learningRate, o.epsilon, ...decayAndRest(o.decay), o.momentum],
  formula(g, [x, squares, velocity, mean], [rate, epsilon, decay, rest, momentum]) {
    squares = average(squares, square(g), [decay, rest]);
    const means = mean ? [average(mean, g, [decay, rest])] : [];
    const spread = mean ? relu(sub(squares, square(means[0]))) : squares;
    velocity = add(mul(momentum, velocity), overRoot(mul(rate, g), spread, epsilon));
    return [sub(x, velocity), squares, velocity, ...means];
  },
};

export const CENTERED_RMS_PROP: Rule = {
  ...RMS_PROP,
  kernel: 'CenteredRmsPropUpdate',
  state: {...RMS_PROP.state, mg: 'accumulatedMeanGrads'},
};

/** By class name. */
export const RULES: Record<string, Rule> = {
  SGD: {
    kernel: 'SgdUpdate',
    state: {},
    settings: (o) => [o.learningRate],
    formula: (g, [x], [rate]) => [descend(x, rate, g)],
  },

  Momentum: {
    kernel: 'MomentumUpdate',
    state: {momentum: 'accumulations'},
    settings: (o) => [o.learningRate, o.momentum, ...(o.useNesterov ? [1, o.momentum] : [0, 1])],
    formula(g, [x, velocity], [rate, momentum, gradientShare, velocityShare]) {
      velocity = add(mul(momentum, velocity), g);
      return [descend(x, rate, average(g, velocity, [gradientShare, velocityShare])), velocity];
    },
  },

  Adagrad: {
    kernel: 'AdagradUpdate',
    state: {accumulator: 'accumulatedGrads'},
    settings: (o) => [o.learningRate, EPSILON],
    formula(g, [x, squares], [rate, epsilon]) {
      squares = add(squares, square(g));
      return [descend(x, rate, overRoot(g, squares, epsilon)), squares];
    },
  },

  Adadelta: {
    kernel: 'AdadeltaUpdate',
    state: {accum_grad: 'accumulatedGrads', accum_var: 'accumulatedUpdates'},
    settings: (o) => [o.learningRate, o.epsilon, ...decayAndRest(o.rho)],
    formula(g, [x, squares, changeSquares], [rate, epsilon, ...decay]) {
      squares = average(squares, square(g), decay);
      const change = overRoot(mul(g, sqrt(add(changeSquares, epsilon))), squares, epsilon);
      return [descend(x, rate, change), squares, average(changeSquares, square(change), decay)];
    },
  },

  Adam: {
    kernel: 'AdamUpdate',
    state: {m: 'accumulatedFirstMoment', v: 'accumulatedSecondMoment'},
    settings: (o, step) => [
      o.learningRate / (1 - o.beta1 ** step),
      o.epsilon,
      ...decayAndRest(o.beta1),
      ...decayAndRest(o.beta2),
      1 / (1 - o.beta2 ** step),
    ],
    formula(g, [x, mean, squares], [rate, epsilon, beta1, rest1, beta2, rest2, correction]) {
      mean = average(mean, g, [beta1, rest1]);
      squares = average(squares, square(g), [beta2, rest2]);
      const direction = div(mean, add(sqrt(mul(squares, correction)), epsilon));
      return [descend(x, rate, direction), mean, squares];
    },
  },

  Adamax: {
    kernel: 'AdamaxUpdate',
    state: {m: 'accumulatedFirstMoment', v: 'accumulatedWeightedInfNorm'},
    settings: (o, step) => [
      o.learningRate / (1 + o.decay * (step - 1)) / (1 - o.beta1 ** step),
      o.epsilon,
      ...decayAndRest(o.beta1),
      o.beta2,
    ],
    formula(g, [x, mean, largest], [rate, epsilon, beta1, rest1, beta2]) {
      mean = average(mean, g, [beta1, rest1]);
      largest = maximum(abs(g), mul(beta2, largest));
      return [descend(x, rate, div(mean, add(largest, epsilon))), mean, largest];
    },
  },

  RMSProp: RMS_PROP,
};
