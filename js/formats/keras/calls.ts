// The calls of a layer in a functional graph, which Keras 2 and Keras 3 write in different forms.
import {isEntry, isObject, leavesOf, mapValues} from './json.js';
import type {Entry, Json} from './json.js';

/** One output of one call of a layer. */
export class Reference {
  constructor(
    readonly layer: string,
    public call: number,
    readonly output: number,
  ) {}

  toString(): string {
    return `${this.call} ${this.output} ${this.layer}`;
  }
}

/** The arguments are as Keras saved them, but for each symbolic tensor, which is a Reference. */
export interface Call {
  readonly args: unknown[];
  readonly kwargs: Json;
}

type Triple = [layer: string, call: number, output: number, kwargs?: Json];

const isTriple = (value: unknown): value is Triple =>
  Array.isArray(value) && typeof value[0] === 'string' && typeof value[1] === 'number';

export const isReference = (value: unknown): value is Reference => value instanceof Reference;

/** In Keras's order. */
export const referencesIn = (tree: unknown): Reference[] =>
  leavesOf(tree, isReference).filter(isReference);

/** Replaces the tensors in arguments, or in a model's lists of inputs and outputs. */
export function withReferences(tree: unknown): unknown {
  if (isEntry(tree) && tree.class_name === '__keras_tensor__') {
    return withReferences(tree.config.keras_history);
  }
  if (isTriple(tree) && tree.length > 2) {
    return tree[0] === '_CONSTANT_VALUE' ? tree[2] : new Reference(tree[0], tree[1], tree[2]);
  }
  if (Array.isArray(tree)) return tree.map(withReferences);
  return isObject(tree) ? mapValues(tree, withReferences) : tree;
}

/** Keras 2 saves the first argument alone, and all the others as keywords with each of its tensors. */
function callOf(node: unknown): Call {
  if (isObject(node) && Array.isArray(node.args)) return withReferences(node) as Call;
  const [first] = leavesOf(node, isTriple) as Triple[];
  return {args: [withReferences(node)], kwargs: withReferences(first[3] ?? {}) as Json};
}

export const callsOf = (entry: Entry): Call[] => entry.inbound_nodes!.map(callOf);
