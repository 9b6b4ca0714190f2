// Looks through a layers model. If all its parts are tfjs's own, then what its JavaScript does
// depends only on their fields, so it can be replayed while guards watch those.
import {Variable} from '@tensorflow/tfjs-core';
import type {Tensor} from '@tensorflow/tfjs-core';

import {fieldsGuard} from '../../jit/guards.js';
import type {Guard} from '../../jit/replay.js';
import {isPlainObject} from '../../runtime/tree.js';
import {baseOf, has, hasKnownMethods, isKnownMethod, patch, prototypeOf} from '../patch.js';
import type {Patch} from '../patch.js';
import {isModel} from '../training/types.js';
import type {Layer, Model} from '../training/types.js';

/** The layers, activations, regularisers and constraints that read nothing but their fields. */
const STOCK_CLASSES = new Set(
  `Activation Add AlphaDropout Average AveragePooling1D AveragePooling2D AveragePooling3D
  BatchNormalization Bidirectional CategoryEncoding CenterCrop Concatenate Conv1D Conv2D
  Conv2DTranspose Conv3D Conv3DTranspose ConvLSTM2D ConvLSTM2DCell Cropping2D Dense DepthwiseConv2D
  Dot Dropout ELU Embedding Flatten Functional GRU GRUCell GaussianDropout GaussianNoise
  GlobalAveragePooling1D GlobalAveragePooling2D GlobalMaxPooling1D GlobalMaxPooling2D InputLayer
  L1L2 LSTM LSTMCell LayerNormalization LeakyReLU Masking MaxNorm MaxPooling1D MaxPooling2D
  MaxPooling3D Maximum MinMaxNorm Minimum Model Multiply NonNeg PReLU Permute RNN RandomWidth ReLU
  RepeatVector Rescaling Reshape Resizing SeparableConv2D Sequential SimpleRNN SimpleRNNCell Softmax
  SpatialDropout1D StackedRNNCells ThresholdedReLU TimeDistributed UnitNorm UpSampling2D
  ZeroPadding2D elu exponential gelu gelu_new hardSigmoid hardSigmoidOfKeras3 hardSilu leakyRelu
  linear logSigmoid logSoftmax mish relu relu6 selu sigmoid softmax softplus softsign swish
  tanh`.split(/\s+/),
);

/** The prototypes of our own such classes, from js/layers. A user's class may have their names. */
export const ownPrototypes = new Set<object>();

/** Fields that only building or saving reads, so a guard need not look inside them. */
const UNREAD =
  /Nodes$|Initializer$|Spec$|^(_addedWeightNames|_updates|batchInputShape|initialWeights)$/;
/** Of a model's many fields, a step looks inside these alone. */
const READ_IN_MODEL = ['_losses', 'layers', 'model'];
/** These change as a model is used, and no step reads them. */
const CHANGING = ['history', 'isTraining', 'stopTraining_', 'testFunction', '_refCount'];

/** The functions that `addWeight` has made, each with its regulariser. */
const penalties = new WeakMap<object, object>();

interface Part {
  getClassName?(): string;
  name?: unknown;
  call?: unknown;
  apply?: unknown;
}

export class StockParts {
  /** The first part that is the user's own. */
  obstacle: string | undefined;
  readonly guards: Guard[] = [];
  readonly variables = new Set<Variable>();
  private readonly seen = new Set<object>();

  constructor(
    model: Model,
    /** Only training reads whether a weight is frozen, and its constraint. */
    private readonly isTraining: boolean,
  ) {
    this.visit(model, model.name);
  }

  private visit(value: unknown, owner: string): void {
    if (typeof value === 'function') return this.visitFunction(value, owner);
    if (typeof value !== 'object' || value === null || this.seen.has(value)) return;
    this.seen.add(value);
    if (value instanceof Variable) {
      this.variables.add(value as Variable);
    } else if ('val' in value && 'constraint' in value && !this.isTraining) {
      this.variables.add(value.val as Variable);
    } else if ('getClassName' in value) {
      this.visitPart(value as Part, owner);
    } else if (Array.isArray(value) || isPlainObject(value) || 'val' in value) {
      this.guards.push(fieldsGuard(value));
      for (const member of Object.values(value)) this.visit(member, owner);
    }
  }

  private visitFunction(f: object, owner: string): void {
    if (penalties.has(f)) this.visit(penalties.get(f), owner);
    else if (!isKnownMethod(f)) this.obstacle ??= `${owner} has a function of the user's own`;
  }

  private visitPart(part: Part, owner: string): void {
    const className = part.getClassName?.() ?? '';
    const name = typeof part.name === 'string' ? part.name : owner;
    const prototype = Object.getPrototypeOf(part) as object;
    const isTfjs = STOCK_CLASSES.has(className) && prototype === prototypeOf(className);
    if (!isTfjs && !ownPrototypes.has(prototype)) {
      this.obstacle ??= `${name} uses the user's own class ${part.constructor.name}`;
    }
    // A program may also replace a method of one of tfjs's classes.
    if (!this.seen.has(prototype) && !hasKnownMethods(prototype)) {
      this.obstacle ??= `${name} has a function of the user's own`;
    }
    this.seen.add(prototype);
    const {call, apply} = part;
    const fieldsHold = fieldsGuard(part, CHANGING);
    this.guards.push(() => part.call === call && part.apply === apply && fieldsHold());

    for (const [key, value] of Object.entries(part)) {
      // The objective has a model's losses and metrics.
      const isRead = isModel(part)
        ? READ_IN_MODEL.includes(key) ||
          (typeof value === 'function' && key in Object.getPrototypeOf(part))
        : !UNREAD.test(key);
      if (isRead) this.visit(value, name);
    }
  }
}

interface Weighted extends Layer {
  addWeight(...args: [unknown, unknown, unknown, unknown, regularizer?: object]): unknown;
}

export const penaltiesPatch: Patch = patch<Weighted & {losses: (() => Tensor)[]}>({
  name: 'replay',
  reason:
    "A layer does not say which of its losses are its regularisers, and which the user's code.",
  target: baseOf('Dense', 'addWeight'),
  probe: has('losses'),
  replace: (stock) => ({
    addWeight(...args) {
      const weight = stock.addWeight.apply(this, args);
      const [penalty, regularizer] = [this.losses.at(-1), args[4]];
      if (penalty && regularizer) penalties.set(penalty, regularizer);
      return weight;
    },
  }),
});
