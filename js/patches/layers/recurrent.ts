// A recurrent layer around its cell: its masked steps, its initial states and the states it keeps.
import {
  cumsum,
  dispose,
  minimum,
  mul,
  reverse,
  tidy,
  unstack,
  util,
  Variable,
  variable,
  zerosLike,
} from '@tensorflow/tfjs-core';
import type {Tensor} from '@tensorflow/tfjs-core';

import {has, patch} from '../patch.js';
import type {Patch} from '../patch.js';
import {listOf, oneOrList} from '../training/types.js';
import type {CallArguments, Layer, OneOrMore} from '../training/types.js';
import {maskIn, spread} from './masks.js';
import {keeping} from './options.js';
import type {Configurable} from './options.js';

export interface Recurrent extends Layer, Configurable {
  readonly goBackwards: boolean;
  readonly returnSequences: boolean;
  /**
   * What a masked step gives. True is zeros, and false the output before, which is zeros at first.
   * Without this option of Keras, it gives the state, which is the initial state at first.
   */
  readonly zeroOutputForMask?: boolean;
  states_: Tensor[] | null;
  states: Tensor[];
  getStates(): Tensor[];
  setStates(states: Tensor[]): void;
  resetStates(states?: OneOrMore<Tensor> | null): void;
  addInboundNode(...args: unknown[]): void;
}

/** Whether the layer gives zeros at some masked steps where tfjs gives something else. */
export const zeroesMaskedSteps = (layer: Recurrent, hasInitialState: boolean): boolean =>
  layer.zeroOutputForMask === false ? hasInitialState || layer.stateful : !!layer.zeroOutputForMask;

export const recurrentPatches: Patch[] = [
  patch<Recurrent>({
    name: 'masked-steps',
    reason:
      "`zeroOutputForMask`, which Keras's Bidirectional implies, is ignored. ConvLSTM2D fails on a mask of time steps.",
    target: 'RNN',
    probe: has('call'),
    replace: (stock) => ({
      ...keeping(stock, {zeroOutputForMask: null}),
      call(inputs, kwargs) {
        const mask = maskIn(kwargs);
        if (!mask) return stock.call.call(this, inputs, kwargs);
        return tidy(() => {
          let shown = spread(mask, inputs);
          const outputs = listOf(stock.call.call(this, inputs, {...kwargs, mask: shown}));
          if (zeroesMaskedSteps(this, Boolean(kwargs?.initialState))) {
            if (this.goBackwards) shown = reverse(shown, 1);
            if (!this.zeroOutputForMask) shown = minimum(cumsum(shown, 1), 1);
            outputs[0] = mul(outputs[0], this.returnSequences ? shown : unstack(shown, 1).pop()!);
          }
          return oneOrList(outputs);
        });
      },
    }),
  }),

  patch<Recurrent>({
    name: 'recurrent-arguments',
    reason:
      'In a model, a `mask` argument and an initial state that is not symbolic are ignored without a word. A call that has an initial state is saved without its other arguments.',
    target: ['RNN', 'Bidirectional'],
    probe: has('addInboundNode'),
    replace: (stock) => ({
      addInboundNode(...args) {
        const {initialState, ...others} = (args[6] ?? {}) as CallArguments;
        if (others.mask || (initialState && !Array.isArray(args[0]))) {
          throw new Error(
            `In a model, ${this.name} takes its mask from its input, and its initial state from symbolic tensors`,
          );
        }
        stock.addInboundNode.call(this, ...args.slice(0, 6), others);
      },
    }),
  }),

  patch<Recurrent>({
    name: 'stateful-variables',
    reason: 'A stateful layer leaks its states at each batch of training, and cannot be replayed.',
    target: ['RNN', 'ConvLSTM2D'],
    probe: has('resetStates', 'setStates'),
    replace: (stock) => ({
      resetStates(given) {
        if (!(this.states_?.[0] instanceof Variable)) {
          stock.resetStates.call(this);
          const zeros = this.getStates();
          this.states_ = zeros.map((zero) => variable(zero, false));
          dispose(zeros);
        }
        const states = this.states_ as Variable[];
        tidy(() => {
          const values = given ? listOf(given) : states.map((state) => zerosLike(state));
          const [found, wanted] = [values, states].map((list) =>
            JSON.stringify(list.map(({shape}) => shape)),
          );
          util.assert(found === wanted, () => `${this.name} has states of ${wanted}, not ${found}`);
          states.forEach((state, i) => state.assign(values[i]));
        });
      },
      setStates(states) {
        if (this.stateful && this.states_) this.resetStates(states);
        else this.states_ = states;
      },
      get states(): Tensor[] {
        return this.getStates();
      },
      set states(states: Tensor[]) {
        this.setStates(states);
      },
    }),
  }),
];
