// The converter's ops against TensorFlow, with the entry /tfjs.
import assert from 'node:assert/strict';
import {after, before, describe, it} from 'node:test';

import {
  assertGraph,
  assertOutputs,
  GRAPHS,
  isAsync,
  withGraph,
  without,
} from '../support/graph-oracle.mjs';
import {tf} from '../support/node-entry.mjs';

const check = (graph) => withGraph(graph, (model, inputs) => assertGraph(graph, model, inputs));
const mended = GRAPHS.filter(({patch}) => patch);

describe('as in TensorFlow', () => {
  for (const graph of GRAPHS) {
    it(graph.name, async () => {
      const {numTensors} = tf.memory();
      await check(graph);
      if (isAsync(graph)) return;
      await withGraph(graph, (model, inputs) => assertOutputs(graph, model, inputs, true));
      assert.equal(tf.memory().numTensors, numTensors);
    });
  }
});

describe('wrong or refused without its patch', () => {
  for (const graph of mended) {
    // Our backend has the kernel that the cpu backend lacks.
    const backend = graph.name.startsWith('DepthToSpace') ? 'cpu' : 'wasmgrad';
    it(graph.name, async (t) => {
      await tf.setBackend(backend);
      t.after(() => tf.setBackend('wasmgrad'));
      // The patch of IRFFT's length also mends its shape.
      await without(`${graph.patch} graph-irfft-length`, () => assert.rejects(check(graph)));
    });
  }
});

describe('the same on the cpu backend', () => {
  before(() => tf.setBackend('cpu'));
  after(() => tf.setBackend('wasmgrad'));
  for (const graph of mended) it(graph.name, () => check(graph));
});
