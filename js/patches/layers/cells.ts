// One time step of a recurrent layer: the cells' dropout, and the GRU's two formulas.
import {
  add,
  dispose,
  keep,
  matMul,
  mul,
  ones,
  split,
  sub,
  tidy,
  unstack,
} from '@tensorflow/tfjs-core';
import type {Tensor} from '@tensorflow/tfjs-core';

import {dropoutMask} from '../../ops/draw.js';
import {has, patch} from '../patch.js';
import type {Patch} from '../patch.js';
import type {CallArguments, Layer, OneOrMore, TensorFunction, Weight} from '../training/types.js';
import type {Configurable} from './options.js';

interface Cell {
  dropout: number;
  recurrentDropout: number;
  /** ConvLSTM2DCell has a mask for each gate. The other cells use only the first. */
  dropoutMask: OneOrMore<Tensor> | null;
  recurrentDropoutMask: OneOrMore<Tensor> | null;
  readonly dropoutFunc?: (ones: Tensor, rate: number) => Tensor;
  getClassName(): string;
  /** From the input and the states to the output and the new states. */
  call(inputs: Tensor[], kwargs?: CallArguments): Tensor[];
}

interface GruCell extends Cell, Configurable {
  resetAfter?: boolean;
  readonly units: number;
  readonly kernel: Weight;
  readonly recurrentKernel: Weight;
  readonly bias: Weight | null;
  readonly activation: TensorFunction;
  readonly recurrentActivation: TensorFunction;
  addWeight(name: string, shape: number[], ...rest: unknown[]): Weight;
}

/** For the sequence that is being run, a view of each cell that has that sequence's dropout masks. */
let views: Map<Cell, Cell> | undefined;

/** All the steps inside `action` drop the same units. */
function asOneSequence<T>(action: (views: Map<Cell, Cell>) => T): T {
  const [outer, own] = [views, new Map<Cell, Cell>()];
  views = own;
  try {
    return action(own);
  } finally {
    views = outer;
    for (const view of own.values())
      dispose([view.dropoutMask, view.recurrentDropoutMask] as Tensor[]);
  }
}

function viewOf(cell: Cell, inputs: Tensor[], isTraining: unknown): Cell {
  const view = Object.create(cell) as Cell;
  const className = cell.getClassName();
  (['dropout', 'recurrentDropout'] as const).forEach((kind, i) => {
    const rate = (view[kind] = isTraining && cell[kind] < 1 ? cell[kind] : 0);
    const {shape} = inputs[i];
    const draw = (): Tensor =>
      keep(tidy(() => cell.dropoutFunc?.(ones(shape), rate) ?? dropoutMask(shape, rate)));
    const masks = Array.from({length: rate > 0 ? ('filters' in cell ? 4 : 1) : 0}, draw);
    view[`${kind}Mask`] = className === 'SimpleRNNCell' ? masks[0] : masks;
  });
  return view;
}

/** The gates are, in Keras's order, the update gate, the reset gate and the candidate state. */
function gruStep(cell: GruCell, [x, state]: Tensor[]): Tensor {
  const dropped = (value: Tensor, masks: OneOrMore<Tensor> | null): Tensor => {
    const [mask] = [masks].flat();
    return mask ? mul(value, mask) : value;
  };
  const bias = cell.bias?.read();
  const biases = bias && cell.resetAfter ? unstack(bias) : [bias];
  const project = (value: Tensor, kernel: Tensor, offset?: Tensor): Tensor =>
    offset ? add(matMul(value, kernel), offset) : matMul(value, kernel);
  const gate = (a: Tensor, b: Tensor): Tensor => cell.recurrentActivation.apply(add(a, b));

  const fed = split(project(dropped(x, cell.dropoutMask), cell.kernel.read(), biases[0]), 3, 1);
  const seen = dropped(state, cell.recurrentDropoutMask);
  const kernel = cell.recurrentKernel.read();
  const kernels = cell.resetAfter ? [kernel] : split(kernel, [2 * cell.units, cell.units], 1);
  const own = split(project(seen, kernels[0], biases[1]), cell.resetAfter ? 3 : 2, 1);
  const [update, reset] = [gate(fed[0], own[0]), gate(fed[1], own[1])];
  const memory = cell.resetAfter ? mul(reset, own[2]) : matMul(mul(reset, seen), kernels[1]);
  const candidate = cell.activation.apply(add(fed[2], memory));
  return add(mul(update, state), mul(sub(1, update), candidate));
}

export const cellPatches: Patch[] = [
  patch<GruCell>({
    name: 'gru',
    reason:
      "A GRU's recurrent dropout also scales the state that it hands on. `resetAfter`, which is Keras's default, is refused.",
    target: 'GRUCell',
    probe: has('call', 'addWeight'),
    replace: (stock) => ({
      stockOptions: (options) => ({...options, resetAfter: false}),
      adoptOptions(options) {
        stock.adoptOptions?.call(this, options);
        this.resetAfter = Boolean(options.resetAfter);
      },
      getConfig() {
        return {...stock.getConfig.call(this), resetAfter: Boolean(this.resetAfter)};
      },
      addWeight(name, shape, ...rest) {
        // The second row is the bias of the recurrent product.
        const rows = name === 'bias' && this.resetAfter ? [2] : [];
        return stock.addWeight.call(this, name, [...rows, ...shape], ...rest);
      },
      call(inputs, kwargs) {
        if (!this.resetAfter && !this.recurrentDropout)
          return stock.call.call(this, inputs, kwargs);
        const state = tidy(() => gruStep(this, inputs));
        return [state, state];
      },
    }),
  }),

  patch<Configurable & {cell: GruCell}>({
    name: 'gru-reset-after',
    reason: 'A GRU layer with `resetAfter` is refused.',
    target: 'GRU',
    probe: has('getConfig'),
    replace: (stock) => ({
      stockOptions: (options) => ({...options, resetAfter: false}),
      adoptOptions(options) {
        stock.adoptOptions?.call(this, options);
        this.cell.resetAfter = Boolean(options.resetAfter);
      },
    }),
  }),

  patch<Cell>({
    name: 'cell-dropout',
    reason:
      'A cell draws its dropout masks in JavaScript, and never frees the last ones. Inside `layers.rnn` it keeps its first masks for good, also to predict.',
    target: ['SimpleRNNCell', 'GRUCell', 'LSTMCell', 'ConvLSTM2DCell'],
    probe: has('call'),
    replace: (stock) => ({
      call(inputs, kwargs) {
        if (!this.dropout && !this.recurrentDropout) return stock.call.call(this, inputs, kwargs);
        const step = (known: Map<Cell, Cell>): Tensor[] => {
          if (!known.has(this)) known.set(this, viewOf(this, inputs, kwargs?.training));
          return stock.call.call(known.get(this), inputs, kwargs);
        };
        return views ? step(views) : asOneSequence(step);
      },
    }),
  }),

  patch<Layer>({
    name: 'sequence-dropout',
    reason:
      'Tells the cells where a sequence starts and ends, so that its steps share their masks.',
    target: 'RNN',
    probe: has('call'),
    replace: (stock) => ({
      call(inputs, kwargs) {
        return asOneSequence(() => stock.call.call(this, inputs, kwargs));
      },
    }),
  }),
];
