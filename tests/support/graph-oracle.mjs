// The graphs that scripts/oracle/graphs.py ran through TensorFlow, and the checks against its values.
import assert from 'node:assert/strict';
import fs from 'node:fs';

import * as tf from '@tensorflow/tfjs';

import {assertClose, toArray} from './tensors.mjs';

export const GRAPHS = fs
  .readFileSync(new URL('../oracle/graphs.jsonl', import.meta.url), 'utf8')
  .trim()
  .split('\n')
  .map((line) => JSON.parse(line));

const TOLERANCE = 2e-5;
const ASYNC_OP =
  /^(NonMaxSuppression|Where|ListDiff|HashTable|TensorList|TensorArray|(Stateless)?(If|While))/;

// executeAsync advises `execute` for some graphs that need it.
const {warn} = console;
console.warn = (text) => /model\.execute\(\) instead/.test(text) || warn(text);

export const isAsync = ({node}) => node.some(({op}) => ASYNC_OP.test(op));

function tensorOf([dtype, shape, values]) {
  if (dtype === 'string') return tf.tensor(values, shape, dtype);
  if (dtype !== 'complex64') return tf.tensor(values.map(Number), shape, dtype);
  const part = (offset) =>
    tf.tensor(
      values.filter((_, i) => i % 2 === offset),
      shape,
    );
  return tf.tidy(() => tf.complex(part(0), part(1)));
}

const tensorsOf = (named = {}) =>
  Object.fromEntries(Object.entries(named).map(([name, tensor]) => [name, tensorOf(tensor)]));

function assertMatches(actual, expected, label) {
  const [dtype, shape, values] = expected;
  const data = dtype === 'string' ? values : values.map(Number);
  assertClose(toArray(actual), {dtype, shape, data}, TOLERANCE, label);
}

/** Calls `use` with the loaded model and its inputs, and disposes them afterwards. */
export async function withGraph({node, library, constants, inputs}, use) {
  const weights = tensorsOf(constants);
  const {data, specs} = await tf.io.encodeWeights(weights);
  tf.dispose(weights);
  const modelTopology = structuredClone({node, library, versions: {producer: 1}});
  const model = tf.loadGraphModelSync({modelTopology, weightSpecs: specs, weightData: data});
  const fed = tensorsOf(inputs);
  try {
    await use(model, fed);
  } finally {
    model.dispose();
    tf.dispose(fed);
  }
}

export async function assertOutputs(graph, model, inputs, useAsync = isAsync(graph)) {
  const names = Object.keys(graph.outputs);
  const outputs = [await model[useAsync ? 'executeAsync' : 'execute'](inputs, names)].flat();
  names.forEach((name, i) => assertMatches(outputs[i], graph.outputs[name], name));
  tf.dispose(outputs);
}

export function assertGradients(graph, model, inputs) {
  if (!graph.gradients) return;
  const names = Object.keys(inputs);
  const loss = (...xs) => {
    const fed = Object.fromEntries(names.map((name, i) => [name, xs[i]]));
    const y = model.execute(fed, Object.keys(graph.outputs)[0]).flatten();
    // tfjs refuses an input that has no part in the loss.
    const nothing = tf.addN(xs.map((x) => x.reshape([x.size]).mul(0).sum()));
    return y
      .mul(tf.range(1, y.size + 1).cos())
      .sum()
      .add(nothing);
  };
  tf.tidy(() => {
    const gradients = tf.grads(loss)(Object.values(inputs));
    assert.equal(gradients.length, graph.gradients.length);
    gradients.forEach((g, i) => assertMatches(g, graph.gradients[i], `gradient of ${names[i]}`));
  });
}

export async function assertGraph(graph, model, inputs) {
  await assertOutputs(graph, model, inputs);
  assertGradients(graph, model, inputs);
}

/** Runs `action` without some patches. */
export async function without(names, action) {
  tf.env().set('WASMGRAD_SKIP_PATCHES', names);
  try {
    return await action();
  } finally {
    tf.env().set('WASMGRAD_SKIP_PATCHES', '');
  }
}
