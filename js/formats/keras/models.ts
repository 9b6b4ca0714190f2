// Makes a model with all its layers, which have no stored weights yet.
import {savedNameOf} from '../../layers/index.js';
import {ownAllParts} from '../../patches/training/disposal.js';
import {Graph} from './graph.js';
import {isEntry, isOfKeras, plain} from './json.js';
import type {Entry, Json} from './json.js';
import {layerPart, ownClassName} from './layers.js';
import {MERGE} from './masks.js';
import {about, instanceOf, nameOf, registered, validName} from './part.js';
import type {LoadedLayer, Loading, Part, Shape} from './part.js';

type Constructor = new (config: Json) => LoadedLayer & {add(layer: LoadedLayer): void};

const isModel = (entry: Entry): boolean =>
  isOfKeras(entry) && /^(Functional|Model|Sequential)$/.test(entry.class_name);

/** tfjs's own class, also if a program has registered another under its name. */
const stockClass = (className: string, {shared}: Loading): Constructor =>
  shared.prototypeOf(className)!.constructor as Constructor;

function functional(entry: Entry, loading: Loading): Part {
  const graph = new Graph(entry, loading);
  for (const unused of graph.unused) {
    loading.obstacles.push(`the layer ${nameOf(unused)} (${unused.class_name}) leads to no output`);
  }
  const {inputs, outputs} = graph;
  const Model = stockClass('Model', loading);
  const layer = new Model({name: validName(nameOf(entry)), inputs, outputs});
  return {entry, layer, inner: graph.parts};
}

/** Keras leaves the input out of a Sequential that learned its shape from a layer or from data. */
function inputFor(model: Entry, first: Entry, inputShape: Shape | undefined): Entry {
  const shape =
    model.config.build_input_shape ??
    inputShape ??
    first.config.batch_input_shape ??
    model.build_config?.input_shape;
  if (!Array.isArray(plain(shape))) {
    throw new Error('it was saved before it knew the shape of its input');
  }
  const config = {name: `${nameOf(first)}_input`, batch_input_shape: shape};
  return {class_name: 'InputLayer', config};
}

function sequential(entry: Entry, loading: Loading, inputShape?: Shape): Part {
  const entries = [...(entry.config.layers as Entry[])];
  if (entries[0].class_name !== 'InputLayer')
    entries.unshift(inputFor(entry, entries[0], inputShape));
  const model = new (stockClass('Sequential', loading))({name: validName(nameOf(entry))});
  let shape: Shape | undefined;
  const inner = entries.map((each) =>
    about(each, () => {
      const part = loading.partOf(each, shape);
      model.add(part.layer);
      if (part.activation) model.add(part.activation);
      [{shape}] = (model as unknown as {outputs: {shape: Shape}[]}).outputs;
      return part;
    }),
  );
  return {entry, layer: model, inner};
}

function modelPart(given: Entry, loading: Loading, inputShape?: Shape): Part {
  // Before 2.2.3, a Sequential's config was the list of its layers.
  const isList = Array.isArray(given.config);
  const entry = isList ? {...given, config: {name: 'sequential', layers: given.config}} : given;
  const make = entry.class_name === 'Sequential' ? sequential : functional;
  const part = make(entry, loading, inputShape);
  // Each layer has its own flag. In Keras 3, one that was thawed trains inside a frozen model too.
  const isThawed = loading.isKeras3 && inputShape && part.layer.trainableWeights.length > 0;
  if (entry.config.trainable === false && !isThawed) part.layer.trainable_ = false;
  return part;
}

/** Keras 3's merges treat masks in another way than tfjs's, which follow Keras 2. */
function maskedMerge(entry: Entry, loading: Loading): Part {
  const {name, trainable} = layerPart(entry, loading).layer;
  const [className, options] =
    entry.class_name === 'Concatenate'
      ? ['MaskedConcatenate', {axis: entry.config.axis}]
      : ['MaskedMerge', {merge: entry.class_name.toLowerCase()}];
  return {entry, layer: instanceOf(savedNameOf(className), {name, trainable, ...options})};
}

function newPart(entry: Entry, loading: Loading, inputShape?: Shape): Part {
  const {class_name: className} = entry;
  if (isModel(entry)) return modelPart(entry, loading, inputShape);
  const isMerge = isOfKeras(entry) && MERGE.test(className) && !registered(ownClassName(entry));
  if (isMerge && loading.isKeras3 && loading.hasMasks) return maskedMerge(entry, loading);
  return layerPart(entry, loading, inputShape);
}

const mentionsMask = (model: Entry): boolean =>
  /"mask_zero":true|"class_name":"Masking"|"(query_)?mask":\{/.test(JSON.stringify(model));

export function buildModel(
  model: Entry,
  settings: Pick<Loading, 'shared' | 'isKeras3' | 'asFloat32' | 'hasWeights'>,
): {part: Part; obstacles: string[]} {
  // A layer that is in several nested models has an entry in each.
  const reused = new Map<number, Part>();
  const loading: Loading = {
    ...settings,
    hasMasks: mentionsMask(model),
    obstacles: [],
    partOf(entry, inputShape) {
      if (!isEntry(entry)) throw new TypeError('a layer has no class');
      const id = entry.shared_object_id;
      const part = reused.get(id!) ?? newPart(entry, loading, inputShape);
      if (id !== undefined) reused.set(id, part);
      return part;
    },
  };
  if (!isModel(model)) {
    throw new Error(
      `${model.class_name} is a subclass of Model, whose graph is Python code and not in the file. In Python, save a keras.Model(inputs, outputs) that calls its layers`,
    );
  }
  const part = modelPart(model, loading);
  ownAllParts(part.layer as never);
  return {part, obstacles: loading.obstacles};
}
