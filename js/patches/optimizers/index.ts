// The patches of tfjs's seven optimizers.
import {dispose, scalar, tidy, unstack, util} from '@tensorflow/tfjs-core';
import type {NamedTensorMap, Optimizer, Scalar, Tensor, Variable} from '@tensorflow/tfjs-core';

import {deferringIfLarge} from '../../jit/deferral.js';
import {withFeed} from '../../jit/feed.js';
import {Recording} from '../../jit/recording.js';
import {activeBackend} from '../../runtime/backend.js';
import {DONATES_VARIABLES} from '../../runtime/bridge.js';
import {ENGINE} from '../../runtime/engine.js';
import {baseOf, has, isKnownMethod, patch, prototypeOf} from '../patch.js';
import type {Patch} from '../patch.js';
import {guardFieldsOf, iterationsPatch} from './replay.js';
import {RULES} from './rules.js';
import type {Rule} from './rules.js';
import {OptimizerState} from './state.js';
import type {NamedTensor, OptimizerFields} from './state.js';

const states = new WeakMap<object, OptimizerState>();

type Ruled = Optimizer & {readonly rule?: Rule};

function stateOf(optimizer: Ruled, rule = optimizer.rule!): OptimizerState {
  let state = states.get(optimizer);
  if (!state) {
    state = new OptimizerState(optimizer as unknown as OptimizerFields, rule);
    states.set(optimizer, state);
  }
  return state;
}

/** The methods that this file gives to the optimizers. */
const ownMethods = new WeakSet<object>();

function own<T extends object>(methods: T): T {
  for (const method of Object.values(methods)) ownMethods.add(method as object);
  return methods;
}

/** Undefined unless the optimizer is exactly one of the seven or of ours, with none of the user's code. */
export function stockStateOf(optimizer: Ruled): OptimizerState | undefined {
  const {applyGradients, computeGradients, minimize} = optimizer as unknown as Record<
    string,
    object
  >;
  const className = optimizer.getClassName?.();
  const isStock =
    Object.getPrototypeOf(optimizer) === prototypeOf(className) &&
    isKnownMethod(computeGradients) &&
    ownMethods.has(applyGradients) &&
    ownMethods.has(minimize);
  const rule = RULES[className] ?? optimizer.rule;
  return isStock && rule ? stateOf(optimizer, rule) : undefined;
}

function variableNamed(name: string): Variable {
  const variable = ENGINE.registeredVariables[name] as Variable | undefined;
  if (!variable) throw new Error(`applyGradients: there is no variable named ${name}`);
  return variable;
}

/** The new values of a variable and of its state, which are `targets`. */
function updated(rule: Rule, gradient: Tensor, targets: Variable[], settings: Tensor): Tensor[] {
  const [x, ...state] = targets;
  const fitsKernel =
    rule.kernel &&
    x.dtype === 'float32' &&
    gradient.dtype === 'float32' &&
    util.arraysEqual(x.shape, gradient.shape);
  if (!fitsKernel || !activeBackend()) return rule.formula(gradient, targets, unstack(settings));
  const inputs: NamedTensorMap = {gradient, settings, x};
  Object.keys(rule.state).forEach((name, i) => (inputs[name] = state[i]));
  return ENGINE.runKernel<Tensor[]>(rule.kernel, inputs, DONATES_VARIABLES);
}

function applyGradients(state: OptimizerState, given: NamedTensorMap | NamedTensor[]): void {
  const gradients = Array.isArray(given)
    ? given
    : Object.entries(given).map(([name, tensor]) => ({name, tensor}));
  const variables = gradients.map(({name}) => variableNamed(name));
  const slots = state.of(variables);
  const places = [...gradients.keys()].filter((i) => gradients[i].tensor);
  withFeed(state, (settings) => {
    const {rule} = state;
    const tensors = places.map((i) => gradients[i].tensor);
    const trained = places.map((i) => variables[i]);
    const ownSettings = rule.settingsOf?.(trained, tensors, settings);
    (rule.clip?.(tensors) ?? tensors).forEach((tensor, i) => {
      const targets = [trained[i], ...slots[places[i]]];
      tidy(() =>
        updated(rule, tensor, targets, ownSettings?.[i] ?? settings).forEach((y, k) =>
          targets[k].assign(y),
        ),
      );
    });
  });
}

/** `rule` is that of a class. An optimizer of ours has its own, in the field `rule`. */
export const updateMethods = (stock: Optimizer, rule?: Rule): Partial<Optimizer> =>
  own<Partial<Optimizer> & ThisType<Optimizer>>({
    applyGradients(gradients) {
      const state = stateOf(this, rule);
      applyGradients(state, gradients);
      Recording.current?.guards.push(state.guard());
      if (Recording.current && !stockStateOf(this)) guardFieldsOf(this);
    },
    getWeights() {
      return Promise.resolve(stateOf(this, rule).getWeights());
    },
    async setWeights(weights) {
      await stateOf(this, rule).setWeights(weights);
      // A subclass with an update of its own reads these powers.
      const {accBeta1, accBeta2, beta1, beta2} = this as unknown as PowersOfBeta;
      const power = (beta: number): Tensor => scalar(beta ** (this.iterations + 1));
      tidy(() => [accBeta1?.assign(power(beta1)), accBeta2?.assign(power(beta2))]);
    },
    dispose() {
      stock.dispose.call(this);
      states.get(this)?.dispose();
      dispose((this as {c?: Tensor}).c);
    },
  });

const updatePatch = (className: string, rule: Rule): Patch =>
  patch<Optimizer>({
    name: 'optimizer-updates',
    reason:
      "An update takes many kernels and much memory, and finds a variable's state by its position among the gradients. Adadelta reads the accumulator of the step before, centred RMSProp gives NaN at a zero gradient, and `setMomentum` does nothing. Adamax cannot be saved. Saving, restoring and Momentum's `dispose` leak.",
    target: className,
    probe: has('applyGradients', 'extractIterations'),
    replace: (stock) => updateMethods(stock, rule),
  });

interface PowersOfBeta {
  accBeta1?: Variable;
  accBeta2?: Variable;
  beta1: number;
  beta2: number;
}

export const optimizerPatches: Patch[] = [
  ...Object.entries(RULES).map(([className, rule]) => updatePatch(className, rule)),

  patch<Optimizer>({
    name: 'minimize',
    reason:
      '`minimize` leaks the gradients if the update fails, and runs it apart from the gradient.',
    target: baseOf('SGD', 'minimize'),
    probe: has('computeGradients'),
    replace: () =>
      own<Partial<Optimizer> & ThisType<Optimizer>>({
        minimize(f, returnCost, variables) {
          let cost: Scalar | null = null;
          const step = (): void => {
            const {value, grads} = this.computeGradients(f, variables);
            if (returnCost) cost = value;
            else value.dispose();
            try {
              this.applyGradients(
                variables?.map(({name}) => ({name, tensor: grads[name]})) ?? grads,
              );
            } finally {
              dispose(grads);
            }
          };
          try {
            deferringIfLarge(step);
            return cost;
          } catch (error) {
            dispose(cost ?? []);
            throw error;
          }
        },
      }),
  }),

  iterationsPatch,
];
