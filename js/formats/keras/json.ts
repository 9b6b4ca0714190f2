// The JSON that Keras writes, and its translation to the form that tfjs's classes take.
import {messageOf} from '../../runtime/errors.js';
import {isPlainObject} from '../../runtime/tree.js';

export type Json = Record<string, unknown>;

/** A Python object, such as a layer, an initializer or a loss. */
export interface Entry {
  class_name: string;
  config: Json;
  /** An .h5 file has none. */
  module?: string | null;
  registered_name?: string | null;
  /** Equal in all entries of one object. */
  shared_object_id?: number;
  build_config?: {input_shape?: unknown} | null;
  compile_config?: Json | null;
  /** In a functional model, the layer's name and its calls. */
  name?: string;
  inbound_nodes?: unknown[];
}

export const isObject = (value: unknown): value is Json =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

export const isEntry = (value: unknown): value is Entry =>
  isObject(value) && typeof value.class_name === 'string';

export const isAbsent = (value: unknown): value is null | undefined =>
  value === null || value === undefined;

export const mapValues = (object: Json, f: (value: unknown, key: string) => unknown): Json =>
  Object.fromEntries(Object.entries(object).map(([key, value]) => [key, f(value, key)]));

/** Python writes the bare words Infinity and NaN. This also matches strings, to step over them. */
const STRING_OR_WORD = /"[^"\\]*(?:\\.[^"\\]*)*"?|-?Infinity|NaN/g;

export function parseJson(text: string | Uint8Array, what: string): Json {
  const strict = (typeof text === 'string' ? text : new TextDecoder().decode(text)).replace(
    STRING_OR_WORD,
    (token) => (token[0] === '"' ? token : `{"class_name":"__float__","config":"${token}"}`),
  );
  try {
    const parsed: unknown = JSON.parse(strict, (_, value: unknown) =>
      isEntry(value) && value.class_name === '__float__' ? Number(value.config) : value,
    );
    if (isObject(parsed)) return parsed;
    throw new Error('it holds no object');
  } catch (cause) {
    throw new Error(`its ${what} is damaged: ${messageOf(cause)}`, {cause});
  }
}

/** Turns tuples, shapes, NumPy arrays and constant tensors into lists and numbers, at any depth. */
export function plain(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(plain);
  if (!isPlainObject(value)) return value;
  const {class_name: className, config, items} = value;
  if (className === '__tuple__' || className === 'TensorShape') {
    return plain(items ?? (isObject(config) ? config.value : config));
  }
  if (className === '__numpy__' || className === '__tensor__') return (config as Json).value;
  return value.type === 'ndarray' ? value.value : mapValues(value, plain);
}

/** The leaves of nested lists and dicts. As in Keras, a dict's come in the order of its keys. */
export function leavesOf(tree: unknown, isLeaf: (value: unknown) => boolean): unknown[] {
  if (typeof tree !== 'object' || tree === null || isLeaf(tree)) return [tree];
  const members: unknown[] = Array.isArray(tree)
    ? tree
    : Object.keys(tree)
        .sort()
        .map((key) => (tree as Json)[key]);
  return members.flatMap((member) => leavesOf(member, isLeaf));
}

export const camelCase = (text: string): string =>
  text.replace(/_+(\w|$)/g, (_, letter: string) => letter.toUpperCase());

/** As tfjs does, this turns keys and strings to camel case, but not names. */
export function camelCased(value: unknown): unknown {
  if (typeof value === 'string') return camelCase(value);
  if (Array.isArray(value)) return value.map(camelCased);
  if (isEntry(value)) return {className: shortName(value), config: camelCased(value.config)};
  if (!isObject(value)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, member]) => [
      camelCase(key),
      key === 'name' ? member : camelCased(member),
    ]),
  );
}

/** An .h5 file puts a package before a class's name, as in `Custom>Adam`. */
export const shortName = (entry: Entry): string => entry.class_name.replace(/^.*>/, '');

/** The name of the class in Python. A .keras file has the public name, which differs for one. */
export const pythonName = (entry: Entry): string =>
  shortName(entry).replace(/^GroupQueryAttention$/, 'GroupedQueryAttention');

/** False for a class of the user's, which may have the name of one of Keras's. */
export const isOfKeras = ({module, class_name: className}: Entry): boolean =>
  module === undefined
    ? !className.includes('>')
    : /^((tf_)?keras|tensorflow)(\.|$)/.test(module ?? '');
