// Finds the stored array of each weight. No kind of file names them as tfjs does.
import {cast, tidy, util, variable} from '@tensorflow/tfjs-core';

import {camelCase, pythonName} from './json.js';
import {about, nameOf} from './part.js';
import type {LoadedLayer, LoadedWeight, Part} from './part.js';
import {variablesOf} from './stored.js';
import type {Group, NamedArray, StoredArray, StoredWeights} from './stored.js';

type Pair = [LoadedWeight, StoredArray];

/** Keras's `weights`, in which a shared layer counts once. */
const weightsOf = ({layer, inner, activation}: Part): LoadedWeight[] => [
  ...new Set(inner?.flatMap(weightsOf) ?? [...layer.weights, ...(activation?.weights ?? [])]),
];

/** Keras's `trainable_weights`, whose order is that of an optimizer's state. */
export function trainableWeightsOf({layer, inner, activation}: Part): LoadedWeight[] {
  if (!inner) return [...layer.trainableWeights, ...(activation?.trainableWeights ?? [])];
  return layer.trainable ? [...new Set(inner.flatMap(trainableWeightsOf))] : [];
}

function paired(weights: LoadedWeight[], arrays: StoredArray[]): Pair[] {
  const show = (list: {shape: number[]}[]): string =>
    list.map(({shape}) => `[${shape.join()}]`).join(' ') || 'none';
  const fits = (weight: LoadedWeight, i: number) => util.arraysEqual(weight.shape, arrays[i].shape);
  if (weights.length !== arrays.length || !weights.every(fits)) {
    throw new Error(`its weights are ${show(weights)}, but the file has ${show(arrays)}`);
  }
  return weights.map((weight, i) => [weight, arrays[i]]);
}

/** In an .h5 file, a layer's trainable weights come before its others. */
function fromLists(model: Part, lists: Map<string, StoredArray[]>, isKeras3: boolean): Pair[] {
  if (lists.get('top_level_model_weights')?.length) {
    throw new Error('the model has weights of its own, outside its layers');
  }
  return model.inner!.flatMap((part) => {
    const isFrozen = isKeras3 && part.entry.config.trainable === false;
    const weights = new Set([...(isFrozen ? [] : trainableWeightsOf(part)), ...weightsOf(part)]);
    return about(part.entry, () => paired([...weights], lists.get(nameOf(part.entry)) ?? []));
  });
}

/** The converter writes the lists of an .h5 file one after another, by the layers' names. */
function listsIn(arrays: NamedArray[], model: Part): Map<string, StoredArray[]> {
  const counts = new Map(model.inner!.map((part) => [nameOf(part.entry), weightsOf(part).length]));
  const owners = new Map<string, string>();
  const own = (part: Part, owner: string): void => {
    owners.set(nameOf(part.entry), owner);
    for (const inner of part.inner ?? []) own(inner, owner);
  };
  for (const part of model.inner!) own(part, nameOf(part.entry));
  for (const name of counts.keys()) owners.set(name, name);

  // A weight's path mostly names its layer, which also holds if someone has changed the order.
  const lists = new Map([...counts.keys()].map((name) => [name, [] as StoredArray[]]));
  for (const [path, array] of arrays) {
    const name = path.split('/').find((part) => owners.has(part));
    lists.get(owners.get(name!)!)?.push(array);
  }
  const total = [...counts.values()].reduce((a, b) => a + b, 0);
  if (total !== arrays.length) {
    throw new Error(`the model has ${total} weights, but the manifest lists ${arrays.length}`);
  }
  if ([...lists].every(([name, list]) => list.length === counts.get(name))) return lists;
  const left = arrays.map(([, array]) => array);
  return new Map([...counts.keys()].sort().map((name) => [name, left.splice(0, counts.get(name))]));
}

const hasArrays = (group: Group): boolean =>
  group.arrays.size > 0 || [...group.groups.values()].some(hasArrays);

