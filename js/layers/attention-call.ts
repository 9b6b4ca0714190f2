// What the attention layers share: the inputs of a call, and the masks that they make.
import * as tf from '@tensorflow/tfjs-core';

import type {CallArguments, Mask} from '../patches/training/types.js';
import type {Definition} from './definition.js';
import {areCompatible, check, show} from './shapes.js';
import type {Shape} from './shapes.js';

type MaskName = 'queryMask' | 'valueMask' | 'keyMask' | 'attentionMask';
type Named<T> = Record<'query' | 'value' | 'key', T> & Partial<Record<MaskName, T>>;

/** Names the items of a list that has one for each input: query, value, maybe key, and the extra ones. */
export function named<T>(list: T[], kwargs: CallArguments): Named<T> {
  const extra = (kwargs.extraInputs as string[] | undefined) ?? [];
  const first = list.length - extra.length;
  const byName = Object.fromEntries(extra.map((name, i) => [name, list[first + i]]));
  return {query: list[0], value: list[1], key: list[first > 2 ? 2 : 1], ...byName};
}

/** As booleans. A mask that is an argument takes the place of the one that came with its tensor. */
export function masksOf(
  inputs: tf.Tensor[],
  masks: Mask[],
  kwargs: CallArguments,
): Partial<Record<MaskName, tf.Tensor>> {
  const given = named(inputs, kwargs);
  const carried = named(
    inputs.map((_, i) => masks[i]),
    kwargs,
  );
  const boolean = (mask: Mask) => (mask ? tf.cast(mask, 'bool') : undefined);
  return {
    queryMask: boolean(given.queryMask ?? carried.query),
    valueMask: boolean(given.valueMask ?? carried.value),
    keyMask: boolean(given.keyMask ?? (given.key === given.value ? null : carried.key)),
    attentionMask: boolean(given.attentionMask),
  };
}

/** For each query and each key, how many steps the key comes before the query. */
export const distances = (queries: number, keys: number): tf.Tensor =>
  tf.sub(tf.reshape(tf.range(0, queries), [1, queries, 1]), tf.range(0, keys));

/** What all the masks allow, or undefined if there is none. */
export function allOf(masks: (tf.Tensor | false | undefined)[]): tf.Tensor | undefined {
  const given = masks.filter((mask) => mask instanceof tf.Tensor);
  return given.length > 0 ? given.reduce((a, b) => tf.logicalAnd(a, b)) : undefined;
}

export function checkSequences({query, value, key}: Named<Shape>): void {
  check(
    query.length >= 3 && value.length === query.length,
    `the query and the value must have one rank of 3 or more, but are ${show(query)} and ${show(value)}`,
  );
  check(
    areCompatible(value.slice(1, -1), key.slice(1, -1)),
    `the value and the key must have the same steps, but are ${show(value)} and ${show(key)}`,
  );
}

export const attentionCall = {
  inputs: [2, 3],
  arguments: ['returnAttentionScores', 'useCausalMask'],
  outputMask: (inputs, masks, kwargs) => masksOf(inputs, masks, kwargs).queryMask,
} satisfies Partial<Definition>;
