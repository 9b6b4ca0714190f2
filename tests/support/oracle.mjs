// Builds and measures a spec of scripts/oracle in tfjs, in the steps that keras_values.py takes.
import {digest, wave} from '../../scripts/oracle/spec.mjs';
import {sizeOf} from './arrays.mjs';
import {tf} from './node-entry.mjs';

const one = (list) => (list.length > 1 ? list : list[0]);
const digestOf = (tensor) => digest(Array.from(tensor.dataSync()));

function tensorOf({shape, kind = 'float', classes = 5, data}, seed) {
  if (data) return tf.tensor(data.flat(Infinity), shape);
  const values = wave(sizeOf(shape), seed);
  const [steps, stepSize, last] = [shape[1], sizeOf(shape.slice(2)), shape.at(-1)];
  const whole = (value) => Math.floor((value + 1) * 1000);
  const isPadding = (i) => {
    const row = Math.floor(i / stepSize);
    return row % steps >= steps - ((Math.floor(row / steps) + seed) % 3);
  };
  const formulas = {
    float: (v) => v,
    large: (v) => 4 * v,
    positive: (v) => Math.abs(v) + 0.125,
    binary: (v) => Number(v > 0),
    sign: (v) => (v > 0 ? 1 : -1),
    ids: (v) => whole(v) % classes,
    onehot: (_, i) => Number(whole(values[i - (i % last)]) % last === i % last),
    tokens: (v, i) => (isPadding(i) ? 0 : 1 + (whole(v) % (classes - 1))),
    padded: (v, i) => (isPadding(i) ? 0 : v),
  };
  return tf.tensor(values.map(formulas[kind]), shape);
}

function optionOf(value) {
  if (Array.isArray(value)) return value.map(optionOf);
  if (value?.layer) return layerOf(...value.layer);
  if (value?.penalty) return tf.regularizers.l1l2({l1: value.penalty[0], l2: value.penalty[1]});
  if (value?.constraint) return tf.constraints[value.constraint[0]](value.constraint[1]);
  return value;
}

const layerOf = (type, args = {}) =>
  tf.layers[type](Object.fromEntries(Object.entries(args).map(([k, v]) => [k, optionOf(v)])));

const layerOfNode = (node, name, shapes, more) =>
  node.nodes ? modelOf(node, shapes, name) : layerOf(node.type, {...node.args, name, ...more});

function sequentialOf({nodes}, shapes, name) {
  const model = tf.sequential({name});
  for (const [i, node] of nodes.entries()) {
    const layer = i
      ? layerOfNode(node, `${name}n${i}`, [model.outputs[0].shape])
      : layerOfNode(node, `${name}n${i}`, shapes, {batchInputShape: shapes[0]});
    if (node.frozen) layer.trainable = false;
    model.add(layer);
  }
  return model;
}

export const kerasOp = (config) =>
  new (tf.serialization.SerializationMap.getMap().classNameMap.KerasOp[0])(config);

function modelOf(graph, shapes, name, ops) {
  if (graph.sequential) return sequentialOf(graph, shapes, name);
  const inputs = shapes.map((batchShape) => tf.input({batchShape}));
  const [layers, results] = [[], []];
  const find = (reference) => {
    const [at, output = 0] = reference.slice(1).split(':');
    return reference[0] === 'x' ? inputs[at] : results[at][output];
  };
  for (const [i, node] of graph.nodes.entries()) {
    const xs = (node.from ?? [i ? `n${i - 1}` : 'x0']).map(find);
    const inputShapes = xs.map((x) => x.shape);
    const own = `${name}n${i}`;
    layers[i] = node.op
      ? kerasOp({name: own, ...ops[own]})
      : (layers[node.same] ?? layerOfNode(node, own, inputShapes));
    const call = {...node.call, ...(node.state && {initialState: node.state.map(find)})};
    for (const key in node.tensors) call[key] = find(node.tensors[key]);
    results[i] = [layers[i].apply(one(xs), call)].flat();
    if (node.frozen) layers[i].trainable = false;
  }
  const outputs = (graph.outputs ?? [`n${layers.length - 1}`]).map(find);
  return tf.model({name, inputs, outputs});
}

/** The weights of the innermost layers, in the order of their nodes. */
function weightsOf(model, {nodes}, name = 'm') {
  return nodes.flatMap((node, i) => {
    if ('same' in node) return [];
    const layer = model.getLayer(`${name}n${i}`);
    if (node.nodes) return weightsOf(layer, node, `${name}n${i}`);
    return layer.weights.filter(({dtype}) => dtype === 'float32');
  });
}