/** Keras names the members of a list by their classes: dense, dense_1, conv2d. */
function nextName(className: string, counts: Map<string, number>): string {
  const name = className
    .replace(/(.)([A-Z][a-z]+)/g, '$1_$2')
    .replace(/([a-z])([A-Z])/g, '$1_$2')
    .toLowerCase();
  const count = counts.get(name) ?? 0;
  counts.set(name, count + 1);
  return count > 0 ? `${name}_${count}` : name;
}

const isLayer = (value: unknown): value is LoadedLayer & {getClassName(): string} =>
  typeof value === 'object' && value !== null && 'trainableWeights' in value;

/** The attributes of Keras's attention layers, by the names that their weights have. */
const pathOfAttribute = (name: string): string =>
  name
    .replace(/^_/, '')
    .replace('output_dense', 'attention_output')
    .replace(/_dense$/, '');

/**
 * A group below a layer's is named after an attribute in Python. It belongs to the layer, or the
 * list of layers, in the field of that name. Or else to the weights that have it in their paths.
 */
function fromGroup(holder: object, weights: LoadedWeight[], group: Group | undefined): Pair[] {
  const pairs = [...(group?.groups ?? [])].flatMap(([name, inner]): Pair[] => {
    if (name === 'vars' || !hasArrays(inner)) return [];
    const fields = holder as Record<string, unknown>;
    const field = fields[name] ?? fields[camelCase(name.replace(/^_/, ''))];
    if (isLayer(field)) return fromGroup(field, field.weights, inner);
    if (Array.isArray(field) && field.every(isLayer)) {
      const counts = new Map<string, number>();
      const names = field.map((layer) => nextName(layer.getClassName(), counts));
      return field.flatMap((layer, i) =>
        fromGroup(layer, layer.weights, inner.groups.get(names[i])),
      );
    }
    const path = `/${pathOfAttribute(name)}/`;
    const below = weights.filter(({originalName}) =>
      `/${originalName}`.replace(/[^/]*$/, '').endsWith(path),
    );
    if (below.length === 0) throw new Error(`it has no layer in a field named ${name}`);
    return fromGroup({}, below, inner);
  });
  const taken = new Set(pairs.map(([weight]) => weight));
  const own = weights.filter((weight) => !taken.has(weight));
  return [...paired(own, variablesOf(group)), ...pairs];
}

/** A layer that is in several models is stored where it is met first. */
function fromTree(
  part: Part,
  group: Group | undefined,
  isKeras3: boolean,
  seen: Set<Part>,
): Pair[] {
  if (seen.has(part)) return [];
  seen.add(part);
  const {entry, layer, inner, activation} = part;
  if (!inner) return fromGroup(activation ? {activation} : layer, weightsOf(part), group);
  const visit = (each: Part, place: Group | undefined): Pair[] =>
    about(each.entry, () => fromTree(each, place, isKeras3, seen));
  if (entry.class_name === 'TimeDistributed') return visit(inner[0], group?.groups.get('layer'));

  const layers = group?.groups.get('layers') ?? group?.groups.get('_layer_checkpoint_dependencies');
  const counts = new Map<string, number>();
  const pairs = inner.flatMap((each) => {
    // Keras 2 does not count a layer that it has stored already.
    if (!isKeras3 && seen.has(each)) return [];
    return visit(each, layers?.groups.get(nextName(pythonName(each.entry), counts)));
  });
  return [...paired([], variablesOf(group)), ...pairs];
}

/** Frees the old value first, so that no weight is in memory twice. */
function assign([weight, array]: Pair): void {
  const {name, dtype, trainable} = weight.val;
  weight.val.dispose();
  weight.val = tidy(() => variable(cast(array.read(), dtype), trainable, name));
}

export function loadWeights(model: Part, stored: StoredWeights, isKeras3: boolean): void {
  const pairs =
    stored.kind === 'tree'
      ? fromTree(model, stored.root, isKeras3, new Set())
      : fromLists(
          model,
          stored.kind === 'lists' ? stored.lists : listsIn(stored.arrays, model),
          isKeras3,
        );
  pairs.forEach(assign);
}
