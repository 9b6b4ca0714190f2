// Mends a graph model with whatever patches are installed. It has state, so the entry /tfjs reaches
// it through `shared`.
import {executorsOf} from './graph.js';
import type {GraphModel} from './graph.js';
import {mendNodes} from './mend.js';
import type {Mender, Mends} from './mend.js';

/** It and its table of ops are the targets of the patches. */
export const mender: Mender = {ops: Object.create(null) as Mends};

const mended = new WeakSet<object>();

/** Gives the model's ops the meaning that they have in TensorFlow. Only the first call acts. */
export function mendGraphModel(model: object): void {
  const {executor} = model as Partial<GraphModel>;
  if (!executor || mended.has(executor)) return;
  mended.add(executor);
  for (const part of executorsOf(model as GraphModel)) mendNodes(part, mender);
}

/**
 * The ops of the model that run a function which the user gave to `tf.registerOp`. tfjs decides that
 * for each node when it loads the model. So the answer never changes, and if it is empty, no later
 * `registerOp` affects the model. It visits every node, so ask once.
 */
export function customOpsOf(model: object): string[] {
  const nodes = executorsOf(model as GraphModel).flatMap(({graph}) => Object.values(graph.nodes));
  return [...new Set(nodes.filter(({category}) => category === 'custom').map(({op}) => op))];
}
