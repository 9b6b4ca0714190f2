// A model as a file holds it, whatever the kind of file.
import type {Tensor} from '@tensorflow/tfjs-core';

import type {Entry, Json} from './json.js';

export interface StoredArray {
  readonly shape: number[];
  /** A new float32 tensor. */
  read(): Tensor;
}

export interface Group {
  readonly groups: Map<string, Group>;
  readonly arrays: Map<string, StoredArray>;
}

export type NamedArray = readonly [name: string, array: StoredArray];

export type StoredWeights =
  /** In a .keras file the groups follow the attributes of the Python objects. */
  | {kind: 'tree'; root: Group}
  /** An .h5 file has a list for each of the top model's layers, under the layer's name. */
  | {kind: 'lists'; lists: Map<string, StoredArray[]>}
  /** The converter joins those lists. */
  | {kind: 'joined'; arrays: NamedArray[]};

export interface StoredModel {
  readonly model: Entry;
  readonly isKeras3: boolean;
  /** Undefined for a model.json that has only the architecture. */
  readonly weights: StoredWeights | undefined;
  /** The arguments of `compile`. */
  readonly training: Json | undefined;
  /** The optimizer's variables, in their order. */
  readonly optimizerState: StoredArray[];
}

export const emptyGroup = (): Group => ({groups: new Map(), arrays: new Map()});

/** Makes the groups on the way that are not there yet. */
export function groupAt(root: Group, path: string[]): Group {
  return path.reduce((parent, name) => {
    if (!parent.groups.has(name)) parent.groups.set(name, emptyGroup());
    return parent.groups.get(name)!;
  }, root);
}

/** The variables of one object in a .keras file, which are named by their numbers. */
export function variablesOf(group: Group | undefined): StoredArray[] {
  const arrays = [...(group?.groups.get('vars')?.arrays ?? [])];
  return arrays.sort(([a], [b]) => Number(a) - Number(b)).map(([, array]) => array);
}
