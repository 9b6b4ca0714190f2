// Small models whose losses and updates can be worked out on paper.
import {it} from 'node:test';

import {floats} from './arrays.mjs';
import {mends} from './mended.mjs';
import {tf} from './node-entry.mjs';
import {assertClose} from './tensors.mjs';

export const QUIET = {verbose: 0, shuffle: false};

export const column = (...values) => tf.tensor(values, [values.length, 1]);

/** All the numbers in some tensors and arrays. */
export const numbersOf = (...parts) =>
  parts.flat(Infinity).flatMap((x) => (x instanceof tf.Tensor ? Array.from(x.dataSync()) : [x]));

export function assertNear(actual, expected, tolerance = 1e-5) {
  assertClose(floats(numbersOf(actual)), floats(numbersOf(expected)), tolerance, 'the result');
}

/** A layer that multiplies by `weight`. */
export const times = (weight, options) =>
  tf.layers.dense({
    inputShape: [1],
    units: 1,
    useBias: false,
    kernelInitializer: tf.initializers.constant({value: weight}),
    ...options,
  });

export const chain = (...layers) => tf.sequential({layers});

/** By default with the squared error, and with SGD at the rate 0.1. */
export function compiled(model, options) {
  model.compile({
    loss: 'meanSquaredError',
    ...options,
    optimizer: options?.optimizer ?? tf.train.sgd(0.1),
  });
  return model;
}

/** Its outputs, `a` and `b`, are x and 2x. */
export function twoHeads() {
  const x = tf.input({shape: [1], name: 'x'});
  const outputs = [times(1, {name: 'a'}).apply(x), times(2, {name: 'b'}).apply(x)];
  return tf.model({inputs: x, outputs});
}

/** A layer of the user's own. `call` gets the first input, and the arguments. */
export function ownLayer(call, options = {}) {
  class Own extends tf.layers.Layer {
    static className = 'Own';
    call(inputs, kwargs) {
      return call.call(this, [inputs].flat()[0], kwargs);
    }
  }
  return new Own(options);
}

/** Each pass gets copies of the batches, since training frees them. */
export function datasetOf(...batches) {
  const copy = (x) => {
    if (x instanceof tf.Tensor) return x.clone();
    if (Array.isArray(x)) return x.map(copy);
    return Object.fromEntries(Object.entries(x).map(([key, value]) => [key, copy(value)]));
  };
  return tf.data.generator(function* () {
    for (const batch of batches) yield copy(batch);
  });
}

export async function onCpu(action) {
  await tf.setBackend('cpu');
  try {
    return await action();
  } finally {
    await tf.setBackend('wasmgrad');
  }
}

/** `scenario` gives the expected numbers on our backend and on cpu. */
export function holds(title, scenario, expected) {
  const check = async () => assertNear(await scenario(), expected);
  it(title, async () => {
    await check();
    await onCpu(check);
  });
}

/** The same, and without the patch it does not. */
export function mendsOnBoth(patch, title, scenario, expected) {
  mends(patch, title, async () => tf.tensor1d(numbersOf(await scenario())), numbersOf(expected));
  it(`${patch}: ${title}, on cpu`, () => onCpu(async () => assertNear(await scenario(), expected)));
}

export async function fileOf(model) {
  let file;
  const save = (artifacts) => {
    file = artifacts;
    return {};
  };
  await model.save({save}, {includeOptimizer: true});
  return file;
}

export const reloaded = async (model) => tf.loadLayersModel(tf.io.fromMemory(await fileOf(model)));
