// Finds the parts of a model in a .keras file, in an .h5 file, or in the converter's output.
import {cast} from '@tensorflow/tfjs-core';
import type {NamedTensorMap} from '@tensorflow/tfjs-core';

import type {Bytes, RoomCheck} from './bytes.js';
import {Hdf5} from './hdf5.js';
import {isEntry, parseJson} from './json.js';
import type {Entry, Json} from './json.js';
import {emptyGroup, groupAt, variablesOf} from './stored.js';
import type {Group, NamedArray, StoredArray, StoredModel, StoredWeights} from './stored.js';
import {Zip} from './zip.js';

export const MEMBERS = {
  config: 'config.json',
  metadata: 'metadata.json',
  weights: 'model.weights.h5',
};

export const SAVED_MODEL =
  "it is a TensorFlow SavedModel or graph, and no Keras file. In Python, save the model with model.save('model.keras')";

/** What people get in the place of a model, by its first bytes. */
const MISTAKES: [start: RegExp, what: string][] = [
  [/^$/, 'it is empty'],
  [
    /^version https:\/\/git-lfs/,
    'it is a Git LFS pointer. Get the file itself with `git lfs pull`',
  ],
  [/^\s*</, "it is a web page, such as a server's error page, and no model"],
  [/^\s*[{[]/, 'it is JSON. Load a model.json by its URL, or with tf.io.browserFiles'],
  // eslint-disable-next-line no-control-regex -- It is gzip's signature.
  [/^\x1f\ufffd/, 'it is compressed with gzip. Unpack it first'],
  [/^\ufffdHDF[\r\n]/, 'it is damaged: its line ends were converted as if it were text'],
];

/** For a file that is neither a zip nor HDF5, and so may be meant for another loader. */
export class NoKerasFile extends Error {}

function isKeras3(version: unknown): boolean {
  const major = parseInt(String(version));
  if (major === 2 || major === 3) return major === 3;
  throw new Error(`it is from Keras ${String(version)}, and only Keras 2 and 3 are supported`);
}

function modelIn(config: unknown): Entry {
  if (isEntry(config)) return config;
  throw new Error('its config describes no Keras model');
}

/** The members of a .keras file. `takeWeights` is called last. */
export function fromMembers(
  read: (member: string) => Uint8Array,
  takeWeights: () => Bytes,
  checkRoom: RoomCheck,
): StoredModel {
  const model = modelIn(parseJson(read(MEMBERS.config), MEMBERS.config));
  const metadata = parseJson(read(MEMBERS.metadata), MEMBERS.metadata);
  const {root} = new Hdf5(takeWeights(), checkRoom);
  const optimizer = root.groups.get('optimizer');
  return {
    model,
    isKeras3: isKeras3(metadata.keras_version),
    weights: {kind: 'tree', root},
    training: model.compile_config ?? undefined,
    // Under mixed precision, the optimizer is wrapped in one that scales the loss.
    optimizerState: variablesOf(optimizer?.groups.get('inner_optimizer') ?? optimizer),
  };
}

function fromZip(zip: Zip, checkRoom: RoomCheck, mayHoldFile: boolean): StoredModel {
  // A zip that was made again from the unpacked files may have them in a folder. macOS adds a
  // hidden twin for each.
  const names = zip.names.filter((name) => !/(^|[\\/])\._/.test(name));
  const named = (file: string) => names.filter((name) => name.split(/[\\/]/).at(-1) === file);
  if (named('saved_model.pb').length > 0) throw new Error(SAVED_MODEL);
  const inner = names.filter((name) => /\.(keras|h5|hdf5)$/i.test(name));
  if (named(MEMBERS.config).length === 0 && inner.length === 1 && mayHoldFile) {
    return fromBytes(zip.take(inner[0]), checkRoom, false);
  }
  const pathOf = (file: string): string => {
    const found = named(file);
    if (found.length === 1) return found[0];
    throw new Error(`a .keras file has one ${file}, but this zip has ${found.length || 'none'}`);
  };
  const weights = pathOf(MEMBERS.weights);
  return fromMembers(
    (file) => zip.read(pathOf(file)),
    () => zip.take(weights),
    checkRoom,
  );
}

const textOf = (value: unknown): string => String(value).replace(/\0+$/, '');

/** The arrays that a group's attribute lists. Keras splits a long list over numbered attributes. */
function listedIn(file: Hdf5, group: Group): StoredArray[] {
  const attributes = file.attributesOf(group);
  const parts: unknown[] = [attributes.weight_names ?? []];
  for (let i = 0; `weight_names${i}` in attributes; i++) parts.push(attributes[`weight_names${i}`]);
  return parts.flat().map((name) => {
    const path = textOf(name).split('/');
    const array = groupAt(group, path.slice(0, -1)).arrays.get(path.at(-1)!);
    if (!array) throw new Error(`the file is damaged: it lacks the weight ${path.join('/')}`);
    return array;
  });
}

/** A layer's name may hold slashes, which put its group inside others. */
function listsIn(file: Hdf5, parent: Group, names: string[]): Map<string, StoredArray[]> {
  return new Map(names.map((name) => [name, listedIn(file, groupAt(parent, name.split('/')))]));
}

function fromH5(file: Hdf5): StoredModel {
  const attributes = file.attributesOf(file.root);
  const layers = file.root.groups.get('model_weights');
  if (!attributes.model_config || !layers) {
    throw new Error(
      "it has no architecture, as is so for the weights from model.save_weights. In Python, save the whole model with model.save('model.keras')",
    );
  }
  const json = (name: string) => parseJson(textOf(attributes[name]), name);
  const model = modelIn(json('model_config'));
  const entries = Array.isArray(model.config) ? model.config : (model.config.layers ?? []);
  const names = (entries as Entry[]).map(({config}) => String(config.name));
  const optimizer = file.root.groups.get('optimizer_weights');
  return {
    model,
    isKeras3: isKeras3(textOf(attributes.keras_version)),
    weights: {kind: 'lists', lists: listsIn(file, layers, [...names, ...layers.groups.keys()])},
    training: attributes.training_config ? json('training_config') : undefined,
    optimizerState: optimizer ? listedIn(file, optimizer) : [],
  };
}

/** `mayHoldFile` allows for a zip around the model's file, such as a download often has. */
export function fromBytes(bytes: Bytes, checkRoom: RoomCheck, mayHoldFile = true): StoredModel {
  const start = new TextDecoder().decode(bytes.subarray(0, 256));
  if (start.startsWith('PK')) return fromZip(new Zip(bytes, checkRoom), checkRoom, mayHoldFile);
  if (start.startsWith('\ufffdHDF\r\n\x1a\n')) return fromH5(new Hdf5(bytes, checkRoom));
  const mistake = MISTAKES.find(([pattern]) => pattern.test(start))?.[1];
  throw new NoKerasFile(mistake ?? 'it is neither a .keras nor an .h5 file, or is damaged');
}

/** From a .keras file the converter names each weight by its layer's group and its number. */
function convertedWeights(arrays: NamedArray[]): StoredWeights {
  if (arrays.length === 0 || !arrays.every(([name]) => /\/\d+$/.test(name))) {
    return {kind: 'joined', arrays};
  }
  const root = emptyGroup();
  for (const [name, array] of arrays) {
    const path = name.split('/').filter((part) => part !== 'vars');
    groupAt(root, ['layers', ...path.slice(0, -1), 'vars']).arrays.set(path.at(-1)!, array);
  }
  return {kind: 'tree', root};
}

/** What tensorflowjs_converter writes for Keras 3. `tensors` are in the manifest's order. */
export function fromConverter(topology: Json, tensors: NamedTensorMap | undefined): StoredModel {
  const model = modelIn(topology.model_config ?? topology);
  const arrays = Object.entries(tensors ?? {}).map(([name, tensor]): NamedArray => {
    return [name, {shape: tensor.shape, read: () => cast(tensor, 'float32')}];
  });
  return {
    model,
    isKeras3: true,
    weights: tensors && convertedWeights(arrays),
    training: (topology.training_config ?? model.compile_config ?? undefined) as Json | undefined,
    optimizerState: [],
  };
}
