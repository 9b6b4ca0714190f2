// AdamW, with PyTorch's formula. It has the state, the saving and the replay of tfjs's seven
// optimizers. This folder is bundled apart from shared.js, which hands it all that has state.
import {
  add,
  addN,
  concat,
  dispose,
  div,
  minimum,
  mul,
  Optimizer,
  serialization,
  slice,
  sqrt,
  square,
  sub,
  sum,
  tidy,
} from '@tensorflow/tfjs-core';
import type {Tensor, Variable} from '@tensorflow/tfjs-core';

import type {updateMethods} from '../patches/optimizers/index.js';
import type {Hyperparameters, Rule, RULES} from '../patches/optimizers/rules.js';
import {configOfDecays, decaysFromConfig, isChosen, isDecays} from './decays.js';
import type {Decays, DecaysConfig} from './decays.js';
import {configOfRate, isNonNegative, isRate, rateAt, rateFromConfig} from './schedules.js';
import type {Rate, RateConfig} from './schedules.js';

export interface AdamWOptions {
  /** A number, or a function of the step, which is counted from 0. By default 0.001. */
  learningRate?: Rate;
  /** By default 0.01. */
  weightDecay?: number;
  /** The variables that decay: a test, a pattern for their names, or the names. By default all. */
  decays?: Decays;
  /** Scales the gradients of a step down, so that together they have at most this norm. */
  clipNorm?: number;
  /** By default 0.9. */
  beta1?: number;
  /** By default 0.999. */
  beta2?: number;
  /** By default 1e-8. */
  epsilon?: number;
}

/** These fields may be set between steps. */
export interface AdamW extends Optimizer {
  learningRate: Rate;
  weightDecay: number;
  beta1: number;
  beta2: number;
  epsilon: number;
  readonly clipNorm: number | undefined;
  readonly decays: Decays | undefined;
}

export interface Host {
  readonly lastingName: (variable: Variable) => string;
  readonly RULES: typeof RULES;
  readonly updateMethods: typeof updateMethods;
}

/**
 * The class's name in a file. tfjs alone refuses it, and it is neither a user's own AdamW nor that
 * of Keras, whose options differ.
 */
const CLASS_NAME = 'AdamW from tfjs-backend-wasmgrad/tfjs';

const DEFAULTS = {learningRate: 0.001, weightDecay: 0.01, beta1: 0.9, beta2: 0.999, epsilon: 1e-8};

/** The kernel's settings are Adam's, the share of a variable that decays, and the gradient's scale. */
const DECAY = 7;
const SCALE = 8;

function checkOptions(options: AdamWOptions): void {
  if (typeof options !== 'object' || !options) {
    throw new Error('adamw takes an object of options, such as {learningRate: 0.001}');
  }
  const amount = ['a number >= 0', isNonNegative] as const;
  const beta = ['in [0, 1)', (x: unknown) => isNonNegative(x) && x < 1] as const;
  const demands: Record<string, readonly [string, (x: unknown) => boolean]> = {
    learningRate: ['a number >= 0 or a function of the step', isRate],
    weightDecay: amount,
    decays: ['a function, a RegExp or a list of names', isDecays],
    clipNorm: ['a number > 0', (x) => typeof x === 'number' && x > 0],
    beta1: beta,
    beta2: beta,
    epsilon: amount,
  };
  for (const [name, value] of Object.entries(options)) {
    if (!Object.hasOwn(demands, name)) {
      throw new Error(`adamw has no option ${name}. It has ${Object.keys(demands).join(', ')}`);
    }
    const [demand, isValid] = demands[name];
    if (value !== undefined && value !== null && !isValid(value)) {
      throw new Error(`adamw: ${name} must be ${demand}, but is ${value}`);
    }
  }
}

/** Replaces the last setting, which is the largest norm, with the scale of PyTorch's clip_grad_norm_. */
function withClipping(settings: Tensor, gradients: Tensor[]): Tensor {
  const norm = sqrt(addN(gradients.map((g) => tidy(() => sum(square(g))))));
  const scale = minimum(div(slice(settings, SCALE), add(norm, 1e-6)), 1);
  return concat([slice(settings, 0, SCALE), scale]);
}

