// A layer of the file, together with the layer that was made from it.
import {serialization} from '@tensorflow/tfjs-core';

import type {Registered} from '../../patches/layers/options.js';
import type {Layer, SymbolicTensor, Weight} from '../../patches/training/types.js';
import {messageOf} from '../../runtime/errors.js';
import type {Host} from './host.js';
import type {Entry, Json} from './json.js';

export type Shape = (number | null)[];

export interface Symbolic extends SymbolicTensor {
  readonly shape: Shape;
}

export interface LoadedWeight extends Weight {
  readonly name: string;
  readonly originalName: string;
  readonly shape: number[];
  val: ReturnType<Weight['read']>;
}

export interface LoadedLayer extends Omit<Layer, 'apply' | 'weights'> {
  readonly weights: LoadedWeight[];
  readonly trainableWeights: LoadedWeight[];
  readonly output: Symbolic;
  apply(inputs: Symbolic | Symbolic[], kwargs?: Json): Symbolic | Symbolic[];
  setFastWeightInitDuringBuild(isFast: boolean): void;
}

export interface Part {
  readonly entry: Entry;
  readonly layer: LoadedLayer;
  /** A model's layers, in Keras's order. For TimeDistributed, its one layer. */
  readonly inner?: Part[];
  /** A layer that was given as the activation, and so follows this one. */
  readonly activation?: LoadedLayer;
}

/** What all the layers of one file share. */
export interface Loading {
  readonly shared: Host['shared'];
  readonly isKeras3: boolean;
  readonly asFloat32: boolean;
  /** Whether the file has weights, so that the layers need not initialise theirs. */
  readonly hasWeights: boolean;
  /** Whether any tensor of the model can have a mask. */
  readonly hasMasks: boolean;
  /** What keeps the model from training as it did in Keras. */
  readonly obstacles: string[];
  /** Makes a layer or a nested model. A Sequential that has no input takes `inputShape`. */
  partOf(entry: Entry, inputShape?: Shape): Part;
}

export function registered(className: string): Registered | undefined {
  const {classNameMap} = serialization.SerializationMap.getMap();
  return Object.hasOwn(classNameMap, className) ? (classNameMap[className] as never) : undefined;
}

export function instanceOf<T = LoadedLayer>(className: string, config: Json): T {
  const {0: type, 1: fromConfig} = registered(className)!;
  return fromConfig(type, config) as T;
}

/** tfjs builds the names of tensors from it, and keeps layers in plain objects under it. */
export function validName(name: unknown): string {
  const safe = String(name).replace(/[^\w./-]/gu, (c) => `_${c.codePointAt(0)!.toString(16)}`);
  return /^[a-z\d]/i.test(safe) && !(safe in Object.prototype) ? safe : `layer_${safe}`;
}

export const nameOf = (entry: Entry): string => String(entry.name ?? entry.config.name);

/** Runs `action`, and names the layer in its error. */
export function about<T>(entry: Entry, action: () => T): T {
  try {
    return action();
  } catch (cause) {
    // JavaScript's own errors come from a field of the wrong type.
    const hint = cause instanceof TypeError ? 'its config may be damaged: ' : '';
    const title = `${nameOf(entry)} (${entry.class_name})`;
    throw new Error(`in ${title}, ${hint}${messageOf(cause)}`, {cause});
  }
}
