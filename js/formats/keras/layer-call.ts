// Turns the arguments of a call in Python into the list of inputs that a layer takes here.
import {isReference, referencesIn} from './calls.js';
import type {Call, Reference} from './calls.js';
import {camelCase, camelCased, isAbsent, leavesOf, plain} from './json.js';
import type {Json} from './json.js';

export interface LayerCall {
  readonly inputs: Reference[];
  /** For each input, the mask that the call gives it. */
  readonly masks: (Reference | undefined)[];
  readonly kwargs: Json;
}

/** The keywords that continue the list of inputs, in the order of Keras's signatures. */
const INPUTS = ['inputs', 'sequences', 'x', 'data', 'query', 'value', 'key', 'initial_state'];
/** Each gives its mask to the input at this place, or to those from there on. */
const MASKS = new Map([
  ['mask', 0],
  ['query_mask', 0],
  ['value_mask', 1],
  ['key_mask', 2],
]);

export function layerCallOf(call: Call, isKeras3: boolean): LayerCall {
  const given = new Map(Object.entries(call.kwargs).filter(([, value]) => !isAbsent(value)));
  // In Keras 3, `fit` and `predict` override it.
  if (isKeras3) given.delete('training');
  const leaves = (tree: unknown): unknown[] => leavesOf(plain(tree), isReference);
  const listed = leaves([call.args, INPUTS.map((name) => given.get(name))]);
  const inputs = listed.filter(isReference);
  if (listed.some((leaf) => !isReference(leaf) && !isAbsent(leaf))) {
    throw new Error('one of its inputs is a constant, and no tensor of the graph');
  }

  const masks: (Reference | undefined)[] = [];
  const kwargs = new Map<string, unknown>();
  const extraInputs: string[] = [];
  for (const [name, value] of given) {
    if (INPUTS.includes(name)) continue;
    if (MASKS.has(name)) {
      leaves(value).forEach((mask, i) => {
        if (isReference(mask)) masks[MASKS.get(name)! + i] = mask;
        else if (!isAbsent(mask)) throw new Error(`its argument ${name} is a constant`);
      });
    } else if (isReference(value)) {
      inputs.push(value);
      extraInputs.push(camelCase(name));
    } else if (referencesIn(value).length > 0) {
      throw new Error(`its argument ${name} is a list of tensors`);
    } else {
      kwargs.set(camelCase(name), camelCased(plain(value)));
    }
  }
  if (extraInputs.length > 0) kwargs.set('extraInputs', extraInputs);
  return {inputs, masks, kwargs: Object.fromEntries(kwargs)};
}
