// The form of a layer: its options, its weights, its output's shape and its formula. layer-class.ts
// makes a class of tfjs from it.
//
//   export const gain = define({
//     className: 'Gain',
//     options: {start: optional(number, 1)},
//     weights: (layer, [shape]) => ({gain: {shape: [knownSize(shape, -1)], fill: layer.start}}),
//     call: (layer, [x], {weights}) => tf.mul(x, weights.gain),
//   });
import type {Tensor} from '@tensorflow/tfjs-core';

import type {nn} from '../ops/nn/index.js';
import type {CallArguments, Mask, OneOrMore} from '../patches/training/types.js';
import type {Initializer, Option, Options, TensorFunction} from './options.js';
import type {Shape} from './shapes.js';

/** Each option is a field of the layer. These two names are taken by members of every layer. */
export const FIELD_NAMES = {call: 'savedCall', outputShape: 'partialOutputShape'} as const;

type FieldName<Name> = Name extends keyof typeof FIELD_NAMES ? (typeof FIELD_NAMES)[Name] : Name;

export type Fields<O> = {
  [Name in keyof O as FieldName<Name>]: O[Name] extends Option<infer Given, infer Value>
    ? [Given, Value][1]
    : never;
};

export interface WeightSpec {
  readonly shape: number[];
  readonly initializer?: Pick<Initializer, 'apply'> | 'glorotUniform';
  /** The value of every element at the start, in place of an initializer. */
  readonly fill?: number;
  readonly regularizer?: TensorFunction | null;
  readonly constraint?: TensorFunction | null;
  readonly dtype?: 'int32';
  readonly trainable?: false;
}

/** By name, in Keras's order. A weight that the options leave out is false. */
export type WeightSpecs = Record<string, WeightSpec | false>;

/** A weight that follows the three options which start with `prefix`. */
export function weightOf<Prefix extends string>(
  layer: Record<`${Prefix}Initializer`, Initializer>,
  prefix: Prefix,
  shape: number[],
): WeightSpec {
  const fields = layer as Record<string, never>;
  return {
    shape,
    initializer: fields[`${prefix}Initializer`],
    regularizer: fields[`${prefix}Regularizer`],
    constraint: fields[`${prefix}Constraint`],
  };
}

/** What one call of a layer has beside its inputs. */
export interface Call {
  readonly training: boolean;
  readonly kwargs: CallArguments;
  /** The masks that came with the inputs, if the layer has an `outputMask`. */
  readonly masks: Mask[];
  readonly weights: Record<string, Tensor>;
  readonly nn: typeof nn;
  /** These two draw from the stream of the layer's seed. */
  readonly uniform: (shape: number[], min?: number, max?: number) => Tensor;
  readonly dropoutMask: (shape: number[], rate: number) => Tensor;
}

export interface Definition<O = Options, Layer = Fields<O>> {
  /** Keras's */
  readonly className: string;
  readonly options: O;
  /** Keeps any other option as it is, for a layer whose result depends on none. */
  readonly keepsAnyOption?: true;
  /** The least and the most number of inputs. By default there is one. */
  readonly inputs?: [least: number, most: number];
  /** The rank of the first input, if only one will do. */
  readonly rank?: number;
  /** The arguments of a call beside `training`, and those among them that are tensors. */
  readonly arguments?: string[];
  readonly tensorArguments?: string[];
  /** Whether the mask of its one input is also that of its output. */
  readonly keepsMask?: true;
  /** Whether the integers and booleans that it makes reach another such layer as they are. */
  readonly keepsDtypes?: true;
  /** The mask of the first output, for any other layer that has one. */
  outputMask?(inputs: Tensor[], masks: Mask[], kwargs: CallArguments, layer: Layer): Mask;
  /** Gives a saved config the options that follow from what wrote it. */
  loaded?(config: Record<string, unknown>): Record<string, unknown>;
  /** Throws if the options do not go together. */
  checkOptions?(layer: Layer): void;
  /** The config of a regulariser that follows from the options. */
  activityRegularizer?(layer: Layer): object;
  weights?(layer: Layer, shapes: Shape[], kwargs: CallArguments): WeightSpecs;
  /** By default that of the first input. Throws if the inputs do not fit. */
  outputShape?(layer: Layer, shapes: Shape[], kwargs: CallArguments): Shape | Shape[];
  call(layer: Layer, inputs: Tensor[], call: Call): OneOrMore<Tensor>;
  /** The weights that the layer's method `adapt` finds from samples. */
  adapt?(this: void, layer: Layer, samples: Tensor): Record<string, Tensor>;
}

export const define = <O extends Options>(definition: Definition<O>): Definition<O> => definition;
