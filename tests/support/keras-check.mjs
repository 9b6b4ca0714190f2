// Compares a loaded model with what Keras gave.
import assert from 'node:assert/strict';

import {VALUES} from './keras-files.mjs';
import {tf} from './node-entry.mjs';

const oneOrList = (list) => (list.length === 1 ? list[0] : list);
export const tensorsOf = (lists) => oneOrList(lists.map((values) => tf.tensor(values)));

export function assertNear(actual, expected, label, tolerance = 2e-5) {
  const [found, wanted] = [actual, expected].map((values) => [values].flat(Infinity));
  assert.equal(found.length, wanted.length, label);
  wanted.forEach((value, i) => {
    const isNear = Math.abs(found[i] - value) <= tolerance * Math.max(1, Math.abs(value));
    assert.ok(isNear, `${label}: ${found[i]} at ${i}, where Keras has ${value}`);
  });
}

export const predictionsOf = (model, {inputs}) =>
  tf.tidy(() => [model.predict(tensorsOf(inputs))].flat().map((y) => y.arraySync()));

/** Frees the model too. */
export function assertPredicts(model, file, tolerance) {
  assertNear(predictionsOf(model, VALUES[file]), VALUES[file].outputs, file, tolerance);
  model.dispose();
}

export async function savedAndLoaded(model, options) {
  let artifacts;
  await model.save(
    tf.io.withSaveHandler((saved) => void (artifacts = saved)),
    options,
  );
  return tf.loadLayersModel(tf.io.fromMemory(artifacts));
}

/** The loss of each of so many steps. */
export async function train(model, {inputs, labels}, steps) {
  const [x, y] = [inputs, labels].map(tensorsOf);
  const losses = [];
  while (losses.length < steps) losses.push([await model.trainOnBatch(x, y)].flat()[0]);
  tf.dispose([x, y]);
  return losses;
}
