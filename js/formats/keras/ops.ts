// Makes a layer for a call of `keras.ops`, or for a TensorFlow function in a graph of Keras 2.
import {KERAS_OPS, savedNameOf} from '../../layers/index.js';
import {isReference} from './calls.js';
import type {Call, Reference} from './calls.js';
import {camelCase, isObject, isOfKeras} from './json.js';
import type {Entry, Json} from './json.js';
import {howToRegister, ownClassName} from './layers.js';
import {instanceOf, nameOf, registered, validName} from './part.js';
import type {LoadedLayer} from './part.js';

/**
 * TensorFlow's functions that compute what an op of Keras does. Each has the op's name if that is
 * another, the keywords that follow the first argument, and those that go into the op's config.
 */
const TF_FUNCTIONS: [functions: RegExp, op: string, args: string, config: string][] = [
  [/^(__operators__|math)\.(add|subtract|multiply|maximum|minimum)$/, '', 'y', ''],
  [/^math\.(equal|not_equal|less|less_equal|greater|greater_equal)$/, '', 'y', ''],
  [/^math\.(truediv|divide)$/, 'TrueDivide', 'y', ''],
  [/^math\.pow$/, 'Power', 'y', ''],
  [/^math\.abs$/, 'Absolute', '', ''],
  [/^math\.(negative|exp|log|sqrt|rsqrt|square|sin|cos|tanh|sigmoid)$/, '', '', ''],
  [/^nn\.(relu|relu6|elu|selu|silu)$/, '', '', ''],
  [/^nn\.softmax$/, '', '', 'axis'],
  [/^math\.reduce_(mean|sum|max|min)$/, '', '', 'axis keepdims'],
  [/^(expand_dims|(compat\.v1\.)?squeeze)$/, '', '', 'axis'],
  [/^concat$/, 'Concatenate', '', 'axis'],
  [/^cast$/, '', '', 'dtype'],
  [/^clip_by_value$/, 'Clip', '', 'clip_value_min:x_min clip_value_max:x_max'],
  [/^reshape$/, '', '', 'shape:newshape'],
  [/^(compat\.v1\.)?transpose$/, 'Transpose', '', 'perm:axes'],
  [/^linalg\.matmul$/, '', 'b', ''],
  [/^__operators__\.getitem$/, 'GetItem', 'slice_spec', ''],
];

const isTfFunction = ({class_name: name}: Entry): boolean => /^(TF|Slicing)OpLambda$/.test(name);

/** An op may have the name of a layer, such as Add. An .h5 file has no module to tell them apart. */
export function isOp(entry: Entry, isKeras3: boolean): boolean {
  if (!isKeras3) return isTfFunction(entry);
  if (entry.module) return /^keras\.src\.ops\./.test(entry.module);
  const {class_name: name, config} = entry;
  if ('trainable' in config || 'layers' in config) return false;
  // A few layers save no `trainable`, as no op does.
  return KERAS_OPS.includes(name) || !registered(name);
}

/** Keras 2 writes a slice as a dict, and an ellipsis as an entry. */
function asKeras3Index(index: unknown): unknown {
  if (Array.isArray(index))
    return {class_name: '__tuple__', config: {value: index.map(asKeras3Index)}};
  if (!isObject(index)) return index;
  if (index.class_name === '__tuple__') return asKeras3Index(index.items ?? index.config);
  if (index.class_name === '__ellipsis__') return {...index, config: {}};
  return 'start' in index ? {class_name: '__slice__', config: index} : index;
}

function fromTfFunction(name: string, {args, kwargs}: Call): [op: string, call: Json] | undefined {
  const [, op, argumentNames, optionNames] = TF_FUNCTIONS.find(([test]) => test.test(name)) ?? [];
  if (op === undefined) return undefined;
  const left = new Map(Object.entries(kwargs).filter(([key]) => key !== 'name'));
  const take = (key: string): unknown => [left.get(key), left.delete(key)][0];
  const words = (list = '') => list.split(' ').filter(Boolean);
  const rest = words(argumentNames).map(take);
  const config = words(optionNames).map((pair) => {
    const [key, renamed = key] = pair.split(':');
    // Without an axis, Keras's softmax would take all.
    return [renamed, take(key) ?? (name === 'nn.softmax' ? -1 : undefined)] as const;
  });
  // An argument such as `transpose_b` would change the result.
  if ([...left.values()].some(Boolean) || rest.includes(undefined)) return undefined;
  const last = name.replace(/^.*\.(reduce_)?/, '');
  return [
    op || camelCase(`_${last}`),
    {
      config: Object.fromEntries(config),
      args: [...args, ...(op === 'GetItem' ? rest.map(asKeras3Index) : rest)],
      kwargs: {},
    },
  ];
}

/** Numbers the tensors of a call. JSON has no word for what is not finite, but 1e999 overflows. */
function serialize(call: Json, inputs: Reference[]): string {
  const text = JSON.stringify(call, (_, value: unknown) => {
    if (isReference(value)) return {input: inputs.push(value) - 1};
    if (Number.isNaN(value)) throw new Error('NaN as an argument is not supported');
    return typeof value === 'number' && !Number.isFinite(value) ? `\0${value}` : value;
  });
  return text.replace(/"\\u0000(-?)Infinity"/g, (_, sign: string) => `${sign}1e999`);
}

/** An op's arguments are part of the layer, so each of its calls gets a layer of its own. */
export function opLayer(
  entry: Entry,
  call: Call,
  index: number,
): {layer: LoadedLayer; inputs: Reference[]} {
  const name = validName(index > 0 ? `${nameOf(entry)}/${index}` : nameOf(entry));
  const what = isTfFunction(entry)
    ? `tf.${String(entry.config.function)}`
    : `the op ${entry.class_name}`;
  const [op, described] = (isTfFunction(entry) &&
    fromTfFunction(String(entry.config.function), call)) || [
    entry.class_name,
    {config: entry.config, ...call},
  ];
  const inputs: Reference[] = [];
  const config = {name, op, call: serialize(described, inputs)};
  const own = ownClassName(entry);
  if (registered(own)) return {layer: instanceOf(own, config), inputs};
  if (!KERAS_OPS.includes(op) || !isOfKeras(entry)) {
    throw new Error(`${what} is not supported. ${howToRegister(own)}`);
  }
  return {layer: instanceOf(savedNameOf('KerasOp'), config), inputs};
}
