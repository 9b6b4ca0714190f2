// The config of a model, as `getConfig` gives it and `fromConfig` takes it: with keys in camel case.
import {registry} from '../layers/options.js';
import type {Options} from '../layers/options.js';
import {isModel} from '../training/types.js';
import type {CallArguments} from '../training/types.js';

/** One output of one call of a layer. As an input, it has the arguments of the call that reads it. */
export type Reference = [layer: string, call: number, output: number, kwargs?: CallArguments];

/** A layer, or anything else that is saved with its class, such as a cell or an initializer. */
export interface Entry {
  className: string;
  config: Options;
  name?: string;
  /** In a functional model, the inputs of each call of the layer. */
  inboundNodes?: Reference[][];
  /** The whole entry as JSON. tfjs leaves a string alone only if its key is `name`. */
  verbatim?: {name: string};
}

export interface ModelConfig extends Options {
  layers: Entry[];
  inputLayers?: Reference[];
  outputLayers?: Reference[];
  /** Our mark. */
  wasmgradFormat?: number;
  trainable?: boolean;
  runsAsTfjs?: boolean;
  weightNames?: {name: string}[];
  /** Set by a loader that has seen the file's `keras_version`, which `fromConfig` is not given. */
  isFromKeras?: boolean;
}

export const FORMAT_VERSION = 1;

export const RECURRENT = /^(RNN|SimpleRNN|GRU|LSTM|ConvLSTM2D)$/;

export const isModelClass = (className: string): boolean =>
  isModel((registry()[className]?.[0].prototype as object | undefined) ?? {});

/** At any depth, each before those that it holds. */
export function entriesIn(tree: unknown): Entry[] {
  if (typeof tree !== 'object' || !tree) return [];
  const {className, config} = tree as Entry;
  const inner = Object.values(tree).flatMap(entriesIn);
  return className && config ? [tree as Entry, ...inner] : inner;
}
