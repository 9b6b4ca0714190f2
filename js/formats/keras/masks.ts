// Keras 3 saves every mask as nodes of the graph, also those that just come with a tensor. Our
// executor makes those itself, so only a mask that differs from them has to be computed by nodes.
import {referencesIn} from './calls.js';
import type {Call, Reference} from './calls.js';
import type {Entry} from './json.js';

/** The comparisons that a mask is made of, each as a tensor and the value that pads it. */
export type Origins = ReadonlySet<string>;

export const NO_MASK: Origins = new Set();
/** It equals no other. */
export const unknownMask = (): Origins => new Set([`unknown ${unknownCount++}`]);
let unknownCount = 0;

export const MERGE = /^(Add|Average|Concatenate|Maximum|Minimum|Multiply|Subtract)$/;

/** The ops with which Keras hands a mask through a Masking layer or a merge. */
const HANDS_ON = /^(Any|BroadcastTo|Concatenate|ExpandDims|LogicalOr)$/;
const CONSTANT = /^(Ones|Zeros)Like$/;

export const union = (all: Origins[]): Origins => new Set(all.flatMap((each) => [...each]));

export const areSame = (a: Origins, b: Origins): boolean =>
  a.size === b.size && union([a, b]).size === a.size;

const comparison = (input: unknown, padding: unknown): Origins =>
  new Set([`${String(input)} ${String(padding)}`]);

/** The mask that a layer makes from its input, if it is one that does. */
export function madeBy(
  {class_name: className, config}: Entry,
  input: Reference,
): Origins | undefined {
  if (className === 'Masking') return comparison(input, config.mask_value);
  if (className === 'Embedding') return config.mask_zero ? comparison(input, 0) : NO_MASK;
  return undefined;
}

/** What the nodes that lead to `mask` compare. */
export function originsOf(
  mask: Reference,
  producerOf: (tensor: Reference) => {entry: Entry; call: Call},
): Origins {
  const found: Origins[] = [];
  // A map visits the entries that are added to it on the way.
  const tensors = new Map([[String(mask), mask]]);
  for (const tensor of tensors.values()) {
    const {entry, call} = producerOf(tensor);
    if (entry.class_name === 'NotEqual') {
      found.push(comparison(call.args[0], call.args[1]));
    } else if (HANDS_ON.test(entry.class_name)) {
      for (const input of referencesIn(call)) tensors.set(String(input), input);
    } else if (!CONSTANT.test(entry.class_name)) {
      return unknownMask();
    }
  }
  return union(found);
}