/** `topology` is the one that Keras saved, for a spec that asks for it, and so are the `ops`. */
export async function build(spec, topology, ops) {
  const shapes = spec.inputs.map(({shape}) => [spec.batch ?? null, ...shape.slice(1)]);
  const model = topology
    ? await tf.loadLayersModel(tf.io.fromMemory({modelTopology: structuredClone(topology)}))
    : modelOf(spec, shapes, 'm', ops);
  for (const [k, weight] of weightsOf(model, spec).entries()) {
    const values = wave(sizeOf(weight.shape), 30 + k).map((v) =>
      weight.name.includes('variance') ? Math.abs(v) + 0.5 : v * (spec.scale ?? 0.5),
    );
    tf.tidy(() => weight.read().assign(tf.tensor(values, weight.shape)));
  }
  return model;
}

/** Saves the model and loads it again. As in a file, its topology passes through JSON. */
export async function reload(model) {
  let saved;
  await model.save(
    tf.io.withSaveHandler(async (artifacts) => {
      saved = {...artifacts, modelTopology: JSON.parse(JSON.stringify(artifacts.modelTopology))};
      return {};
    }),
  );
  return tf.loadLayersModel(tf.io.fromMemory(saved));
}

/** A loss or a metric, or a list of them. */
function named(value) {
  if (Array.isArray(value)) return value.map(named);
  const name = value.js ?? value;
  const [, group, member] = name.split('.');
  return group ? tf[group][member] : name;
}

function inputGradients(model, xs) {
  const weighted = (y, i) => tf.sum(tf.mul(y, tf.tensor(wave(y.size, 9 + i), y.shape)));
  const total = (...inputs) => tf.addN([model.apply(one(inputs))].flat().map(weighted));
  return tf.tidy(() => tf.grads(total)(xs).map(digestOf));
}

function datasetOf(xs, ys, batchSize) {
  const count = xs[0].shape[0];
  const rows = (tensors, at) =>
    one(tensors.map((t) => t.slice(at, Math.min(batchSize, count - at))));
  return tf.data.generator(function* () {
    for (let at = 0; at < count; at += batchSize) yield {xs: rows(xs, at), ys: rows(ys, at)};
  });
}

async function train(model, spec, xs, ys, batchSize) {
  const [optimizerName, ...settings] = spec.optimizer?.js ?? ['sgd', 0.1];
  const optimizer = tf.train[optimizerName](...settings);
  model.compile({
    optimizer,
    loss: named(spec.loss ?? 'meanSquaredError'),
    lossWeights: spec.lossWeights,
    metrics: spec.metrics && named(spec.metrics),
  });
  const dataset = spec.dataset && datasetOf(xs, ys, batchSize);
  model.resetStates();
  const scores = dataset
    ? await model.evaluateDataset(dataset, {})
    : model.evaluate(one(xs), one(ys), {batchSize});
  const evaluation = [scores].flat().map((score) => score.dataSync()[0]);

  const options = {
    epochs: spec.epochs ?? 3,
    verbose: 0,
    classWeight: spec.classWeight,
    sampleWeight: spec.sampleWeight && tf.tensor(spec.sampleWeight),
    callbacks: spec.stop && tf.callbacks.earlyStopping(spec.stop),
    validationData: spec.validate && (dataset ?? [one(xs), one(ys)]),
  };
  model.resetStates();
  const {history} = dataset
    ? await model.fitDataset(dataset, options)
    : await model.fit(one(xs), one(ys), {...options, batchSize, shuffle: false});
  tf.dispose([scores, options.sampleWeight]);
  optimizer.dispose();
  const logs = (spec.validate ? ['', 'val_'] : ['']).flatMap((prefix) =>
    model.getDedupedMetricsNames().map((name) => history[prefix + name]),
  );
  const weights = weightsOf(model, spec).map((weight) => digestOf(weight.read()));
  return {evaluation, history: logs, weights};
}

/** Returns the fields of Keras's `values`, as this model gives them. It trains the model. */
export async function measure(model, spec, values) {
  const xs = spec.inputs.map((data, i) => tensorOf(data, 1 + i));
  const ys = values.shapes.map((shape, i) => tensorOf({shape, ...spec.targets?.[i]}, 20 + i));
  const batchSize = spec.batchSize ?? xs[0].shape[0];
  const predictions = [model.predict(one(xs), {batchSize})].flat();
  const measured = {
    shapes: predictions.map((y) => y.shape),
    predictions: predictions.map(digestOf),
    ...(values.gradients && {gradients: inputGradients(model, xs)}),
    ...(values.history && (await train(model, spec, xs, ys, batchSize))),
  };
  tf.dispose([xs, ys, predictions]);
  return measured;
}