function ruleOf(optimizer: AdamW, {lastingName, RULES: {Adam}}: Host): Rule {
  // A replay cannot ask again, so each variable keeps its first answer.
  const answers = new WeakMap<Variable, boolean>();
  const isDecaying = (variable: Variable): boolean => {
    const {decays} = optimizer;
    if (decays && !answers.has(variable)) {
      answers.set(variable, isChosen(decays, variable, lastingName));
    }
    return answers.get(variable) ?? true;
  };
  return {
    kernel: 'AdamWUpdate',
    state: Adam.state,
    settings(_, step) {
      const {beta1, beta2, epsilon, weightDecay, clipNorm = 1} = optimizer;
      const learningRate: unknown = rateAt(optimizer.learningRate, step - 1);
      if (!isNonNegative(learningRate)) {
        throw new Error(
          `adamw: the learning rate at step ${step - 1} must be a number >= 0, but is ${String(learningRate)}`,
        );
      }
      const adam = Adam.settings({learningRate, beta1, beta2, epsilon} as Hyperparameters, step);
      return [...adam, learningRate * weightDecay, clipNorm];
    },
    settingsOf(variables, gradients, settings) {
      const choices = variables.map(isDecaying);
      if (optimizer.clipNorm && gradients.length > 0) settings = withClipping(settings, gradients);
      const mask = Array.from({length: settings.size}, (_, i) => (i === DECAY ? 0 : 1));
      const undecayed = choices.includes(false) ? mul(settings, mask) : settings;
      return choices.map((decays) => (decays ? settings : undecayed));
    },
    formula: (g, [x, ...state], settings) =>
      Adam.formula(mul(g, settings[SCALE]), [sub(x, mul(settings[DECAY], x)), ...state], settings),
  };
}

function refuseToSave(option: string, remedy: string): never {
  throw new Error(
    `adamw cannot be saved, because its ${option} is or holds a function of your own. Use ${remedy}, or save without includeOptimizer`,
  );
}

function defineClass(host: Host) {
  class AdamWOptimizer extends Optimizer implements AdamW {
    static className = CLASS_NAME;
    learningRate: Rate;
    weightDecay: number;
    beta1: number;
    beta2: number;
    epsilon: number;
    declare readonly clipNorm: number | undefined;
    declare readonly decays: Decays | undefined;
    readonly rule = ruleOf(this, host);
    /** The state, in the fields that Adam's rule names. */
    readonly accumulatedFirstMoment: {variable: Variable}[] = [];
    readonly accumulatedSecondMoment: {variable: Variable}[] = [];
    /** `updateMethods` supplies it. */
    declare applyGradients: Optimizer['applyGradients'];

    constructor(options: AdamWOptions) {
      super();
      checkOptions(options);
      this.learningRate = options.learningRate ?? DEFAULTS.learningRate;
      this.weightDecay = options.weightDecay ?? DEFAULTS.weightDecay;
      this.beta1 = options.beta1 ?? DEFAULTS.beta1;
      this.beta2 = options.beta2 ?? DEFAULTS.beta2;
      this.epsilon = options.epsilon ?? DEFAULTS.epsilon;
      const {clipNorm, decays} = options;
      // These two shape a compiled step's program, so they cannot be set later.
      Object.defineProperties(this, {
        clipNorm: {value: Number.isFinite(clipNorm) ? clipNorm : undefined},
        decays: {value: Array.isArray(decays) ? Object.freeze(decays.slice()) : decays},
      });
    }

    static override fromConfig<T extends serialization.Serializable>(
      type: serialization.SerializableConstructor<T>,
      {learningRate, decays, ...options}: serialization.ConfigDict,
    ): T {
      // tfjs adds this to the config of whatever it loads.
      delete options.customObjects;
      return new type({
        ...options,
        learningRate: rateFromConfig(learningRate as RateConfig),
        decays: decays && decaysFromConfig(decays as DecaysConfig),
      });
    }

    getConfig(): serialization.ConfigDict {
      const {weightDecay, beta1, beta2, epsilon, clipNorm = null} = this;
      const learningRate =
        configOfRate(this.learningRate) ?? refuseToSave('learningRate', '`schedules`');
      const decays = this.decays
        ? (configOfDecays(this.decays, host.lastingName) ??
          refuseToSave('decays', 'a RegExp or a list of names'))
        : null;
      return {learningRate, weightDecay, decays, clipNorm, beta1, beta2, epsilon};
    }
  }

  const freeing = {
    dispose(this: AdamWOptimizer): void {
      const slots = [...this.accumulatedFirstMoment, ...this.accumulatedSecondMoment];
      dispose(slots.map(({variable}) => variable));
    },
  };
  Object.assign(AdamWOptimizer.prototype, host.updateMethods(freeing as unknown as Optimizer));
  return AdamWOptimizer;
}

/** The class, which is registered at the first call, so that a model that holds it can be loaded. */
export function registerAdamW(host: Host): new (options: AdamWOptions) => AdamW {
  const classes = serialization.SerializationMap.getMap().classNameMap;
  if (!classes[CLASS_NAME]) serialization.registerClass(defineClass(host));
  return classes[CLASS_NAME][0] as unknown as ReturnType<typeof registerAdamW>;
}
