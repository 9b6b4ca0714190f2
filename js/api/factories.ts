// `tf.layers` and `tf.initializers` of the entry /tfjs. Their factories also take the options that
// tfjs's constructors drop or refuse, and there are factories for the layers of js/layers.
import * as tf from '@tensorflow/tfjs';

import type {ACTIVATIONS} from '../layers/activations.js';
import {FACTORIES} from '../layers/catalog.js';
import {savedNameOf} from '../layers/index.js';
import type {Option} from '../layers/options.js';
import {registry} from '../patches/layers/options.js';
import type {Configurable, Options} from '../patches/layers/options.js';

type DenseOptions = Parameters<typeof tf.layers.dense>[0];
type DataFormat = {dataFormat?: 'channelsFirst' | 'channelsLast'};
type Groups = {groups?: number};
type HalfPixel = {halfPixelCenters?: boolean};
type KeepDims = {keepdims?: boolean};
type OutputPadding = {outputPadding?: number | number[]};
type MaskedOutput = {zeroOutputForMask?: boolean};
type Seed = {seed?: number};

/** By factory. */
interface NewOptions {
  alphaDropout: Seed;
  averagePooling1d: DataFormat;
  conv1d: Groups;
  conv2d: Groups;
  conv2dTranspose: OutputPadding;
  conv3d: Groups;
  conv3dTranspose: OutputPadding;
  convLstm2d: MaskedOutput;
  gaussianDropout: Seed;
  gaussianNoise: Seed;
  globalAveragePooling1d: DataFormat & KeepDims;
  globalAveragePooling2d: KeepDims;
  globalMaxPooling1d: DataFormat & KeepDims;
  globalMaxPooling2d: KeepDims;
  gru: MaskedOutput & {resetAfter?: boolean};
  layerNormalization: Partial<
    Record<'betaConstraint' | 'gammaConstraint', DenseOptions['biasConstraint']>
  >;
  leakyReLU: {negativeSlope?: number};
  lstm: MaskedOutput;
  maxPooling1d: DataFormat;
  randomWidth: HalfPixel;
  reLU: {negativeSlope?: number; threshold?: number};
  rnn: MaskedOutput;
  simpleRNN: MaskedOutput;
  upSampling2d: HalfPixel;
}

/** The option takes Keras's names as well as tfjs's. */
type Widened<Name, Type> = Name extends 'activation' | 'recurrentActivation'
  ? | Type
    | 'exponential'
    | 'hardSilu'
    | 'hardSwish'
    | 'leakyRelu'
    | 'logSigmoid'
    | 'silu'
    | keyof typeof ACTIVATIONS
  : Type;

type OptionsOf<Name, Stock> = {[Key in keyof Stock]: Widened<Key, Stock[Key]>} & {
  activityRegularizer?: DenseOptions['activityRegularizer'];
} & (Name extends keyof NewOptions ? NewOptions[Name] : unknown);

type Stock = typeof tf.layers;

export type LayerFactories = {
  [Name in keyof Stock]: Name extends 'input'
    ? Stock[Name]
    : Stock[Name] extends () => infer Made
      ? (options?: OptionsOf<Name, NonNullable<Parameters<Stock[Name]>[0]>>) => Made
      : Stock[Name] extends (options: infer Given) => infer Made
        ? (options: OptionsOf<Name, Given>) => Made
        : Stock[Name];
};

type CommonOptions = Pick<
  DenseOptions,
  | 'activityRegularizer'
  | 'batchInputShape'
  | 'batchSize'
  | 'dtype'
  | 'inputDType'
  | 'inputShape'
  | 'name'
  | 'trainable'
  | 'weights'
>;

type GivenTo<O> = O extends {accepts: (given: unknown) => given is infer Given} ? Given : never;
type RequiredIn<O> = {
  [Name in keyof O]: O[Name] extends Pick<Option<unknown, unknown, true>, 'isRequired'>
    ? Name
    : never;
}[keyof O];

type OwnOptions<O> = CommonOptions & {[Name in RequiredIn<O>]: GivenTo<O[Name]>} & {
  [Name in Exclude<keyof O, RequiredIn<O>>]?: GivenTo<O[Name]> | null;
};

export interface NormalizationLayer extends tf.layers.Layer {
  /** Sets the mean and the variance to those of the samples. */
  adapt(samples: tf.Tensor | tf.TensorLike): void;
}

type OwnFactory<O, Made> = [RequiredIn<O>] extends [never]
  ? (options?: OwnOptions<O>) => Made
  : (options: OwnOptions<O>) => Made;

export type OwnFactories = {
  [Name in keyof typeof FACTORIES]: OwnFactory<
    (typeof FACTORIES)[Name]['options'],
    Name extends 'normalization' ? NormalizationLayer : tf.layers.Layer
  >;
};

/** They make our classes, also where a class of the user's has Keras's name. */
export const ownFactories = Object.fromEntries(
  Object.entries(FACTORIES).map(([name, {className}]) => [
    name,
    (options?: Options) => new (registry()[savedNameOf(className)][0])(options ?? {}),
  ]),
) as unknown as OwnFactories;

type Factory = (options: Options) => Configurable;
type Construct = (prototype: Configurable | undefined, options: Options, make: Factory) => unknown;

/** Returns a copy of `factories` whose functions go through `construct`. Its classes stay. */
export function withAllOptions<T extends object>(factories: T, construct: Construct): T {
  const {classNameMap} = tf.serialization.SerializationMap.getMap();
  // A factory has its class's name in another case. Only activations start with a small letter.
  const prototypes = new Map(
    Object.entries(classNameMap)
      .filter(([name]) => /^[A-Z]/.test(name))
      .map(([name, [type]]) => [name.toLowerCase(), type.prototype as Configurable]),
  );
  const wrapped = Object.entries(factories as Record<string, Factory>)
    .filter(([name]) => /^[a-z]/.test(name))
    .map(([name, make]) => [
      name,
      (options?: Options) => construct(prototypes.get(name.toLowerCase()), options ?? {}, make),
    ]);
  return {...factories, ...Object.fromEntries(wrapped)} as T;
}
